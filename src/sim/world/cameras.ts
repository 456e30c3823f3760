/** The robot's two cameras, and the view of the whole room. */
import type { Vector } from './layout.ts';
import { axesOf, type Camera, Canvas, pixelOf, type Shape } from './ray-caster.ts';
import type { Joints } from './state.ts';

export interface Frame {
  width: number;
  height: number;
  rgba: Uint8ClampedArray<ArrayBuffer>;
}

/** The pixels of one thing in a frame. */
export interface Patch {
  pixels: number;
  left: number;
  right: number;
  top: number;
  bottom: number;
}

export interface View extends Frame {
  name: 'front' | 'wrist';
  camera: Camera;
  /** By the name of the body. */
  patches: Map<string, Patch>;
}

/** One thing in an earlier view. */
export interface Zoom {
  shapes: Shape[];
  camera: Camera;
  patch: Patch;
}

const radians = (degrees: number): number => (degrees * Math.PI) / 180;
const ROOM_CAMERA: Camera = {
  eye: [4.55, -7.4, 6.55],
  yaw: radians(121.6),
  pitch: radians(36.2),
  fov: radians(39),
  width: 1500,
  height: 1050,
};

const withoutRobot = (shapes: Shape[]): Shape[] => shapes.filter(({ owner }) => owner !== 'robot');

/** `sharpness` multiplies the pixels along each side. */
export function robotViews(
  shapes: Shape[],
  { x, y, yaw, swivel, lift, reach, wrist }: Joints,
  sharpness: number,
): View[] {
  const heading = yaw + swivel;
  const hand = heading + wrist;
  const front: Camera = {
    eye: [x + 0.12 * Math.cos(heading), y + 0.12 * Math.sin(heading), 1.47],
    yaw: heading,
    pitch: radians(34),
    fov: radians(100),
    width: 320 * sharpness,
    height: 240 * sharpness,
  };
  const onWrist: Camera = {
    eye: [
      x + reach * Math.cos(heading) + 0.075 * Math.cos(hand),
      y + reach * Math.sin(heading) + 0.075 * Math.sin(hand),
      lift + 0.13,
    ],
    yaw: hand,
    pitch: radians(92),
    fov: radians(95),
    width: 160 * sharpness,
    height: 120 * sharpness,
  };
  return [look('front', front, withoutRobot(shapes)), look('wrist', onWrist, shapes)];
}

/** What a longer lens would have shown of it from the same place. */
export function zoomedFrame({ shapes, camera, patch: { left, right, top, bottom } }: Zoom): Frame {
  const [forward, across, down] = axesOf(camera);
  const [column, row] = [(left + right + 1 - camera.width) / 2, (top + bottom + 1 - camera.height) / 2];
  const [x, y, z] = forward.map((value, axis) => value + across[axis]! * column + down[axis]! * row) as Vector;
  const span = 1.3 * (Math.max(right - left, bottom - top) + 2) * Math.hypot(...across);
  const side = camera.width / 2;
  const aim = { yaw: Math.atan2(y, x), pitch: Math.atan2(-z, Math.hypot(x, y)) };
  const fov = 2 * Math.atan(span / 2 / Math.hypot(x, y, z));
  const { rgba } = drawn({ eye: camera.eye, ...aim, fov, width: side, height: side }, withoutRobot(shapes));
  return { width: side, height: side, rgba };
}

export function isInFrame(camera: Camera, point: Vector): boolean {
  const [ahead, column, row] = pixelOf(camera, point);
  return Math.abs(column) < (ahead * camera.width) / 2 && Math.abs(row) < (ahead * camera.height) / 2;
}

function drawn(camera: Camera, shapes: Shape[]): Canvas {
  const canvas = new Canvas(camera);
  // The room comes first in the model and is mostly covered, so drawing it last saves shading it.
  for (let id = shapes.length - 1; id >= 0; id--) canvas.draw(shapes[id]!, id);
  return canvas;
}

function look(name: View['name'], camera: Camera, shapes: Shape[]): View {
  const { width, height } = camera;
  const canvas = drawn(camera, shapes);
  const patches = new Map(
    shapes.map(({ owner }) => [owner, { pixels: 0, left: width, right: 0, top: height, bottom: 0 }]),
  );
  const patchOf = shapes.map(({ owner }) => patches.get(owner)!);
  for (let pixel = 0; pixel < width * height; pixel++) {
    const id = canvas.ids[pixel]!;
    if (id < 0) continue;
    const patch = patchOf[id]!;
    const column = pixel % width;
    patch.pixels++;
    patch.left = Math.min(patch.left, column);
    patch.right = Math.max(patch.right, column);
    patch.bottom = (pixel - column) / width;
    patch.top = Math.min(patch.top, patch.bottom);
  }
  return { name, camera, width, height, rgba: canvas.rgba, patches };
}

let emptyRoom: Canvas | undefined;

/** A doll's house view, without the two near walls. What never moves is drawn only once. */
export function roomFrame(shapes: Shape[]): Frame {
  const paint = (canvas: Canvas, moving: boolean): Canvas => {
    const layer = [...shapes.entries()].filter(([, { moves, owner }]) => moves === moving && owner !== 'near_walls');
    for (const [id, shape] of layer) canvas.draw(shape, id);
    for (const [id, shape] of layer) if (!['floor', 'far_walls'].includes(shape.owner)) canvas.castShadow(shape, id);
    return canvas;
  };
  emptyRoom ??= paint(new Canvas(ROOM_CAMERA), false);
  const { rgba } = paint(new Canvas(ROOM_CAMERA, emptyRoom), true);
  return { width: ROOM_CAMERA.width, height: ROOM_CAMERA.height, rgba };
}
