import { z } from 'zod';
import type { Effect } from '../protocols/tool.ts';

export const EFFECTS = ['read', 'message', 'motion'] as const satisfies Effect[];

/** A week. Timers overflow past 2^31 ms and then fire at once, and some deadlines are three of these. */
const LONGEST_SEC = 604_800;

export const seconds = z.number().positive().max(LONGEST_SEC);
export const count = z.number().int().positive();
export const text = z.string().trim().min(1);
export const names = z.array(text);

/** A section that may be left out, and that refuses keys it does not know. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodPrefault<z.ZodObject<Shape, z.core.$strict>> {
  return z.strictObject(shape).prefault({} as never);
}
