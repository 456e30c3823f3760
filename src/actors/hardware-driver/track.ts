/** The readings of one position, and what they have shown of its sensor: its period, its tick and its noise. */
import { median, type Sample, signChanges, steps } from './statistics.ts';

/** One value of the sensor, from the first reading that gave it until the last. */
export interface Update extends Sample {
  until: number;
}

export const READ_EVERY_MS = 20;
/** Until a sensor has shown its period, it may be as slow as 1 Hz. */
export const UNKNOWN_PERIOD_MS = 1250;
const LONGEST_PERIOD_MS = 3000;
const MAX_UPDATES = 400;
const MAX_HOLDS = 256;
const JITTER_VALUES = 16;
const LONGEST_SPIKE_MS = 100;
/** A 12-bit tick is 0.088°, and a 10-bit one 0.35°. */
const [FINE_TICK, COARSE_TICK] = [0.1, 0.36];
/** Where an angle wraps: in radians, in degrees, and in the counts of a 12-bit encoder. */
const SEAMS = [2 * Math.PI, 360, 4096].flatMap((turn) => [turn, turn / 2].map((top) => ({ turn, top })));

function keep<T>(list: T[], item: T, most: number): void {
  if (list.push(item) > most) list.shift();
}

export class Track {
  /** Oldest first, without single wild readings. */
  readonly updates: Update[] = [];
  /** When the sensor last gave another value, however briefly. */
  changedAt = -Infinity;
  /** The reading before that one. */
  unchangedAt = -Infinity;
  /** Since the latest motion began. */
  topSpeed = 0;
  /** How long values lasted while it was seen to move steadily. */
  readonly #holds: number[] = [];
  /** With no motion open: its latest values, and the steps by which it turned back. */
  readonly #restValues: number[] = [];
  readonly #reversals: number[] = [];
  #motionAt?: number;
  #range = { low: Infinity, high: -Infinity };
  #widestTravel = 0;
  #smallestStep = Infinity;
  #raw?: number;
  /** How it came to its last value before the readings were forgotten. */
  #arrival?: { value: number; speed: number };
  #turns = 0;

  get latest(): Update | undefined {
    return this.updates.at(-1);
  }

