/**
 * Casts one ray a pixel at MuJoCo's geoms, which has no renderer of its own in Node. Each geom is tried only in its
 * own rectangle of the picture, where `mj_multiRay` would try every geom for every ray.
 */
import type { Vector } from './layout.ts';

export interface Shape {
  kind: 'box' | 'cylinder' | 'ellipsoid';
  centre: Vector;
  half: Vector;
  /** Row-major, from its own frame to the world's. */
  rotation: number[];
  colour: Vector;
  /** The name of its top-level body. */
  owner: string;
  moves: boolean;
}

export interface Camera {
  eye: Vector;
  yaw: number;
  /** Below the horizon. */
  pitch: number;
  /** Across the picture, in radians. */
  fov: number;
  width: number;
  height: number;
}

const NEAR_M = 0.01;
const SUN: Vector = [0.2, -0.42, 0.885];
const SHADOW = 0.78;
const dot = (a: Vector, b: Vector): number => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const minus = (a: Vector, b: Vector): Vector => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
const scaled = (a: Vector, by: number): Vector => [a[0] * by, a[1] * by, a[2] * by];

/** Into the frame in which the shape spans -1 to 1 on each axis. */
function toUnit({ rotation: r, half }: Shape, v: Vector): Vector {
  return half.map((length, axis) => dot([r[axis]!, r[axis + 3]!, r[axis + 6]!], v) / length) as Vector;
}

function cornersOf({ centre, half, rotation: r }: Shape): Vector[] {
  return Array.from({ length: 8 }, (_, corner) => {
    const local = half.map((length, axis) => (corner & (1 << axis) ? length : -length)) as Vector;
    return centre.map((value, row) => value + dot(r.slice(3 * row, 3 * row + 3) as Vector, local)) as Vector;
  });
}

/** Which face the last ray entered by: the axis of a flat one, or -1 for a curved one. */
let face = 0;

/** How far along the ray it enters the unit shape. Not above 0 for a miss, or from inside. */
function enter(flatAxes: number, ox: number, oy: number, oz: number, dx: number, dy: number, dz: number): number {
  let near = -Infinity;
  let far = Infinity;
  if (flatAxes < 3) {
    const round = flatAxes === 0 ? 1 : 0;
    const a = dx * dx + dy * dy + round * dz * dz;
    const b = ox * dx + oy * dy + round * oz * dz;
    const discriminant = b * b - a * (ox * ox + oy * oy + round * oz * oz - 1);
    if (discriminant < 0) return 0;
    near = (-b - Math.sqrt(discriminant)) / a;
    far = (-2 * b) / a - near;
    face = -1;
  }
  for (let axis = 3 - flatAxes; axis < 3; axis++) {
    const inverse = 1 / (axis === 0 ? dx : axis === 1 ? dy : dz);
    const middle = -(axis === 0 ? ox : axis === 1 ? oy : oz) * inverse;
    const spread = Math.abs(inverse);
    if (middle - spread > near) {
      near = middle - spread;
      face = axis;
    }
    if (middle + spread < far) far = middle + spread;
  }
  return near <= far ? near : 0;
}

const FLAT_AXES = { box: 3, cylinder: 1, ellipsoid: 0 };

/** Boards, each of its own tone, with a dark joint between them. */
function floorboards(x: number, y: number): number {
  const across = (y + 10) / 0.19;
  const row = Math.floor(across);
  const board = Math.floor((x + 10 + row * 0.47) / 1.3);
  return across - row < 0.05 ? 0.88 : 0.95 + ((row * 7 + board * 13) % 5) * 0.016;
}

type Axes = [forward: Vector, right: Vector, down: Vector];

/** A pixel's ray is `forward`, plus `right` and `down` for each pixel from the middle. */
export function axesOf({ yaw, pitch, fov, width }: Camera): Axes {
  const [cy, sy, cp, sp] = [Math.cos(yaw), Math.sin(yaw), Math.cos(pitch), Math.sin(pitch)];
  const pixel = Math.tan(fov / 2) / (width / 2);
  return [[cy * cp, sy * cp, -sp], scaled([sy, -cy, 0], pixel), scaled([-cy * sp, -sy * sp, -cp], pixel)];
}

/** How far ahead a point is, and that times its pixels right of and below the middle. */
export const pixelOf = (camera: Camera, point: Vector, axes = axesOf(camera)): Vector =>
  axes.map((axis) => dot(minus(point, camera.eye), axis) / dot(axis, axis)) as Vector;

export class Canvas {
  readonly camera: Camera;
  readonly rgba: Uint8ClampedArray<ArrayBuffer>;
  /** For each pixel, the `id` of what was drawn there, or -1. */
  readonly ids: Int16Array;
  readonly #depth: Float32Array;
  readonly #lit: Uint8Array;
  readonly #axes: Axes;

  /** Starts as a copy of `under`, if given. */
  constructor(camera: Camera, under?: Canvas) {
    const { width, height } = (this.camera = camera);
    this.#axes = axesOf(camera);
    this.rgba = under?.rgba.slice() ?? new Uint8ClampedArray(4 * width * height);
    this.ids = under?.ids.slice() ?? new Int16Array(width * height).fill(-1);
    this.#depth = under ? under.#depth.slice() : new Float32Array(width * height).fill(Infinity);
    this.#lit = under ? under.#lit.slice() : new Uint8Array(width * height);
  }

