/** Estimates that need no tokenizer. They err high for prose, and the provider's own counts correct them upwards. */
import { imageTokens } from '../../actors/model/image-tokens.ts';
import type { Message, ModelRequest, ModelResponse } from '../../protocols/index.ts';
import { clip } from '../../text/clip.ts';

const CHARS_PER_TOKEN = 3;
const MESSAGE_TOKENS = 8;

/** A character outside ASCII, such as a Chinese one, is about a token by itself. */
export function textTokens(text: string): number {
  let wide = 0;
  for (let i = 0; i < text.length; i++) if (text.charCodeAt(i) > 127) wide++;
  return Math.ceil((text.length - wide) / CHARS_PER_TOKEN) + wide;
}

export function messageTokens(message: Message): number {
  let tokens = MESSAGE_TOKENS + textTokens(message.content);
  if (message.role === 'tool') return tokens + textTokens(message.tool_call_id + message.name);
  if (message.role === 'user') for (const image of message.images ?? []) tokens += imageTokens(image);
  else tokens += jsonTokens(message.tool_calls) + jsonTokens(message.provider_state);
  return tokens;
}

export function jsonTokens(value: unknown): number {
  try {
    return textTokens(JSON.stringify(value) ?? '');
  } catch {
    // History is counted inside a chart's transition, and what is not JSON is never sent.
    return 0;
  }
}

/** An estimate of a call for which the server reported no usage, and 0 for any other. */
export function unreported({ system, tools, messages }: ModelRequest, response: ModelResponse): number {
  if ((response.usage?.input_tokens ?? 0) + (response.usage?.output_tokens ?? 0) > 0) return 0;
  const rest = jsonTokens([system, tools, response.text, response.tool_calls]);
  return messages.reduce((sum, message) => sum + messageTokens(message), rest);
}

export function clipTokens(text: string, maxTokens: number): string {
  let clipped = text;
  for (let tokens; (tokens = textTokens(clipped)) > Math.max(maxTokens, 1);)
    clipped = clip(clipped, Math.floor((clipped.length * maxTokens) / tokens) - 1);
  return clipped;
}
