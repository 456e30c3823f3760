import { isMapping } from '../../text/json.ts';

const TYPES = {
  '|b1': Uint8Array,
  '|u1': Uint8Array,
  '|i1': Int8Array,
  '<u2': Uint16Array,
  '<i2': Int16Array,
  '<u4': Uint32Array,
  '<i4': Int32Array,
  '<u8': BigUint64Array,
  '<i8': BigInt64Array,
  '<f4': Float32Array,
  '<f8': Float64Array,
};

/** A NumPy array, in row-major order. `dtype` is NumPy's own code, such as `<f8`. */
export interface NdArray {
  dtype: keyof typeof TYPES;
  shape: number[];
  data: InstanceType<(typeof TYPES)[keyof typeof TYPES]>;
}

export function isNdArray(value: unknown): value is NdArray {
  return isMapping(value) && ArrayBuffer.isView(value.data) && Array.isArray(value.shape);
}

export function vector(values: ArrayLike<number>): NdArray {
  return { dtype: '<f8', shape: [values.length], data: Float64Array.from(values) };
}

export function bytesOf({ data }: NdArray): Uint8Array {
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

/** Copies the bytes, which may lie at any alignment. */
export function fromBytes(bytes: Uint8Array, dtype: string, shape: number[]): NdArray {
  if (!Object.hasOwn(TYPES, dtype)) throw new TypeError(`an array has the dtype ${dtype}, which cannot be read`);
  const Type = TYPES[dtype as NdArray['dtype']];
  if (shape.reduce((size, side) => size * side, Type.BYTES_PER_ELEMENT) !== bytes.length)
    throw new TypeError(`an array of ${shape.join('×')} ${dtype} came with ${bytes.length} bytes`);
  return { dtype: dtype as NdArray['dtype'], shape, data: new Type(new Uint8Array(bytes).buffer) };
}

/** The numbers of an array, a list or a scalar in an observation. `name` is for the error. */
export function numbersOf(value: unknown, name: string): number[] {
  const values: unknown[] = isNdArray(value) ? Array.from<number | bigint, number>(value.data, Number) : [value].flat();
  if (values.every((each) => typeof each === 'number')) return values;
  throw new TypeError(`the observation has no numbers under "${name}"`);
}

/** The rows of a two-dimensional array. */
export function rowsOf(array: NdArray): number[][] {
  const [rows = 0, columns = 0] = array.shape;
  const values = numbersOf(array, 'data');
  return Array.from({ length: rows }, (_, row) => values.slice(row * columns, (row + 1) * columns));
}
