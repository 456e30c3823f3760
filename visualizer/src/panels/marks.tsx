import type { JSX } from 'preact';
import type { Point, Size } from '../../../src/protocols/index.ts';

const percent = (pixel: number, of: number): string => `${((pixel + 0.5) / of) * 100}%`;

/** A ring on a point, inside an element that has the picture's shape. Its label lies towards the picture's middle. */
export function Mark({ point: { u, v, label }, size }: { point: Point; size: Size }): JSX.Element {
  const sides = `${u < size.width / 2 ? '' : ' right'}${v < size.height / 2 ? '' : ' low'}`;
  return (
    <span class={`mark${sides}`} style={{ '--u': percent(u, size.width), '--v': percent(v, size.height) }}>
      <i />
      {typeof label === 'string' && label && <b>{label}</b>}
    </span>
  );
}
