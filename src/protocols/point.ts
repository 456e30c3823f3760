import { z } from 'zod';
import type { Point } from '../text/point-text.ts';
import type { Size, Visual } from './observation.ts';

export type { Point } from '../text/point-text.ts';

/**
 * A Tool's argument that is a place in a picture. The Tool gets it in the camera's own pixels, however the picture was
 * scaled on its way to the call's author.
 *
 * @example input: z.object({ target: z.union([z.string(), point]) })
 */
export const point = z.object({
  camera: z.string().describe("The picture's name."),
  u: z.number().describe('Pixels from its left edge.'),
  v: z.number().describe('Pixels from its top edge.'),
  label: z.string().nullish().describe('What is there, in a few words.'),
}) satisfies z.ZodType<Point>;

/** A camera's picture that the author of a call has seen. */
export interface SeenPicture {
  picture: Visual;
  /** The size at which the author got it. By default, its own. */
  size?: Size;
}

/** The points of a call that lie on one picture. */
export interface Pointed<Picture = Visual> {
  picture: Picture & Size;
  /** In that picture's own pixels. */
  points: Point[];
}
