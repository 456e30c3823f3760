import { SSEClientTransport, SseError } from '@modelcontextprotocol/sdk/client/sse.js';
import type { FetchLike } from '@modelcontextprotocol/sdk/shared/transport.js';

/** The older HTTP transport, whose session is its one stream. */
export class SseTransport extends SSEClientTransport {
  constructor(url: string, headers: Record<string, string>, fetch: FetchLike) {
    super(new URL(url), { fetch, requestInit: { headers } });
    // The SDK would open a new stream, and leave each call waiting for an answer that went to the old one.
    this.onerror = (error) => {
      if (error instanceof SseError) queueMicrotask(() => void this.close());
    };
  }
}
