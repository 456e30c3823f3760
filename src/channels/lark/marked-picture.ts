/** A card can show only a finished picture, so a call's points are drawn into it. */
import type { Point, Pointed, Size, Visual } from '../../protocols/index.ts';
import { plainLine } from '../../text/plain-text.ts';

/** Lark shows a card's picture about this wide, so the marks keep one size whatever the camera's. */
const WIDTH_PX = 800;
const MAX_HEIGHT_PX = 1500;
const FONT_PX = 24;
const MAX_LABEL_CHARS = 28;

export async function markedPicture({ picture, points }: Pointed): Promise<Visual> {
  const { default: sharp } = await import('sharp');
  const scale = Math.min(WIDTH_PX / picture.width, MAX_HEIGHT_PX / picture.height);
  const [width, height] = [Math.ceil(picture.width * scale), Math.ceil(picture.height * scale)];
  const marks = points.map((point) => mark(point, scale, { width, height })).join('');
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">${marks}</svg>`;
  const bytes = await sharp(Buffer.from(picture.data, 'base64'), { autoOrient: true })
    .resize(width, height, { fit: 'fill' })
    .composite([{ input: Buffer.from(svg) }])
    .jpeg({ quality: 90 })
    .toBuffer();
  return { name: picture.name, mime_type: 'image/jpeg', data: bytes.toString('base64') };
}

function mark({ u, v, label }: Point, scale: number, { width, height }: Size): string {
  const [x, y] = [(u + 0.5) * scale, (v + 0.5) * scale];
  const ring = (colour: string, line: number): string =>
    `<g stroke="${colour}" stroke-width="${line}" fill="none"><circle cx="${x}" cy="${y}" r="14"/><circle cx="${x}" cy="${y}" r="0.5"/></g>`;
  const [anchor, left] = x < width / 2 ? ['start', x + 22] : ['end', x - 22];
  const baseline = Math.min(Math.max(y + FONT_PX / 3, FONT_PX), height - FONT_PX / 3);
  const words = escaped(plainLine(typeof label === 'string' ? label : '', MAX_LABEL_CHARS));
  const text = (paint: string): string =>
    `<text x="${left}" y="${baseline}" text-anchor="${anchor}" font-family="sans-serif" font-size="${FONT_PX}" ${paint}>${words}</text>`;
  return (
    ring('#000', 7) +
    ring('#ffe600', 3) +
    text('stroke="#000" stroke-width="6" stroke-linejoin="round"') +
    text('fill="#fff"')
  );
}

/** A label is a model's text. XML has no way to write the last few of these at all. */
const escaped = (text: string): string =>
  text.replace(/[<>&]/g, (char) => `&#${char.charCodeAt(0)};`).replace(/[\p{Surrogate}\ufffe\uffff]/gu, '');
