/** What perception tells the Scene Graph, and what the Scene Graph keeps on disk. */
import { z } from 'zod';

const MAX_DETECTIONS = 1000;
const MAX_LOOKS_CHARS = 2000;
const name = z.string().trim().min(1).max(200);
const vector = z.tuple([z.number(), z.number(), z.number()]);
const trackId = z.union([name, z.number().transform(String)]);

const image = z.object({
  name: z.string().default('object'),
  mime_type: z.string().default('image/png'),
  data: z.string().min(1),
});

export const detectionSchema = z.object({
  label: name.describe('In words, such as `red cup`. Its last word names the ref.'),
  position: vector.describe('Its centre, in metres, in the map frame.'),
  size: vector.nullish().describe('Its extent along x, y and z.'),
  confidence: z.number().min(0).max(1).default(1),
  id: trackId.nullish().describe("A tracker's id. Without one, objects are matched by label and place."),
  ref: z
    .string()
    .regex(/^\p{L}[\p{L}\p{N}]*_\d{1,9}$/u, 'it must be like cup_1')
    .nullish()
    .describe('For a robot that draws refs on its pictures: the ref of a new object.'),
  state: name.nullish().describe('For a container, such as `open` or `closed`.'),
  on: trackId.nullish().describe('The id, ref or label of what it stands on. Else worked out from sizes.'),
  inside: trackId.nullish().describe('The id, ref or label of its container. Else worked out from sizes.'),
  looked_at: z.boolean().nullish().describe('For a surface: whether what stands on it could be detected from here.'),
  looks: z
    .record(z.string(), z.json())
    .refine((looks) => JSON.stringify(looks).length <= MAX_LOOKS_CHARS, `it has over ${MAX_LOOKS_CHARS} characters`)
    .nullish()
    .describe('What your `find_objects` knows it again by. A routine keeps it.'),
  pixel: z
    .object({ camera: name, u: z.number(), v: z.number() })
    .nullish()
    .describe("Where it is in the Observation's picture. Its ref is drawn there."),
  image: image.nullish().describe('A picture of it, as base64.'),
});

const pose = z.object({ x: z.number(), y: z.number(), yaw: z.number() });

export const perceptionSchema = z.object({
  detections: z.array(detectionSchema).max(MAX_DETECTIONS),
  gone: z
    .array(trackId)
    .max(MAX_DETECTIONS)
    .nullish()
    .describe('The ids or refs of objects that are seen not to be in their places. Left out, that is worked out.'),
  refs: z
    .array(name)
    .max(MAX_DETECTIONS)
    .nullish()
    .describe('For a robot whose ids are refs: all that it still knows. Any other of its own is dropped.'),
  robot: z
    .object({
      pose: pose.nullish(),
      holding: trackId.nullish().describe('An id, ref or label; `null` for nothing. Leave it out if unknown.'),
    })
    .nullish(),
});

export type Detection = z.input<typeof detectionSchema>;
export type Perception = z.input<typeof perceptionSchema>;

const trackSchema = detectionSchema.extend({
  ref: name,
  seen_at_ms: z.number(),
  /** A container that has been seen open. */
  looked_in: z.boolean().default(false),
  /** The robot has carried it since it was last seen, so it may be anywhere. */
  carried: z.boolean().default(false),
  missing: z.literal(true).optional(),
  earlier: z.array(z.object({ position: vector, on: name.optional(), inside: name.optional() })).optional(),
});

export const savedGraphSchema = z.object({
  version: z.literal(1),
  tracks: z.array(trackSchema),
  /** The last number given to each kind of object. A ref is never used twice. */
  counts: z.array(z.tuple([z.string(), z.number().int()])),
  robot: z.object({ pose: pose.optional(), holding: name.nullish() }).optional(),
});

export type Frame = z.output<typeof perceptionSchema>;
export type Sighting = z.output<typeof detectionSchema>;
/** One known object. Here `on` and `inside` are refs. */
export type Track = z.output<typeof trackSchema>;
export type SavedGraph = z.output<typeof savedGraphSchema>;
