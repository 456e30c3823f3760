import type { Visual } from '../../protocols/index.ts';
import { sizeOf } from './picture-size.ts';

const PIXELS_PER_TOKEN = 750;
/** Providers shrink a larger picture to about this. */
const MAX_IMAGE_TOKENS = 4800;
const UNKNOWN_IMAGE_TOKENS = 1600;

export function imageTokens(visual: Visual): number {
  const { width = 0, height = 0 } = visual.width && visual.height ? visual : (sizeOf(visual) ?? {});
  const pixels = width * height;
  return pixels > 0 ? Math.min(Math.ceil(pixels / PIXELS_PER_TOKEN), MAX_IMAGE_TOKENS) : UNKNOWN_IMAGE_TOKENS;
}
