/** Writes refs on a camera's picture, each above its object and clear of the others. */
import type { Visual } from '../../protocols/observation.ts';

export interface Tag {
  ref: string;
  u: number;
  v: number;
}

const MAX_TAGS = 40;
/** Of the font's size: the width of a letter, and the height of a line. */
const [LETTER, LINE] = [0.62, 1.25];

export async function tagged(picture: Visual, tags: Tag[]): Promise<Visual> {
  const { default: sharp } = await import('sharp');
  const image = sharp(Buffer.from(picture.data, 'base64'));
  const { width, height } = await image.metadata();
  const size = Math.max(9, Math.round(width / 50));
  const line = Math.ceil(LINE * size);
  const placed: { left: number; top: number; wide: number }[] = [];
  const [leaders, labels] = [[] as string[], [] as string[]];
  for (const { ref, u, v } of tags.slice(0, MAX_TAGS)) {
    const wide = Math.ceil(LETTER * size * ref.length) + 2;
    const left = Math.max(0, Math.min(u - wide / 2, width - wide));
    const tops = [1, 2, 3, 4, -1, -2, -3].map((rows) => v - 4 - rows * (line + 1));
    const isFree = (top: number): boolean =>
      placed.every(
        (other) => Math.abs(other.top - top) > line || other.left > left + wide || left > other.left + other.wide,
      );
    const top = tops.find((each) => each >= 0 && each + line <= height && isFree(each)) ?? Math.max(0, tops[0]!);
    placed.push({ left, top, wide });
    leaders.push(`<path d="M${left + wide / 2} ${top + line / 2}L${u} ${v}" stroke="#fff"/>`);
    // A ref has only letters, digits and `_`.
    labels.push(
      `<rect x="${left}" y="${top}" width="${wide}" height="${line}"/><text x="${left + 1}" y="${top + 0.9 * size}" fill="#fff">${ref}</text>`,
    );
  }
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" font-family="monospace" font-size="${size}">${leaders.join('')}${labels.join('')}</svg>`;
  const bytes = await image
    .composite([{ input: Buffer.from(svg) }])
    .jpeg({ quality: 88, chromaSubsampling: '4:4:4' })
    .toBuffer();
  return { ...picture, mime_type: 'image/jpeg', data: bytes.toString('base64') };
}