  draw(shape: Shape, id: number): void {
    const { rgba, ids, camera } = this;
    const [depth, lit] = [this.#depth, this.#lit];
    const { half, rotation: r, colour } = shape;
    const [ox, oy, oz] = toUnit(shape, minus(camera.eye, shape.centre));
    const [f, u, v] = this.#axes.map((axis) => toUnit(shape, axis)) as [Vector, Vector, Vector];
    const sun = toUnit({ ...shape, half: [1, 1, 1] }, SUN);
    const [flatAxes, isFloor] = [FLAT_AXES[shape.kind], shape.owner === 'floor'];
    const [left, right, top, bottom] = this.#rectangleOf(cornersOf(shape));
    for (let row = top; row < bottom; row++)
      for (let column = left; column < right; column++) {
        const across = column + 0.5 - camera.width / 2;
        const down = row + 0.5 - camera.height / 2;
        const dx = f[0] + u[0] * across + v[0] * down;
        const dy = f[1] + u[1] * across + v[1] * down;
        const dz = f[2] + u[2] * across + v[2] * down;
        const range = enter(flatAxes, ox, oy, oz, dx, dy, dz);
        const pixel = row * camera.width + column;
        if (!(range > NEAR_M && range < depth[pixel]!)) continue;
        const x = ox + range * dx;
        const y = oy + range * dy;
        const z = oz + range * dz;
        const nx = face <= 0 ? x / half[0] : 0;
        const ny = face === 1 || face < 0 ? y / half[1] : 0;
        const nz = face === 2 || flatAxes === 0 ? z / half[2] : 0;
        const length = Math.sqrt(nx * nx + ny * ny + nz * nz);
        const facing = (nx * sun[0] + ny * sun[1] + nz * sun[2]) / length;
        const upward = (nx * r[6]! + ny * r[7]! + nz * r[8]!) / length;
        let light = 255 * (0.81 + (facing > 0 ? 0.3 : 0.16) * facing - 0.08 * Math.max(0, upward));
        if (isFloor && face === 2) light *= floorboards(x * half[0], y * half[1]);
        rgba[4 * pixel] = colour[0] * light;
        rgba[4 * pixel + 1] = colour[1] * light;
        rgba[4 * pixel + 2] = colour[2] * light;
        rgba[4 * pixel + 3] = 255;
        depth[pixel] = range;
        ids[pixel] = id;
        lit[pixel] = facing > 0 ? 1 : 0;
      }
  }

  /** Darkens what the shape hides from the sun. Draw everything first. */
  castShadow(shape: Shape, id: number): void {
    const { rgba, ids, camera } = this;
    const [depth, lit] = [this.#depth, this.#lit];
    const o = toUnit(shape, minus(camera.eye, shape.centre));
    const [f, u, v] = this.#axes.map((axis) => toUnit(shape, axis)) as [Vector, Vector, Vector];
    const [sx, sy, sz] = toUnit(shape, SUN);
    const flatAxes = FLAT_AXES[shape.kind];
    const corners = cornersOf(shape);
    const onFloor = corners.map((corner) => minus(corner, scaled(SUN, corner[2] / SUN[2])));
    const [left, right, top, bottom] = this.#rectangleOf([...corners, ...onFloor]);
    for (let row = top; row < bottom; row++)
      for (let column = left; column < right; column++) {
        const pixel = row * camera.width + column;
        if (!lit[pixel] || ids[pixel] === id) continue;
        const across = column + 0.5 - camera.width / 2;
        const down = row + 0.5 - camera.height / 2;
        const range = depth[pixel]!;
        const x = o[0] + range * (f[0] + u[0] * across + v[0] * down);
        const y = o[1] + range * (f[1] + u[1] * across + v[1] * down);
        const z = o[2] + range * (f[2] + u[2] * across + v[2] * down);
        if (!(enter(flatAxes, x, y, z, sx, sy, sz) > 0.002)) continue;
        lit[pixel] = 0;
        for (let channel = 0; channel < 3; channel++) rgba[4 * pixel + channel]! *= SHADOW + channel * 0.025;
      }
  }

  /** The pixels that a box can cover. An edge that passes behind the camera is cut where it does. */
  #rectangleOf(corners: Vector[]): [left: number, right: number, top: number, bottom: number] {
    const { width, height } = this.camera;
    const seen = corners.map((corner) => pixelOf(this.camera, corner, this.#axes));
    const points = seen.filter(([ahead]) => ahead >= NEAR_M);
    seen.forEach((from, corner) => {
      for (const bit of [1, 2, 4]) {
        const to = seen[corner ^ bit]!;
        if (from[0] < NEAR_M && to[0] >= NEAR_M)
          points.push(minus(from, scaled(minus(from, to), (NEAR_M - from[0]) / (to[0] - from[0]))));
      }
    });
    const span = (axis: 1 | 2, size: number): [number, number] => {
      const pixels = points.map((point) => size / 2 + point[axis] / point[0]);
      const clamp = (pixel: number): number => Math.min(size, Math.max(0, pixel)) | 0;
      return [clamp(Math.min(...pixels)), clamp(Math.max(...pixels) + 1)];
    };
    return [...span(1, width), ...span(2, height)];
  }
}
