import type { Sharp } from 'sharp';
import type { Visual } from '../../protocols/index.ts';
import { toVisual } from '../bridge/rgb.ts';
import type { Frame, Patch } from './cameras.ts';

const CEILING = '#e6e2da';
const ROOM_VIEW = { width: 1000, height: 700 };
const CLOSE_UP_PIXELS = 160;

async function open({ rgba, width, height }: Frame): Promise<Sharp> {
  const { default: sharp } = await import('sharp');
  return sharp(rgba, { raw: { width, height, channels: 4 } });
}

const asPhoto = (image: Sharp): Sharp =>
  image.flatten({ background: CEILING }).jpeg({ quality: 88, chromaSubsampling: '4:4:4' });

export async function cameraPicture(name: string, frame: Frame): Promise<Visual> {
  return toVisual(name, asPhoto(await open(frame)));
}

/** A square of the frame around one thing. */
export async function closeUp(name: string, frame: Frame, { left, right, top, bottom }: Patch): Promise<Visual> {
  const side = Math.min(frame.height, Math.max(right - left, bottom - top) + 16);
  const start = (from: number, to: number, size: number): number =>
    Math.max(0, Math.min(size - side, Math.round((from + to - side) / 2)));
  const square = {
    left: start(left, right, frame.width),
    top: start(top, bottom, frame.height),
    width: side,
    height: side,
  };
  return toVisual(name, asPhoto((await open(frame)).extract(square).resize(CLOSE_UP_PIXELS)));
}

/** Clear around the room, so that it suits a light page and a dark one. Shrinking it smooths its edges. */
export async function roomPicture(frame: Frame): Promise<Visual> {
  return toVisual('room', (await open(frame)).resize({ ...ROOM_VIEW, kernel: 'linear' }).png({ compressionLevel: 2 }));
}
