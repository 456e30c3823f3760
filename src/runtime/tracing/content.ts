/** What was said, in the JSON shapes of the GenAI conventions. */
import type { Attributes } from '@opentelemetry/api';
import type { Redact } from '../../config/secrets.ts';
import type { Message, ModelRequest, ToolCall, Visual } from '../../protocols/index.ts';
import { Encoder } from '../../store/run-log/encode.ts';

export const textPart = (content: string): object[] => (content ? [{ type: 'text', content }] : []);

export const callPart = ({ id, name, input }: ToolCall): object => ({ type: 'tool_call', id, name, arguments: input });

export class Content {
  readonly #encoder: Encoder;
  readonly #pictures: boolean;

  constructor(redact: Redact, pictures: boolean) {
    this.#encoder = new Encoder(redact, () => {});
    this.#pictures = pictures;
  }

  /** Each value as text, redacted as a run log is. */
  attributes(values: Record<string, string | object | undefined>): Attributes {
    const textOf = (value: string | object): string =>
      typeof value === 'string' ? this.#encoder.redact(value) : this.#encoder.encode(value);
    return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, value && textOf(value)]));
  }

  ofRequest({ system, messages }: ModelRequest): Attributes {
    return this.attributes({
      'gen_ai.system_instructions': textPart(system),
      'gen_ai.input.messages': messages.map((message) => ({ role: message.role, parts: this.#partsOf(message) })),
    });
  }

  #partsOf(message: Message): object[] {
    if (message.role === 'tool')
      return [{ type: 'tool_call_response', id: message.tool_call_id, response: message.content }];
    const more = message.role === 'user' ? this.#blobsOf(message.images) : (message.tool_calls ?? []).map(callPart);
    return [...textPart(message.content), ...more];
  }

  #blobsOf(images: Visual[] = []): object[] {
    if (!this.#pictures) return [];
    return images.map(({ mime_type, data }) => ({ type: 'blob', modality: 'image', mime_type, content: data }));
  }
}
