/** openpi's dialect of MessagePack. */
import { decode, encode } from '@msgpack/msgpack';
import { isMapping } from '../../text/json.ts';
import { bytesOf, fromBytes, isNdArray } from '../bridge/nd-array.ts';

const MAP_32 = 0xdf;

/** Maps are framed here: an array's keys must be binary, which the library cannot write. */
export function pack(value: unknown): Uint8Array {
  if (!isMapping(value) || ArrayBuffer.isView(value)) return encode(value);
  const entries = isNdArray(value)
    ? Object.entries({ __ndarray__: true, data: bytesOf(value), dtype: value.dtype, shape: value.shape }).map(
        ([key, item]) => [Buffer.from(key), item],
      )
    : Object.entries(value);
  const head = Buffer.from([MAP_32, 0, 0, 0, 0]);
  head.writeUInt32BE(entries.length, 1);
  return Buffer.concat([head, ...entries.flat().map(pack)]);
}

/** Arrays stay packed until `unpackArray`, so that an odd one which nobody reads does no harm. */
export function unpack(bytes: Uint8Array): unknown {
  return decode(bytes, { mapKeyConverter: (key) => String(key instanceof Uint8Array ? Buffer.from(key) : key) });
}

export function unpackArray(value: unknown): unknown {
  if (!isMapping(value) || !value.__ndarray__) return value;
  return fromBytes(value.data as Uint8Array, value.dtype as string, value.shape as number[]);
}
