/** Whether one position stands still, by its readings and by what its sensor has shown of itself. */
import { mean, median, signChanges, spread, steps, trend } from './statistics.ts';
import { type Track, UNKNOWN_PERIOD_MS, type Update } from './track.ts';

/**
 * `constant`: it keeps one value, as a dead sensor would too. `jittering`: it changes, but goes nowhere. `scattered`: it
 * goes nowhere, but so widely that it may be swinging faster than it is read.
 */
export type Stillness = 'constant' | 'jittering' | 'scattered' | 'moving' | 'unknown';

export interface Criteria {
  /** Only readings from after this count. */
  since: number;
  windowMs: number;
  /** A drift that is slower than this, in units a second, is no motion. */
  rate: number;
  /** The furthest that any position of its part has ranged in this motion. */
  travel: number;
}

/** A trend is taken over at least the first number of updates, and over the second if they come within this time. */
const UPDATES = { fewest: 6, wanted: 12, withinMs: 3000 };
/** A noisy position is watched for this long, unless a shorter time already rules out any drift that matters. */
const NOISY_WINDOW_MS = 1000;
const SCATTERED = { updates: 10, ms: 3000 };
/** Jitter that is narrower than this passes in any unit. */
const NARROW = 0.012;

/** A swing turns back at fewer than this share of its updates, or its step is under this share of its deviation. */
const SWING = { turns: 0.3, stride: 0.3 };

const valuesOf = (updates: Update[]): number[] => updates.map(({ value }) => value);

export function stillnessOf(track: Track, criteria: Criteria): Stillness {
  const { since, windowMs, rate } = criteria;
  const now = track.latest?.until ?? -Infinity;
  const recent = now - windowMs >= since ? track.since(now - windowMs) : [];
  if (recent.length < 2) return recent.length ? 'constant' : 'unknown';
  if (spread(valuesOf(recent)) <= (rate * windowMs) / 1000 || flickers(track, recent)) return 'jittering';

  const usable = track.updates.filter(({ at }) => at >= since);
  const lately = track.updates.filter(({ at }) => at >= now - UPDATES.withinMs).length;
  const enough = Math.max(UPDATES.fewest, Math.min(UPDATES.wanted, lately));
  const last = (ms: number, count = enough): Update[] | undefined => {
    const from = Math.min(now - ms, usable.at(-count)?.at ?? -Infinity);
    return from >= Math.max(since, track.updates[0]!.at) ? usable.filter(({ at }) => at >= from) : undefined;
  };
  const allowed = Math.max(NARROW, 10 * track.noise, 0.03 * criteria.travel);
  for (const ms of [windowMs, 2 * windowMs, Math.max(windowMs, NOISY_WINDOW_MS)]) {
    const updates = last(ms);
    if (!updates || !goesNowhere(updates, rate) || spread(valuesOf(updates)) > allowed) continue;
    const { slope, error } = trend(updates);
    if (ms >= NOISY_WINDOW_MS || Math.abs(slope) + 4 * error <= 4 * rate) return 'jittering';
  }
  const long = last(SCATTERED.ms, SCATTERED.updates);
  return long && goesNowhere(long, rate) && spread(valuesOf(long)) > allowed ? 'scattered' : 'moving';
}

/** It steps between neighbouring ticks. A creep does too, but keeps coming to a value that it has not had before. */
function flickers({ updates }: Track, recent: Update[]): boolean {
  const values = new Set(valuesOf(recent));
  if (values.size > 3) return false;
  // So does the tip of a swing, which turns back once and comes to the values that it had just before.
  const lately = steps(valuesOf(updates.slice(-recent.length - 2)));
  if (lately.length > recent.length && signChanges(lately) < 2) return false;
  const earlier = new Set<number>();
  for (const { value } of updates.slice(0, 1 - recent.length).toReversed()) if (earlier.add(value).size > 3) break;
  return values.size === 2 ? earlier.has(recent.at(-1)!.value) : [...values].every((value) => earlier.has(value));
}

/** Noise turns back at every second or third update, even when it is filtered. A swing goes on for many. */
export function swings(updates: Update[]): boolean {
  const values = valuesOf(updates);
  const [width, moves] = [spread(values), steps(values)];
  if (width <= NARROW || moves.length < 4) return false;
  // Noise on top of a slow swing turns back too, but its steps are small beside the swing.
  const middle = mean(values);
  const deviation = Math.sqrt(mean(values.map((value) => (value - middle) ** 2)));
  const stride = Math.sqrt(mean(moves.map((move) => move ** 2)));
  return signChanges(moves) < SWING.turns * (moves.length - 1) || stride < SWING.stride * deviation;
}

/** No trend, no single leap, and neither a swing nor its one bend. */
function goesNowhere(updates: Update[], rate: number): boolean {
  const values = valuesOf(updates);
  const sizes = steps(values).map(Math.abs);
  const middle = mean(values);
  const crossings = signChanges(values.map((value) => value - middle));
  if (
    !signChanges(steps(values)) ||
    swings(updates) ||
    Math.max(...sizes) > 8 * median(sizes) ||
    crossings < Math.min(4, Math.floor(values.length / 4))
  )
    return false;
  // The end of a braking would pass for noise, and hide a creep that follows it.
  return [updates, updates.slice(Math.floor(updates.length / 3))].every((part) => {
    const { slope, error } = trend(part);
    return Math.abs(slope) <= Math.max(rate, (part === updates ? 3 : 4) * error);
  });
}

/** Its speed if it has lately gone one way all along, else 0. Noise almost never does that. */
export function steadySpeedOf({ updates, latest, periodMs = UNKNOWN_PERIOD_MS }: Track, points = 6): number {
  if (updates.length < points || latest!.until - latest!.at > 1.5 * periodMs) return 0;
  const lately = updates.filter(({ at }) => at >= latest!.at - 300).length;
  const stride = Math.max(1, Math.floor(lately / points));
  const run = Array.from({ length: points }, (_, index) => updates.at(-1 - (points - 1 - index) * stride)!);
  const moves = steps(valuesOf(run));
  if (signChanges(moves) || moves.includes(0)) return 0;
  return (1000 * Math.abs(moves.at(-1)! + moves.at(-2)!)) / (run.at(-1)!.at - run.at(-3)!.at);
}
