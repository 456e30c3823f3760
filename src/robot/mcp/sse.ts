import { SSEClientTransport, SseError } from '@modelcontextprotocol/sdk/client/sse.js';

/** The older HTTP transport, whose session is its one stream. */
export class SseTransport extends SSEClientTransport {
  constructor(url: string, headers: Record<string, string>) {
    super(new URL(url), { requestInit: { headers } });
    // The SDK would open a new stream, and leave each call waiting for an answer that went to the old one.
    this.onerror = (error) => {
      if (error instanceof SseError) queueMicrotask(() => void this.close());
    };
  }
}
