import type { Sharp } from 'sharp';
import type { Visual } from '../../protocols/index.ts';
import { bytesOf, isNdArray, type NdArray } from './nd-array.ts';

export function isRgb(value: unknown): value is NdArray {
  return isNdArray(value) && value.shape.length === 3 && value.shape[2] === 3 && value.data.length > 0;
}

/** Bytes are taken as they are. Floats are from 0 to 1, unless one is larger. */
export async function openRgb(value: unknown, name: string): Promise<Sharp> {
  if (!isRgb(value)) throw new TypeError(`the observation has no RGB picture under "${name}"`);
  const [height, width] = value.shape as [number, number];
  let pixels: Uint8Array | Uint8ClampedArray = bytesOf(value);
  if (value.dtype !== '|u1') {
    const values = Float32Array.from<number | bigint>(value.data, Number);
    const scale = value.dtype.includes('f') && values.every((each) => !(each > 1)) ? 255 : 1;
    pixels = Uint8ClampedArray.from(values, (each) => each * scale);
  }
  const { default: sharp } = await import('sharp');
  return sharp(pixels, { raw: { width, height, channels: 3 } }).png();
}

export async function toVisual(name: string, image: Sharp): Promise<Visual> {
  const { data, info } = await image.toBuffer({ resolveWithObject: true });
  const { width, height, format } = info;
  return { name, mime_type: `image/${format}`, data: data.toString('base64'), width, height };
}
