/** Estimates that need no tokenizer. They err high for prose, and the provider's own counts correct them upwards. */
import type { Message, ModelRequest, ModelResponse, Visual } from '../../protocols/index.ts';
import { clip } from '../../text/clip.ts';

const CHARS_PER_TOKEN = 3;
const MESSAGE_TOKENS = 8;
const PIXELS_PER_TOKEN = 750;
/** Providers shrink a larger picture to about this. */
const MAX_IMAGE_TOKENS = 4800;
const UNKNOWN_IMAGE_TOKENS = 1600;
/** A JPEG's size comes after its EXIF data, which can take 64 KiB. */
const HEADER_BASE64_CHARS = [1024, 131_072];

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

export function imageTokens({ width, height, data }: Visual): number {
  let pixels = (width ?? 0) * (height ?? 0);
  for (const length of HEADER_BASE64_CHARS) pixels ||= pixelsIn(data.slice(0, length));
  return pixels > 0 ? Math.min(Math.ceil(pixels / PIXELS_PER_TOKEN), MAX_IMAGE_TOKENS) : UNKNOWN_IMAGE_TOKENS;
}

/** From the header of a PNG, GIF or JPEG. 0 for anything else. */
function pixelsIn(base64: string): number {
  let bytes: string;
  try {
    bytes = atob(base64);
  } catch {
    return 0;
  }
  const byte = (at: number): number => bytes.charCodeAt(at) || 0;
  const word = (at: number): number => byte(at) * 256 + byte(at + 1);
  if (bytes.startsWith('PNG', 1)) return word(18) * word(22);
  if (bytes.startsWith('GIF')) return (byte(6) + byte(7) * 256) * (byte(8) + byte(9) * 256);
  if (word(0) !== 0xffd8) return 0;
  for (let at = 2; at + 9 <= bytes.length && byte(at) === 0xff; at += 2 + word(at + 2))
    if (byte(at + 1) >= 0xc0 && byte(at + 1) <= 0xc2) return word(at + 5) * word(at + 7);
  return 0;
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
