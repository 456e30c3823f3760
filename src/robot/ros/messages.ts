/** The fields that we read of each ROS message. In JSON, rosbridge writes inf and NaN as null. */
import { z } from 'zod';
import type { SensorKind } from './sensor.ts';

const vector = z.object({ x: z.number(), y: z.number(), z: z.number() });
const bytes = z.union([z.string(), z.array(z.number())]);

const odometry = z.object({
  header: z.object({ frame_id: z.string() }),
  pose: z.object({ pose: z.object({ position: vector, orientation: vector.extend({ w: z.number() }) }) }),
  twist: z.object({ twist: z.object({ linear: vector, angular: vector }) }),
});
const readings = z.array(z.number().nullable()).default([]);
const joints = z.object({ name: z.array(z.string()), position: readings, velocity: readings });
/** From CBOR they come with their infinities, which zod's numbers refuse. */
const ranges = z.custom<Float32Array | (number | null)[]>(
  (value) =>
    value instanceof Float32Array ||
    (Array.isArray(value) && value.every((range) => range === null || typeof range === 'number')),
);
const scan = z.object({
  angle_min: z.number(),
  angle_increment: z.number(),
  range_min: z.number(),
  range_max: z.number(),
  ranges,
});
const compressedImage = z.object({ data: bytes });
const size = z.number().int().positive();
const image = z.object({ width: size, height: size, step: size, encoding: z.string(), data: bytes });

export type Odometry = z.output<typeof odometry>;
export type Joints = z.output<typeof joints>;
export type Scan = z.output<typeof scan>;
export type Frame = z.output<typeof compressedImage> | z.output<typeof image>;

export const yawOf = ({ x, y, z, w }: Odometry['pose']['pose']['orientation']): number =>
  Math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z));

export const ODOMETRY: SensorKind<Odometry> = { type: 'nav_msgs/msg/Odometry', throttleMs: 20, schema: odometry };
/** Not throttled: several drivers may share the topic, and a throttle could hide one of them. */
export const JOINTS: SensorKind<Joints> = { type: 'sensor_msgs/msg/JointState', throttleMs: 0, schema: joints };
export const SCAN: SensorKind<Scan> = { type: 'sensor_msgs/msg/LaserScan', throttleMs: 20, schema: scan };
/** For a laser whose +inf is taken for open space: only CBOR tells that from the -inf of something too near. */
export const EXACT_SCAN: SensorKind<Scan> = { ...SCAN, compression: 'cbor' };
export const IMAGE: SensorKind<Frame> = { type: 'sensor_msgs/msg/Image', throttleMs: 200, schema: image };
export const COMPRESSED_IMAGE: SensorKind<Frame> = {
  type: 'sensor_msgs/msg/CompressedImage',
  throttleMs: 100,
  schema: compressedImage,
};
