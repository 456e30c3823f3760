import type { Message, Visual } from '../protocols/index.ts';
import type { ImageLimits } from './services.ts';

/** Anthropic's limit once a request holds more than 20 pictures. Every provider takes it. */
const MAX_SIDE_PX = 2000;
const MAX_BYTES = 4_000_000;
const MAX_SOURCE_PIXELS = 100_000_000;
const SENT_AS_IS = ['png', 'jpeg'];
const CONVERTED = ['webp', 'gif', 'tiff', 'heif'];

/**
 * Brings pictures within a provider's limits, or leaves all out if it has none. Past the count the first are kept, as
 * the cameras come first. The model is told of each picture that it does not get.
 */
export async function fitImages(messages: Message[], limits: ImageLimits | undefined): Promise<Message[]> {
  const total = messages.reduce(
    (sum, message) => sum + (message.role === 'user' ? (message.images?.length ?? 0) : 0),
    0,
  );
  let room = Math.min(total, limits?.count ?? 0);
  const maxBytes = Math.min(MAX_BYTES, (limits?.totalBytes ?? 0) / room);
  const fitted: Message[] = [];
  for (const message of messages) {
    if (message.role !== 'user' || !message.images?.length) {
      fitted.push(message);
      continue;
    }
    const [kept, extra] = [message.images.slice(0, room), message.images.slice(room)];
    room -= kept.length;
    const images: Visual[] = [];
    const unreadable: Visual[] = [];
    for (const visual of kept) {
      const image = await fit(visual, maxBytes, limits?.minSidePx ?? 1);
      (image ? images : unreadable).push(image ?? visual);
    }
    const notes = [
      leftOut(unreadable, 'they cannot be read as pictures'),
      leftOut(extra, limits ? `a request holds at most ${limits.count}` : 'this model reads only text'),
    ];
    fitted.push({ ...message, content: message.content + notes.join(''), images });
  }
  return fitted;
}

export function dataUrl({ mime_type, data }: Visual): string {
  return `data:${mime_type};base64,${data}`;
}

function leftOut(visuals: Visual[], reason: string): string {
  return visuals.length
    ? `\n\nPictures left out, because ${reason}: ${visuals.map(({ name }) => name).join(', ')}.`
    : '';
}

/** Goes by the bytes, since providers refuse a picture whose stated type is wrong. */
async function fit({ name, data }: Visual, maxBytes: number, minSidePx: number): Promise<Visual | undefined> {
  const { default: sharp } = await import('sharp');
  const source = Buffer.from(data, 'base64');
  const fits = (bytes: Buffer): boolean => 4 * Math.ceil(bytes.length / 3) <= maxBytes;
  const visual = (bytes: Buffer, format: string): Visual => ({
    name,
    mime_type: `image/${format}`,
    data: bytes.toString('base64'),
  });
  try {
    const image = sharp(source, { limitInputPixels: MAX_SOURCE_PIXELS, autoOrient: true, failOn: 'error' });
    const { format, orientation = 1, autoOrient } = await image.metadata();
    const { width, height } = autoOrient;
    const longest = Math.max(width, height);
    const plain = SENT_AS_IS.includes(format);
    if (!plain && !CONVERTED.includes(format)) return undefined;
    if (plain && orientation === 1 && longest <= MAX_SIDE_PX && Math.min(width, height) >= minSidePx && fits(source))
      return visual(source, format);
    for (let scale = Math.min(1, MAX_SIDE_PX / longest), tries = 0; tries < 12; scale *= 0.7, tries++) {
      const side = (px: number): number => Math.max(minSidePx, Math.round(px * scale));
      const resized = image.clone().resize(side(width), side(height), { fit: 'fill' });
      const bytes = await resized.flatten({ background: 'white' }).jpeg({ quality: 85 }).toBuffer();
      if (fits(bytes)) return visual(bytes, 'jpeg');
    }
    return undefined;
  } catch {
    return undefined;
  }
}
