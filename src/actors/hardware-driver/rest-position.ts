/** Where one position came to rest, and whether it has left that place since. */
import { median, spread } from './statistics.ts';
import { steadySpeedOf, swings } from './stillness.ts';
import { type Track, UNKNOWN_PERIOD_MS } from './track.ts';

/** A joint may sag or settle by this much: 5 mm, or 0.3° in radians. */
const SETTLING = 0.005;
const SHORTEST_MS = 150;
/** The place is the median of at least this many readings and this long, since a few in a row may be wild. */
const FIRST = { readings: 5, ms: 240 };
const SWING = { ms: 1000, updates: 20 };

export class RestPosition {
  readonly #track: Track;
  readonly #rate: number;
  readonly #first: number[] = [];
  #value = NaN;
  #at = -Infinity;
  readonly #since: number;
  /** How widely it jittered when it was seen to stand still. Nothing, until it has been. */
  #spread?: number;

  /** `rate` is the drift, in units a second, that is no motion. */
  constructor(track: Track, rate: number) {
    this.#track = track;
    this.#rate = rate;
    this.#since = track.latest!.until;
  }

  get confirmed(): boolean {
    return this.#spread !== undefined;
  }

  /** It has been seen to stand still for this long. */
  confirm(windowMs: number): void {
    const { updates, latest } = this.#track;
    this.#spread = spread(updates.filter(({ until }) => until > latest!.until - windowMs).map(({ value }) => value));
  }

  /** How far it has gone, once that is more than its sensor's quirks can explain. */
  departure(): number | undefined {
    const { updates, latest, tick, noise, periodMs } = this.#track;
    if (this.#first.length < FIRST.readings || this.#at - this.#since < FIRST.ms) {
      if (latest!.until > this.#at) this.#first.push(latest!.value);
      [this.#value, this.#at] = [median(this.#first), latest!.until];
      return undefined;
    }
    const drift = (this.#rate * (latest!.until - this.#at)) / 1000;
    this.#value += Math.max(-drift, Math.min(drift, latest!.value - this.#value));
    this.#at = latest!.until;

    const band = Math.max(SETTLING, 3.5 * tick, 12 * noise, 5 * (this.#spread ?? 0));
    // A fast swing is never long on one side.
    const lately = updates.filter(({ at }) => at >= Math.max(this.#since, latest!.until - SWING.ms));
    const width = lately.length >= SWING.updates && swings(lately) ? spread(lately.map(({ value }) => value)) : 0;
    if (width > 2 * band) return width;
    const away = updates.slice(1 + updates.findLastIndex(({ value }) => Math.abs(value - this.#value) <= band));
    if (!away.length || latest!.until - away[0]!.at < SHORTEST_MS) return undefined;
    const stays =
      latest!.until - latest!.at >= (periodMs === undefined ? UNKNOWN_PERIOD_MS : 2 * periodMs + SHORTEST_MS);
    const oneSide = away.length >= 4 || steadySpeedOf(this.#track, 4) > 0;
    // Until it has stood still, its noise is not known, and only a long steady run is surely a movement.
    const goesOn = this.confirmed ? away.length >= 2 && oneSide : steadySpeedOf(this.#track, 10) > 0;
    return stays || goesOn ? latest!.value - this.#value : undefined;
  }
}
