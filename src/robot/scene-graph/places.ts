/** Where an object is, and where it has been. */
import type { ScenePlace } from '../../protocols/scene-graph.ts';
import { distance } from './geometry.ts';
import type { Track } from './schema.ts';

/** A detector's noise is less than this. */
const MOVED_M = 0.05;

export function placeOf({ position, on, inside }: Pick<Track, 'position' | 'on' | 'inside'>): ScenePlace {
  return { position, ...(on && { on }), ...(inside && { inside }) };
}

const supportOf = ({ on, inside }: ScenePlace): string | undefined => inside ?? on;

/** What slides out with its drawer has not left it. */
export function hasLeft(before: ScenePlace, now: ScenePlace): boolean {
  return supportOf(before) !== undefined && supportOf(before) !== supportOf(now) && distance(before, now) > MOVED_M;
}

/** Keeps the first place and the latest, which are the two that "put it back" can mean. */
export function noteLeaving(track: Track, place: ScenePlace): void {
  const [first] = track.earlier ?? [];
  track.earlier = first && distance(first, place) > MOVED_M ? [first, place] : [place];
}

/** Its earlier places, but for one where it is again. */
export function earlierPlaces(track: Track): ScenePlace[] {
  const now = placeOf(track);
  return (track.earlier ?? []).filter((place) => supportOf(place) !== supportOf(now) || distance(place, now) > MOVED_M);
}
