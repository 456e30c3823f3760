/** Whether measured positions have stopped changing. */
import type { Config, Positions, Witness } from '../../protocols/index.ts';
import { messageOf } from '../../protocols/errors.ts';
import { sleep } from '../timing.ts';

const READ_EVERY_MS = 15;
const FEWEST_SAMPLES = 3;
const MAX_SAMPLES = 2000;
const MAX_NAMES = 1000;
const SLICES = 4;
/** Single readings may lie this many times further apart than a creep at the limit would take them. */
const JITTER = 4;

interface Sample {
  at: number;
  value: number;
}

const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;
const spread = (values: number[]): number => Math.max(...values) - Math.min(...values);

/** The recent readings of one position: just enough to span a window. */
export class Track {
  readonly #windowMs: number;
  readonly #samples: Sample[] = [];

  constructor(windowMs: number) {
    this.#windowMs = windowMs;
  }

  add(at: number, value: number): void {
    const samples = this.#samples;
    // A fast sensor is thinned, so that the window always fits.
    if (at - (samples.at(-1)?.at ?? -Infinity) < this.#windowMs / MAX_SAMPLES) return;
    samples.push({ at, value });
    while (samples.length > FEWEST_SAMPLES && at - samples[1]!.at >= this.#windowMs) samples.shift();
  }

  /**
   * How fast it changes, in units a second. Nothing, until readings from after `since` span the window. Jitter averages
   * out within each slice of the window; a creep or a swing shows between slices, and a shake in the readings' spread.
   */
  rate(since = -Infinity): number | undefined {
    const samples = this.#samples;
    const spanMs = (samples.at(-1)?.at ?? 0) - (samples[0]?.at ?? 0);
    if (samples.length < FEWEST_SAMPLES || spanMs < this.#windowMs || samples[0]!.at < since) return undefined;
    const count = Math.min(SLICES, samples.length);
    const edge = (index: number): number => Math.round((index * samples.length) / count);
    const slices = Array.from({ length: count }, (_, index) => samples.slice(edge(index), edge(index + 1)));
    const across = (key: keyof Sample): number => spread(slices.map((slice) => mean(slice.map((each) => each[key]))));
    return 1000 * Math.max(across('value') / across('at'), spread(samples.map(({ value }) => value)) / spanMs / JITTER);
  }
}

/** Checks positions from user code. Empty or non-finite ones prove nothing. */
export function readPositions(raw: unknown): Positions {
  const entries = typeof raw === 'object' && raw !== null ? Object.entries(raw) : [];
  if (!entries.length) throw new TypeError('they are empty, and must be {name: number}');
  if (entries.length > MAX_NAMES) throw new RangeError(`there are more than ${MAX_NAMES}`);
  const [bad] = entries.find(([, value]) => !Number.isFinite(value)) ?? [];
  if (bad !== undefined) throw new TypeError(`${bad} is not a finite number`);
  return Object.fromEntries(entries);
}

export const rateLimitOf = (
  { limitOf }: Witness,
  name: string,
  { rates, rate_per_sec }: Config['robot']['still'],
): number => limitOf?.(name) ?? (Object.hasOwn(rates, name) ? rates[name]! : rate_per_sec);

/** Resolves once one part stands still, and rejects on an abort. Until then, `doubt` hears why it does not. */
export async function untilStill(
  witness: Witness,
  still: Config['robot']['still'],
  signal: AbortSignal,
  doubt: (why: string) => void,
): Promise<void> {
  const { label, positions } = witness;
  const tracks = new Map<string, Track>();
  let since = -Infinity;
  doubt(`the positions of ${label} have not been seen at rest for ${still.for_sec} s`);
  for (; ; await sleep(READ_EVERY_MS, signal)) {
    signal.throwIfAborted();
    const askedAt = performance.now();
    try {
      const reading = readPositions(await positions!());
      const lost = [...tracks.keys()].find((name) => !Object.hasOwn(reading, name));
      if (lost !== undefined) throw new TypeError(`${lost} has dropped out`);
      for (const [name, value] of Object.entries(reading)) {
        if (!tracks.has(name)) tracks.set(name, new Track(still.for_sec * 1000));
        tracks.get(name)!.add(askedAt, value);
      }
    } catch (error) {
      since = performance.now();
      if (!signal.aborted) doubt(`the positions of ${label} prove nothing: ${messageOf(error)}`);
      continue;
    }
    signal.throwIfAborted();
    const rates = [...tracks].map(([name, track]) => ({ name, rate: track.rate(since) }));
    const moving = rates.find(({ name, rate = 0 }) => rate > rateLimitOf(witness, name, still));
    if (moving) {
      const limit = rateLimitOf(witness, moving.name, still);
      doubt(
        `${moving.name} of ${label} still moves, at ${moving.rate!.toPrecision(2)} a second (\`still\` allows ${limit})`,
      );
    } else if (rates.every(({ rate }) => rate !== undefined)) return;
  }
}
