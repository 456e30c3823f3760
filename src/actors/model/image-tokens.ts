import type { Visual } from '../../protocols/index.ts';

const PIXELS_PER_TOKEN = 750;
/** Providers shrink a larger picture to about this. */
const MAX_IMAGE_TOKENS = 4800;
const UNKNOWN_IMAGE_TOKENS = 1600;
/** A JPEG's size comes after its EXIF data, which can take 64 KiB. */
const HEADER_BASE64_CHARS = [1024, 131_072];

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
