import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { FetchLike } from '@modelcontextprotocol/sdk/shared/transport.js';
import { ErrorCode } from '@modelcontextprotocol/sdk/types.js';
import { within } from '../../actors/timing.ts';

const GOODBYE_MS = 1000;

/** Streamable HTTP, on which a call fails when its stream breaks. The SDK alone would leave it waiting. */
export class HttpTransport extends StreamableHTTPClientTransport {
  #closed?: Promise<void>;

  constructor(url: string, headers: Record<string, string>, send: FetchLike) {
    super(new URL(url), { fetch: (to, init) => fetchToTheEnd(send, to, init), requestInit: { headers } });
  }

  override close(): Promise<void> {
    return (this.#closed ??= within(GOODBYE_MS, null, () => this.terminateSession())
      .catch(() => {})
      .then(() => super.close()));
  }
}

/** Ends each call's event stream with an error for that call. The SDK drops it if the real answer came first. */
async function fetchToTheEnd(send: FetchLike, url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await send(url, init);
  const streamed = response.ok && response.headers.get('content-type')?.includes('text/event-stream');
  if (!streamed || !response.body || typeof init?.body !== 'string') return response;
  const { id } = JSON.parse(init.body) as { id?: number };
  const error = { code: ErrorCode.ConnectionClosed, message: 'the connection was lost' };
  const lost = Buffer.from(`\n\ndata: ${JSON.stringify({ jsonrpc: '2.0', id, error })}\n\n`);
  const reader = response.body.getReader();
  let resumable = false;
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const next = await reader.read().catch(() => undefined);
      if (next?.value) {
        resumable ||= /^id:/m.test(Buffer.from(next.value).toString('latin1', 0, 200));
        return controller.enqueue(next.value);
      }
      // A server that numbers its events may end a stream on purpose, and the SDK then resumes it.
      if (!next || !resumable) controller.enqueue(lost);
      controller.close();
    },
    cancel: (reason) => reader.cancel(reason),
  });
  return new Response(body, response);
}
