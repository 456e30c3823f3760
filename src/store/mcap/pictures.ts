import { join } from 'node:path';
import type { CompressedImage } from '@foxglove/schemas';
import { readBytes } from '../../files/text-file.ts';
import type { RunLine, StoredVisual } from '../run-log/format.ts';
import type { Message } from './mcap-file.ts';
import { topicPart } from './messages.ts';
import { capturedMs, timestampOf } from './time.ts';

/** A log may have come from someone else, so it names no file outside its own folder. */
const STORED_NAME = /^[0-9a-f]+\.(png|jpg|webp|gif)$/;
const MAX_PICTURE_BYTES = 64 * 2 ** 20;

export interface Picture {
  topic: string;
  visual: StoredVisual;
  ms: number;
}

export function picturesOf(line: RunLine, receivedMs: number): Picture[] {
  if (line.type !== 'sensed' && line.type !== 'frame' && line.type !== 'evidence') return [];
  const { visuals = [], captured_at } = line.observation ?? {};
  const folder = line.type === 'evidence' ? 'evidence' : 'camera';
  const ms = capturedMs(captured_at, receivedMs);
  return visuals.map((visual) => ({ topic: `/thea/${folder}/${topicPart(visual.name)}`, visual, ms }));
}

export async function readPicture({ topic, visual, ms }: Picture, folder: string): Promise<Message> {
  const [, extension] = STORED_NAME.exec(visual.file) ?? [];
  if (!extension) throw new Error(`${JSON.stringify(visual.file)} is not the name of a stored picture.`);
  let bytes = await readBytes(join(folder, visual.file), { maxBytes: MAX_PICTURE_BYTES });
  if (!bytes.length) throw new Error(`${join(folder, visual.file)} is empty.`);
  // Foxglove shows no GIF.
  if (extension === 'gif') bytes = await (await import('sharp')).default(bytes).png().toBuffer();
  const body: Omit<CompressedImage, 'data'> & { data: string } = {
    timestamp: timestampOf(ms),
    frame_id: visual.name,
    format: { jpg: 'jpeg', gif: 'png' }[extension] ?? extension,
    data: bytes.toString('base64'),
  };
  return { topic, schema: 'foxglove.CompressedImage', body, publishedMs: ms };
}
