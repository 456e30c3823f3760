/** Pictures on their way to and from Lark. */
import { createHash } from 'node:crypto';
import type { Visual } from '../../protocols/index.ts';
import type { Uploaded } from './elements.ts';
import type { PictureRef } from './inbound.ts';
import type { Post } from './post.ts';

const LARK_MAX_BYTES = 10 * 1024 * 1024;
const REMEMBERED_UPLOADS = 256;
const FORMATS_FOR_MODELS = ['jpeg', 'png', 'webp', 'gif'];

export class Pictures {
  readonly #post: Post;
  readonly #maxBytes: number;
  /** By content: a camera that sees no change costs no upload. */
  readonly #keys = new Map<string, string>();

  constructor(post: Post, maxBytes: number) {
    this.#post = post;
    this.#maxBytes = maxBytes;
  }

  /** A picture that cannot be uploaded is left out, so that it never costs the user the words. */
  async upload(visuals: Visual[]): Promise<Uploaded[]> {
    const uploads = visuals.map(({ name, data }) =>
      this.#post.attempt('upload a picture', async () => ({ name, key: await this.#keyOf(data) })),
    );
    return (await Promise.all(uploads)).filter((each) => each !== undefined);
  }

  async download({ messageId, key }: PictureRef, name: string): Promise<Visual> {
    const bytes = await this.#post.api.download(messageId, key, this.#maxBytes);
    const { default: sharp } = await import('sharp');
    const { format } = await sharp(bytes).metadata();
    if (FORMATS_FOR_MODELS.includes(format))
      return { name, mime_type: `image/${format}`, data: bytes.toString('base64') };
    return { name, mime_type: 'image/jpeg', data: (await smallJpeg(bytes)).toString('base64') };
  }

  async #keyOf(data: string): Promise<string> {
    const hash = createHash('sha256').update(data).digest('base64');
    const known = this.#keys.get(hash);
    if (known) return known;
    const limit = Math.min(this.#maxBytes, LARK_MAX_BYTES);
    let bytes: Buffer = Buffer.from(data, 'base64');
    if (bytes.length > limit) bytes = await smallJpeg(bytes);
    if (bytes.length > limit) throw new Error(`it has ${bytes.length} bytes, and LARK_IMAGE_MAX_BYTES is ${limit}`);
    const key = await this.#post.api.upload(bytes);
    this.#keys.set(hash, key);
    if (this.#keys.size > REMEMBERED_UPLOADS) this.#keys.delete(this.#keys.keys().next().value!);
    return key;
  }
}

/** At the width that Lark recommends for a card. */
async function smallJpeg(bytes: Buffer): Promise<Buffer> {
  const { default: sharp } = await import('sharp');
  return sharp(bytes).rotate().resize(1500, 1500, { fit: 'inside', withoutEnlargement: true }).jpeg().toBuffer();
}