  /** How far it has ranged since the latest motion began. */
  get travel(): number {
    const { value = this.#range.low } = this.latest ?? {};
    return Math.max(0, Math.max(this.#range.high, value) - Math.min(this.#range.low, value) || 0);
  }

  /** The longest that the sensor goes without a new value while the position changes. Nothing, until it has shown. */
  get periodMs(): number | undefined {
    return this.#holds.length ? Math.max(...this.#holds) + READ_EVERY_MS : undefined;
  }

  /** The least step that the sensor takes, or 0 while the least that it has taken may have been a real move. */
  get tick(): number {
    const step = this.#smallestStep;
    const counts = step === 1 && Number.isInteger(this.#raw) && Math.abs(this.#raw!) >= 10;
    return step <= FINE_TICK || counts || step <= this.#widestTravel / 100 ? step : 0;
  }

  /** The usual step of its jitter at rest, or 0. Two or three far values are wild readings, and no noise. */
  get noise(): number {
    const usual = this.#reversals.length < 2 ? 0 : median(this.#reversals);
    return usual <= COARSE_TICK || usual === 1 || this.jitter >= 4 ? usual : 0;
  }

  /** How many different values it has lately jittered among at rest. A movement, which does not turn back, gives 0. */
  get jitter(): number {
    const values = this.#restValues;
    const turns = signChanges(steps(values));
    return turns && turns >= (values.length - 2) / 4 ? new Set(values).size : 0;
  }

  add(at: number, raw: number): void {
    const { latest } = this;
    if (latest && at <= latest.until) return;
    const value = this.#unwrapped(raw);
    if (latest?.value === value) return void (latest.until = at);
    if (latest) {
      [this.unchangedAt, this.changedAt] = [latest.until, at];
      this.#smallestStep = Math.min(this.#smallestStep, Math.abs(value - latest.value));
    }
    if (this.#motionAt === undefined) keep(this.#restValues, value, JITTER_VALUES);
    if (this.#wasSpike(at, value)) this.updates.pop();
    if (this.latest?.value === value) return void (this.latest.until = at);
    keep(this.updates, { at, until: at, value }, MAX_UPDATES);
    this.#learn();
  }

  /** After a time in which nobody read it. What it has shown of its sensor is kept. */
  forgetReadings(): void {
    if (this.latest) this.#arrival = { value: this.latest.value, speed: this.lastSpeed };
    this.updates.length = 0;
  }

  beginMotion(at: number): void {
    if (this.#motionAt !== undefined) return;
    // Jitter that had ceased already says nothing of how it will rest after this motion.
    if (this.jitter >= 4 && at - this.changedAt > UNKNOWN_PERIOD_MS) this.forgetJitter();
    this.#motionAt = at;
    this.topSpeed = 0;
    this.#range = { low: this.latest?.value ?? Infinity, high: this.latest?.value ?? -Infinity };
  }

  endMotion(): void {
    this.#motionAt = undefined;
  }

  forgetJitter(): void {
    this.#restValues.length = 0;
  }

  /** The updates that a time span covers, from the one that stood at its start. None, if it reaches too far back. */
  since(from: number): Update[] {
    const first = this.updates.findLastIndex(({ at }) => at <= from);
    return first < 0 ? [] : this.updates.slice(first);
  }

  /** Over the last three updates, or the last 0.1 s if that is more. */
  get lastSpeed(): number {
    const last = this.latest!;
    const index = this.updates.findLastIndex(({ at }) => at <= last.at - 100);
    const first = this.updates[Math.max(0, Math.min(index, this.updates.length - 3))]!;
    if (first === last) return this.#arrival?.value === last.value ? this.#arrival.speed : 0;
    return (1000 * Math.abs(last.value - first.value)) / (last.at - first.at);
  }

  /** Of its last five steps, or those of the last 0.3 s, of which a wild reading spoils only two. */
  get #usualSpeed(): number {
    const run = this.updates.filter(({ at }, index, all) => index >= all.length - 6 || at >= all.at(-1)!.at - 300);
    const gaps = steps(run.map(({ at }) => at));
    return median(steps(run.map(({ value }) => value)).map((step, index) => (1000 * Math.abs(step)) / gaps[index]!));
  }

  #learn(): void {
    const run = this.updates.slice(-4);
    const moves = steps(run.map(({ value }) => value));
    const [before = 0, last = 0] = moves.slice(-2);
    if (this.#motionAt === undefined && before * last < 0)
      keep(this.#reversals, Math.min(Math.abs(before), Math.abs(last)), JITTER_VALUES);
    if (moves.length === 3 && !signChanges(moves)) {
      const [gapBefore, gap] = steps(run.map(({ at }) => at)).slice(-2) as [number, number];
      // After a real pause it goes on from where it was. After a late update it has gone on meanwhile.
      const steady = Math.abs(last) / gap >= Math.abs(before) / gapBefore / 2;
      const longest = run[1]!.at >= (this.#motionAt ?? Infinity) ? LONGEST_PERIOD_MS : UNKNOWN_PERIOD_MS;
      if (steady && Math.max(gap, gapBefore) <= longest) keep(this.#holds, run[2]!.until - run[2]!.at, MAX_HOLDS);
    }
    this.topSpeed = Math.max(this.topSpeed, Math.min(this.lastSpeed, 1.2 * this.#usualSpeed));
    // The value before the latest has had its chance to prove wild.
    const { value } = this.updates.at(-2) ?? this.latest!;
    this.#range = { low: Math.min(this.#range.low, value), high: Math.max(this.#range.high, value) };
    this.#widestTravel = Math.max(this.#widestTravel, this.#range.high - this.#range.low);
  }

  /** The latest value lay far off, for one update, and the sensor is back where it was. */
  #wasSpike(at: number, value: number): boolean {
    const [before, spike] = this.updates.slice(-2);
    if (!before || !spike || at - spike.at > Math.max(LONGEST_SPIKE_MS, 1.5 * (this.periodMs ?? 0))) return false;
    const usual = Math.max(Math.abs(value - before.value), this.noise, this.tick);
    return Math.abs(spike.value - before.value) > 20 * usual;
  }

  /** Counted on past a seam, so that jitter across it is no leap. */
  #unwrapped(raw: number): number {
    const before = this.#raw ?? raw;
    const [low, high] = [Math.min(before, raw), Math.max(before, raw)];
    const seam = SEAMS.find(({ turn, top }) => Math.abs(high - top) + Math.abs(low - top + turn) < turn / 200);
    if (seam) this.#turns += raw < before ? seam.turn : -seam.turn;
    this.#raw = raw;
    return raw + this.#turns;
  }
}
