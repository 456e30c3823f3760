/** The other half of python/thea_bridge/wire.py, which describes the frames. */
import { isMapping } from '../../text/json.ts';
import { bytesOf, fromBytes, isNdArray } from './nd-array.ts';

const GREETING = Buffer.from('\0thea-bridge 1\n');
const LENGTHS_BYTES = 8;
const MAX_FRAME_BYTES = 512 * 1024 * 1024;

export function encodeFrame(message: unknown): Buffer {
  const buffers: Uint8Array[] = [];
  let end = 0;
  const json = JSON.stringify(message, (_, value: unknown) => {
    if (!isNdArray(value)) return value;
    buffers.push(bytesOf(value));
    return { __array__: [end, (end += value.data.byteLength)], dtype: value.dtype, shape: value.shape };
  });
  const header = Buffer.from(json);
  const lengths = Buffer.alloc(LENGTHS_BYTES);
  lengths.writeUInt32LE(header.length, 0);
  lengths.writeUInt32LE(end, 4);
  return Buffer.concat([lengths, header, ...buffers]);
}

/** Puts frames together from the pieces in which they arrive. */
export class FrameReader {
  greeted = false;
  #pieces: Buffer[] = [];
  #size = 0;
  #needed = 0;

  /** The messages that this piece completes. It throws on a frame that cannot be read. */
  push(piece: Buffer): unknown[] {
    this.#pieces.push(piece);
    if ((this.#size += piece.length) < this.#needed) return [];
    let bytes = Buffer.concat(this.#pieces);
    if (!this.greeted) {
      const at = bytes.indexOf(GREETING);
      this.greeted = at >= 0;
      bytes = bytes.subarray(this.greeted ? at + GREETING.length : -GREETING.length);
    }
    const messages: unknown[] = [];
    this.#needed = 0;
    while (this.greeted && bytes.length >= LENGTHS_BYTES && !this.#needed) {
      const bodyAt = LENGTHS_BYTES + bytes.readUInt32LE(0);
      const end = bodyAt + bytes.readUInt32LE(4);
      if (end > MAX_FRAME_BYTES) throw new RangeError(`a reply has ${end} bytes, and the limit is ${MAX_FRAME_BYTES}`);
      if (bytes.length < end) this.#needed = end;
      else {
        messages.push(decode(bytes.toString('utf8', LENGTHS_BYTES, bodyAt), bytes.subarray(bodyAt, end)));
        bytes = bytes.subarray(end);
      }
    }
    [this.#pieces, this.#size] = [[bytes], bytes.length];
    return messages;
  }
}

function decode(header: string, body: Buffer): unknown {
  return JSON.parse(header, (_, value: unknown) => {
    if (!isMapping(value) || !Array.isArray(value.__array__)) return value;
    const [start, end] = value.__array__ as number[];
    const array = fromBytes(body.subarray(start, end), value.dtype as string, value.shape as number[]);
    return array.shape.length ? array : Number(array.data[0]);
  });
}
