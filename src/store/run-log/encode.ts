import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Redact } from '../../config/secrets.ts';
import type { ModelRequest, Visual } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';

export const IMAGE_TYPES: Record<string, string> = {
  png: 'image/png',
  jpg: 'image/jpeg',
  webp: 'image/webp',
  gif: 'image/gif',
};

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

  redact(text: string): string {
    return this.#redact(text);
  }

  encode(line: object): string {
    const json = JSON.stringify(line, (_, value: unknown) => {
      if (typeof value === 'bigint') return String(value);
      return isVisual(value) ? { ...value, data: undefined, file: this.#keep(value) } : value;
    });
    // The redactor reads plain data, and a line may hold instances of classes.
    const plain: unknown = JSON.parse(json);
    const clean = this.#redact(plain);
    return clean === plain ? json : JSON.stringify(clean);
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
