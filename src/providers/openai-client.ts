import OpenAI from 'openai';
import { Stream } from 'openai/core/streaming';
import { ModelError } from '../protocols/index.ts';
import { isMapping } from '../text/json.ts';
import { type Endpoint, variable } from './endpoint.ts';
import { wholeBody } from './error-body.ts';

const MAX_RESPONSE_BYTES = 64 * 1024 * 1024;

class Client extends OpenAI {
  /** The SDK reads only `error`, and many servers put their words elsewhere. */
  protected override makeStatusError(status: number, body: object, message: string | undefined, headers: Headers) {
    return super.makeStatusError(status, { error: body }, message, headers);
  }
}

export function openaiClient(
  { provider, baseUrl, query, headers, key, llm, env }: Endpoint,
  send: typeof fetch,
): OpenAI {
  // The SDK would send the OpenAI account's ids and headers to any address.
  const ownAccount = provider === 'openai' && (!llm.base_url || new URL(baseUrl).host === 'api.openai.com');
  const custom = ownAccount ? [] : (process.env.OPENAI_CUSTOM_HEADERS?.match(/^[^:\n]+(?=:)/gm) ?? []);
  return new Client({
    baseURL: baseUrl,
    apiKey: key ?? 'none',
    adminAPIKey: null,
    organization: (ownAccount && variable(env, 'OPENAI_ORG_ID')) || null,
    project: (ownAccount && variable(env, 'OPENAI_PROJECT_ID')) || null,
    defaultQuery: query,
    defaultHeaders: {
      ...Object.fromEntries(custom.map((name) => [name.trim().toLowerCase(), null])),
      ...headers,
      ...(!ownAccount && { authorization: key && provider !== 'mimo' ? `Bearer ${key}` : null }),
      ...(provider === 'mimo' && { 'api-key': key }),
      ...(provider === 'openrouter' && {
        'x-title': variable(env, 'OPENROUTER_APP_TITLE') ?? 'Thea',
        'http-referer': variable(env, 'OPENROUTER_HTTP_REFERER') ?? null,
      }),
    },
    fetch: send,
    maxRetries: 0,
    timeout: Math.ceil(llm.timeout_sec * 2000),
    fetchOptions: { redirect: 'manual' },
    logLevel: 'off',
  });
}

/**
 * Hands over each event of a stream, or the one body of a server that does not stream. `closed` is whether the server
 * itself marked the end, which the SDK does not tell.
 */
export async function readEvents<Event>(
  response: Response,
  onEvent: (event: Event) => void,
): Promise<{ closed: boolean }> {
  const decoder = new TextDecoder();
  let bytes = 0;
  let events = 0;
  let tail = '';
  let whole = '';
  const watch = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      if ((bytes += chunk.length) > MAX_RESPONSE_BYTES) throw new ModelError('fatal', 'the response is over 64 MiB');
      const text = decoder.decode(chunk, { stream: true });
      tail = (tail + text).slice(-64);
      if (!events) whole += text;
      stream.enqueue(chunk);
    },
    // Some servers leave off the blank line that ends the last event.
    flush: (stream) => stream.enqueue(new TextEncoder().encode('\n\n')),
  });
  const watched = new Response(response.body?.pipeThrough(watch) ?? '', { headers: response.headers });
  const quiet = new OpenAI({ apiKey: 'none', logLevel: 'off' });
  try {
    for await (const event of Stream.fromSSEResponse<Event>(watched, new AbortController(), quiet)) {
      events++;
      if (isMapping(event as unknown)) onEvent(event);
    }
  } catch (error) {
    throw error instanceof SyntaxError ? new ModelError('transient', 'part of the response was not JSON') : error;
  }
  if (events) return { closed: /^data: ?\[DONE\]/m.test(tail) };

  onEvent(wholeBody(whole, 'choices', 'output') as Event);
  return { closed: true };
}
