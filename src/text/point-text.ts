/** A point, and the way that a person writes one: `front:223,101`, or `front:223,101:red block`. */
import { isMapping } from './json.ts';

/** A place in a camera's picture. `u` counts pixels from the left and `v` from the top, both from 0. */
export interface Point {
  camera: string;
  u: number;
  v: number;
  /** What is there, in its author's words. */
  label?: string | null;
}

const NUMBER = String.raw`-?\d+(?:\.\d+)?`;
const WRITTEN = new RegExp(`^([^:]+):(${NUMBER}), ?(${NUMBER})(?::(.*))?$`, 's');
const BEFORE_NEXT = new RegExp(String.raw`[\s;](?=[^\s:;]+:${NUMBER}, ?${NUMBER})`);

export const isPoint = (value: unknown): value is Point =>
  isMapping(value) && typeof value.camera === 'string' && Number.isFinite(value.u) && Number.isFinite(value.v);

/** Reads `front:223,101` or `front:223,101:red block`. Any other text gives undefined. */
export function readPoint(text: string): Point | undefined {
  const [, camera, u, v, label] = WRITTEN.exec(text.trim()) ?? [];
  return camera === undefined ? undefined : { camera, u: Number(u), v: Number(v), ...(label && { label }) };
}

/** The parts of a text that holds several points, with spaces or semicolons between them. */
export const splitPoints = (text: string): string[] => text.split(BEFORE_NEXT).map((part) => part.replace(/;$/, ''));

export const pointText = ({ camera, u, v, label }: Point): string => `${camera}:${u},${v}${label ? `:${label}` : ''}`;

/** The text of a value that is a point and nothing more, so that a person who reads it misses nothing. */
export function asPointText(value: unknown): string | undefined {
  if (!isPoint(value)) return undefined;
  const { camera, u: _u, v: _v, label, ...more } = value;
  if (Object.keys(more).length || typeof (label ?? '') !== 'string') return undefined;
  return readPoint(pointText(value))?.camera === camera ? pointText(value) : undefined;
}
