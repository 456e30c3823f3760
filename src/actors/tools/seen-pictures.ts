/** Reads a call's points against the pictures that its author saw. */
import type { Arguments, ModelRequest, Observation, Point, Pointed } from '../../protocols/index.ts';
import type { SeenPicture, Size, Tool } from '../../protocols/index.ts';
import { pointText } from '../../text/point-text.ts';
import { sizeOf } from '../model/picture-size.ts';
import { pointsIn, replacePoints } from './point-schema.ts';

/** Marks a replay's Tool. It gives the recorded arguments, whose points were read when they were recorded. */
export const RECORDED = Symbol('recorded');

/**
 * The pictures of a request that can be pointed at: the Observation's, which come first, and a Tool's that has a frame.
 * `sizes` are those at which they arrived, with null for one that did not.
 */
export function seenIn(
  request: ModelRequest | undefined,
  observation: Observation | undefined,
  sizes?: (Size | null)[],
): SeenPicture[] {
  const last = request?.messages.at(-1);
  const cameras = observation?.visuals?.map(({ name }) => name) ?? [];
  const seen = ((last?.role === 'user' && last.images) || []).flatMap((picture, at) =>
    (at < cameras.length || picture.frame) && sizes?.[at] !== null ? [{ picture, size: sizes?.[at] ?? undefined }] : [],
  );
  // The Observation is newer than a Tool's picture of the same camera. Two cameras of one name cannot be told apart.
  return seen.filter(
    ({ picture: { name } }, at) =>
      seen[at] === pictureOf(seen, name) && cameras.indexOf(name) === cameras.lastIndexOf(name),
  );
}

/** The arguments with each point in its camera's own pixels, or why a point cannot be read. */
export function inCameraPixels(
  tool: Tool,
  input: Arguments,
  seen: readonly SeenPicture[],
): { value: Arguments; points: Point[] } | { problem: string } {
  const written = RECORDED in tool ? [] : pointsIn(tool.inputSchema, input);
  if (!written.length) return { value: input, points: [] };
  const problem = written.map((point) => problemWith(point, seen)).find(Boolean);
  if (problem) return { problem };
  const value = replacePoints(tool.inputSchema, input, (point) => {
    const { picture, size } = pictureOf(seen, point.camera)!;
    const own = sizeOf(picture)!;
    const { width, height } = size ?? own;
    return { ...point, u: rescale(point.u, width, own.width), v: rescale(point.v, height, own.height) };
  });
  return { value, points: pointsIn(tool.inputSchema, value) };
}

export const isInside = ({ u, v }: Point, { width, height }: Size): boolean =>
  u >= 0 && v >= 0 && u < width && v < height;

/** The id of each picture that has one, by its camera. */
export const framesOf = (seen: readonly SeenPicture[]): Record<string, string> =>
  Object.fromEntries(seen.flatMap(({ picture: { name, frame } }) => (frame ? [[name, frame]] : [])));

/** What a channel draws. `points` are in their cameras' own pixels. */
export function pointedAt(seen: readonly SeenPicture[], points: readonly Point[]): Pointed[] {
  return seen.flatMap(({ picture }) => {
    const on = points.filter(({ camera }) => camera === picture.name);
    const size = on.length > 0 && sizeOf(picture);
    return size ? [{ picture: { ...picture, ...size }, points: on }] : [];
  });
}

const pictureOf = (seen: readonly SeenPicture[], camera: string): SeenPicture | undefined =>
  seen.find(({ picture }) => picture.name === camera);

function problemWith(point: Point, seen: readonly SeenPicture[]): string | undefined {
  const { picture, size } = pictureOf(seen, point.camera) ?? {};
  const named = `the point ${pointText({ ...point, label: undefined })}`;
  if (!picture) {
    const names = seen.map((each) => each.picture.name).join(', ');
    const advice = names ? `You can point at: ${names}` : 'You were shown no picture to point at';
    return `${named} is on no camera's picture that you were shown. ${advice}`;
  }
  const own = sizeOf(picture);
  if (!own) return `${named} cannot be read, because the size of that picture is not known`;
  const { width, height } = size ?? own;
  if (isInside(point, { width, height })) return undefined;
  return `${named} is outside its picture, which is ${width}×${height}: u goes from 0 to ${width - 1}, and v from 0 to ${height - 1}`;
}

/** From the middle of a pixel to the pixel that holds it. A whole number also suits a Tool that takes only those. */
const rescale = (at: number, shown: number, own: number): number =>
  shown === own ? at : Math.min(own - 1, Math.floor(((at + 0.5) * own) / shown));
