import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { isMapping, type ModelRequest, type Redact, REDACTED, type Visual } from '../../protocols/index.ts';

export const IMAGE_TYPES: Record<string, string> = {
  png: 'image/png',
  jpg: 'image/jpeg',
  webp: 'image/webp',
  gif: 'image/gif',
};

const FIELD_NAME = '(?:[\\w-]{0,40}[_-])?(?:api[_-]?key|secret|password|access[_-]?token|authorization)';
const SECRET_FIELD = new RegExp(`^${FIELD_NAME}$`, 'i');
/** The same fields in JSON text, which is how a result reaches the model. */
const SECRET_PAIR = new RegExp(`("${FIELD_NAME}": ?")(?:[^"\\\\]|\\\\.){1,4096}`, 'gi');

const isVisual = (value: unknown): value is Visual =>
  isMapping(value) && typeof value.data === 'string' && String(value.mime_type).startsWith('image/');

/** Turns lines into JSON text, without their secrets and with a file name in place of each picture. */
export class Encoder {
  readonly #redact: Redact;
  readonly #store: (file: string, base64: string) => void;

  constructor(redact: Redact, store: (file: string, base64: string) => void) {
    this.#redact = redact;
    this.#store = store;
  }

  /** A log is passed on, so it also loses fields that only look like secrets. */
  redact(text: string): string {
    return this.#redact(text).replaceAll(SECRET_PAIR, `$1${REDACTED}`);
  }

  encode(line: object): string {
    return JSON.stringify(line, (key, value: unknown) => {
      if (typeof value === 'string') return SECRET_FIELD.test(key) ? REDACTED : this.redact(value);
      if (typeof value === 'bigint') return String(value);
      if (isVisual(value)) return { ...value, data: undefined, file: this.#keep(value) };
      if (!isMapping(value) || Object.keys(value).every((name) => this.redact(name) === name)) return value;
      return Object.fromEntries(Object.entries(value).map(([name, item]) => [this.redact(name), item]));
    });
  }

  #keep({ data, mime_type }: Visual): string {
    const extension = Object.keys(IMAGE_TYPES).find((name) => IMAGE_TYPES[name] === mime_type) ?? 'bin';
    const file = `${createHash('sha1').update(data, 'latin1').digest('hex').slice(0, 20)}.${extension}`;
    this.#store(file, data);
    return file;
  }
}

/** What is new in a request. Stored whole, the requests of a long Task would grow with the square of its Turns. */
export function contextDelta(before: ModelRequest | undefined, { system, tools, messages }: ModelRequest): object {
  const changed = messages.findIndex(
    (message, index) => message !== before?.messages[index] && !isDeepStrictEqual(message, before?.messages[index]),
  );
  const keep = changed < 0 ? messages.length : changed;
  return {
    ...(system !== before?.system && { system }),
    ...(!isDeepStrictEqual(tools, before?.tools) && { tools }),
    keep,
    messages: messages.slice(keep),
  };
}
