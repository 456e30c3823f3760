import { messageOf } from '../protocols/errors.ts';
import { ModelError } from '../protocols/model.ts';
import { isMapping } from '../protocols/parse-config.ts';
import { redactor } from '../protocols/secrets.ts';
import { oneLine } from '../text/clip.ts';
import type { Endpoint } from './endpoint.ts';

const MAX_WORDS_CHARS = 600;
const OVERFLOW =
  /context[ _](length|window|size|limit)|(prompt|input) (is )?too long|range of input length|maximum prompt length|input token count|too many tokens|request_too_large/i;
const NO_CREDIT = /insufficient_quota|credit balance|insufficient balance/i;
const NO_VISION =
  /image input|unknown variant .?image_url|(not support|unsupported|only supported).{0,40}(image|vision|multimodal)|image_url is only supported|not a multimodal/i;
const NO_TOOLS = /--jinja|not support tools|support tool use|enable-auto-tool-choice/i;
const REFUSED_IN_STREAM = /invalid_|authentication|permission|not_found|billing|data_?inspection|policy/i;

/** A service said that the request failed, inside a response whose HTTP status was 200. */
export class ReportedError extends Error {
  readonly error: unknown;

  constructor(error: unknown) {
    super(messageOf(error));
    this.error = error;
  }
}

export function endedEarly(): ModelError {
  return new ModelError('transient', 'the response ended before it was complete');
}

/** Says what may follow a failed attempt. The error has no `cause`, because an SDK's own may hold the key. */
export function toModelError(error: unknown, endpoint: Endpoint): ModelError {
  const name = `${endpoint.provider}/${endpoint.model}`;
  if (error instanceof ModelError)
    return new ModelError(error.kind, `${name}: ${clean(error.message, endpoint)}`, {
      retryAfterMs: error.retryAfterMs,
    });

  const { status, headers, error: body } = error as { status?: number; headers?: Headers; error?: unknown };
  if (status === undefined && body === undefined) {
    const problem = `no answer from ${endpoint.baseUrl} (${clean(rootCause(error), endpoint)})`;
    return new ModelError('transient', `${name}: ${problem}. Check the address, and that the server is running.`);
  }

  const detail = isMapping(body) && isMapping(body.error) ? body.error : body;
  const { message, code, type, metadata } = isMapping(detail) ? detail : { message: detail };
  const upstream = isMapping(metadata) && typeof metadata.raw === 'string' ? ` ${metadata.raw}` : '';
  const words = (typeof message === 'string' ? message : messageOf(error).replace(/^\d{3} /, '')) + upstream;
  const codes = [code, type].filter((word) => typeof word === 'string').join(' ');
  const numbered = Number(code) >= 400 && Number(code) < 600 ? Number(code) : undefined;
  const [kind, advice] = classify(status ?? numbered, codes, words.slice(0, 4 * MAX_WORDS_CHARS), endpoint);
  const said = `${status ? `HTTP ${status}: ` : ''}${clean(words, endpoint)}`;
  return new ModelError(kind, `${name}: ${said}${advice ? ` (${advice})` : ''}`, { retryAfterMs: retryAfter(headers) });
}

function classify(
  status: number | undefined,
  codes: string,
  words: string,
  { keySource, baseUrl }: Endpoint,
): [kind: ModelError['kind'], advice?: string] {
  const all = `${codes} ${words}`;
  if (status === 401 || status === 403) return ['fatal', `check the key in ${keySource ?? 'llm.api_key_env'}`];
  if (status === 402 || NO_CREDIT.test(all)) return ['fatal'];
  if (status === 429) return ['transient'];
  if (status === 413 || OVERFLOW.test(all)) return ['overflow'];
  if (NO_VISION.test(all)) return ['fatal', 'choose a model that reads pictures, or set llm.images: false'];
  if (NO_TOOLS.test(all)) return ['fatal', 'the model and its server must support Tool calling'];
  if (status === undefined) return [REFUSED_IN_STREAM.test(codes) ? 'fatal' : 'transient'];
  if (status === 408 || status === 409 || status >= 500) return ['transient'];
  if (status === 404) return ['fatal', `check llm.model, and the address ${baseUrl}`];
  return ['fatal', status < 400 ? 'redirects are not followed: set llm.base_url to the final address' : undefined];
}

function retryAfter(headers: Headers | undefined): number | undefined {
  const [ms, after] = [headers?.get('retry-after-ms'), headers?.get('retry-after')];
  const waits = [ms ? Number(ms) : NaN, after ? Number(after) * 1000 : NaN, Date.parse(after ?? '') - Date.now()];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, wait);
}

function rootCause(error: unknown): string {
  let cause = error;
  for (let depth = 0; depth < 5 && cause instanceof Error && cause.cause; depth++) cause = cause.cause;
  return messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
}

/** One short line, with no secret and no control code. */
function clean(words: string, { key = '', query }: Endpoint): string {
  return oneLine(redactor(undefined, [key, ...Object.values(query)])(words), MAX_WORDS_CHARS);
}
