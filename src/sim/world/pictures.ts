import type { Sharp } from 'sharp';
import type { Visual } from '../../protocols/index.ts';
import { toVisual } from '../bridge/rgb.ts';
import type { Frame } from './cameras.ts';

const CEILING = '#e6e2da';
const ROOM_VIEW = { width: 1000, height: 700 };

async function open({ rgba, width, height }: Frame): Promise<Sharp> {
  const { default: sharp } = await import('sharp');
  return sharp(rgba, { raw: { width, height, channels: 4 } });
}

const asPhoto = (image: Sharp): Sharp =>
  image.flatten({ background: CEILING }).jpeg({ quality: 88, chromaSubsampling: '4:4:4' });

export async function cameraPicture(name: string, frame: Frame): Promise<Visual> {
  return toVisual(name, asPhoto(await open(frame)));
}

/** Clear around the room, so that it suits a light page and a dark one. Shrinking it smooths its edges. */
export async function roomPicture(frame: Frame): Promise<Visual> {
  return toVisual('room', (await open(frame)).resize({ ...ROOM_VIEW, kernel: 'linear' }).png({ compressionLevel: 2 }));
}
