/** Writes MJCF geoms. A geom's class says what it collides with; `look` is only seen. */
import type { Vector } from './layout.ts';

export type GeomClass = 'fixed' | 'look' | 'thing' | 'robot' | 'pad';

export const [WALNUT, WHITE, BRASS] = ['#8f5f3c', '#f7f5f0', '#e2b955'];
export const SIDES = [-1, 1];

function geom(type: string, kind: GeomClass, at: Vector, size: number[], colour: string, more: string): string {
  const rgb = [1, 3, 5].map((index) => parseInt(colour.slice(index, index + 2), 16) / 255);
  return `<geom class="${kind}" type="${type}" pos="${at.join(' ')}" size="${size.join(' ')}" rgba="${rgb.join(' ')} 1" ${more}/>`;
}

const halves = (size: Vector): number[] => size.map((length) => length / 2);

/** `at` is the centre, and sizes are full lengths. */
export const box = (kind: GeomClass, at: Vector, size: Vector, colour: string, more = ''): string =>
  geom('box', kind, at, halves(size), colour, more);

export const cylinder = (
  kind: GeomClass,
  at: Vector,
  radius: number,
  height: number,
  colour: string,
  more = '',
): string => geom('cylinder', kind, at, [radius, height / 2], colour, more);

export const blob = (at: Vector, size: Vector, colour: string, more = ''): string =>
  geom('ellipsoid', 'look', at, halves(size), colour, more);

export const body = (name: string, at: Vector, parts: string[], more = ''): string =>
  `<body name="${name}" pos="${at.join(' ')}" ${more}>${parts.join('\n')}</body>`;
