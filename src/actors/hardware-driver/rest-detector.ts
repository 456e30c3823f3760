/** What the positions of one part of a robot show: whether it rests, what that proves, and whether it has moved since. */
import type { Config, Positions, Proof, Witness } from '../../protocols/index.ts';
import { RestPosition } from './rest-position.ts';
import { trend } from './statistics.ts';
import { type Stillness, steadySpeedOf, stillnessOf } from './stillness.ts';
import { READ_EVERY_MS, Track, UNKNOWN_PERIOD_MS } from './track.ts';

const MAX_NAMES = 1000;
const PERIODS = 3;
/** Readings have ceased when the last is older than this. */
const STALE_MS = 2500;
/** With this many values at rest, a sensor that keeps one is doubtful, or surely dead. */
const JITTER = { doubtful: 4, dead: 12 };
const CLOCK = /^(.*[_. ])?(t|time|stamp|timestamp|seq)(_?(s|sec|ms|us|ns))?$/i;

/** A halt, as far as it bears on what the positions prove. */
export interface Halt {
  /** A motion of this process was open. */
  cutMotion: boolean;
}

/** With `hopeless`, a longer wait will not help. */
export type Rest = { proof: Proof; scattered?: true } | { doubt: string; hopeless?: boolean };

/** Checks positions from user code. A name with no finite number is kept, as NaN, and a clock among them is left out. */
export function readPositions(raw: unknown): Positions {
  const entries = typeof raw === 'object' && raw !== null ? Object.entries(raw) : [];
  if (entries.length > MAX_NAMES) throw new RangeError(`there are more than ${MAX_NAMES}`);
  const named = entries.filter(([name]) => !CLOCK.test(name) || entries.length === 1);
  if (!named.length) throw new TypeError('they are empty, and must be {name: number}');
  if (!named.some(([, value]) => Number.isFinite(value))) throw new TypeError(`${named[0]![0]} is not a finite number`);
  return Object.fromEntries(named.map(([name, value]) => [name, Number.isFinite(value) ? (value as number) : NaN]));
}

export class RestDetector {
  readonly witness: Witness;
  readonly tracks = new Map<string, Track>();
  /** Why the latest reading failed, if it did. */
  problem?: string;
  readonly #still: Config['robot']['still'];
  readonly #restPositions = new Map<string, RestPosition>();
  /** When the latest motion began. */
  #motionAt?: number;
  #open = false;
  /** That motion was not another part's alone, so positions that have not changed are suspect. */
  #commanded = false;
  /** Of that motion: when its Tool last returned, and when it was first halted. Either explains a sudden stop. */
  #returnedAt = -Infinity;
  #haltedAt = Infinity;

  constructor(witness: Witness, still: Config['robot']['still']) {
    this.witness = witness;
    this.#still = still;
  }

  /** That of its slowest position. One that has not moved yet is taken to be no slower. */
  get periodMs(): number | undefined {
    if (this.witness.simulated) return 0;
    const known = Array.from(this.tracks.values(), ({ periodMs }) => periodMs).filter((each) => each !== undefined);
    return known.length ? Math.max(...known) : undefined;
  }

  /** Whether any position has gone further than its jitter, since the latest motion began. */
  get moved(): boolean {
    return [...this.tracks.values()].some(({ travel, noise }) => travel > 2.5 * noise);
  }

  /** The speed of its fastest position that goes steadily one way, as a share of the top speed in this motion. */
  get pace(): number {
    const tracks = [...this.tracks].map(([name, track]) => ({ track, speed: steadySpeedOf(track), name }));
    const top = Math.max(...tracks.map(({ track }) => track.topSpeed));
    return Math.max(0, ...tracks.map(({ name, speed }) => (speed > this.rateOf(name) ? speed / top : 0)));
  }

  rateOf(name: string): number {
    const { rates, rate_per_sec } = this.#still;
    return Object.hasOwn(rates, name) ? rates[name]! : (this.witness.rateOf?.(name) ?? rate_per_sec);
  }

  add(at: number, positions: Positions): void {
    this.problem = undefined;
    for (const [name, value] of Object.entries(positions)) {
      let track = this.tracks.get(name);
      if (!track && this.tracks.size >= MAX_NAMES) continue;
      if (!track) this.tracks.set(name, (track = new Track()));
      if (this.#open) track.beginMotion(this.#motionAt!);
      if (!Number.isNaN(value)) track.add(this.witness.measuredAt?.(name) ?? at, value);
    }
  }

  /** After a time in which nobody read it, and others may have moved it. */
  forgetReadings(): void {
    for (const track of this.tracks.values()) track.forgetReadings();
    this.#restPositions.clear();
  }

  /** An operator has looked at the robot, so a sensor that has changed its ways is taken as it now is. */
  forgetJitter(): void {
    for (const track of this.tracks.values()) track.forgetJitter();
  }

  beginMotion(at: number, commanded = true): void {
    this.#commanded = commanded || (this.#open && this.#commanded);
    if (!this.#open) this.#motionAt = at;
    this.#open = true;
    [this.#returnedAt, this.#haltedAt] = [-Infinity, Infinity];
    for (const track of this.tracks.values()) track.beginMotion(at);
    this.#restPositions.clear();
  }

  noteReturn(at: number): void {
    this.#returnedAt = at;
  }

  noteHalt(at: number): void {
    this.#haltedAt = Math.min(this.#haltedAt, at);
  }

  /** From here on, it is expected to stay where it is. */
  endMotion(): void {
    this.#open = false;
    for (const track of this.tracks.values()) track.endMotion();
    this.#restPositions.clear();
  }

  /** Whether it has stood still since a moment, for `leastMs` or as long as its sensors need. */
  rest(since: number, leastMs: number, now: number, halt?: Halt): Rest {
    const { label } = this.witness;
    const windowMs = this.#windowMs(leastMs);
    // One that was silent before the motion began is not being read at all, and has not dropped out.
    const silentFrom = (this.#open ? this.#motionAt! : since) - STALE_MS;
    const heard = [...this.tracks].filter(([, { latest }]) => latest && latest.until > silentFrom);
    const unread = this.problem ? `prove nothing: ${this.problem}` : 'have not been read yet';
    if (!heard.length) return { doubt: `the positions of ${label} ${unread}`, hopeless: now - since > STALE_MS };

    const states = new Set<Stillness>();
    let waiting: Rest | undefined;
    for (const [name, track] of heard) {
      const { until, at } = track.latest!;
      const state = this.#stillness(name, since, windowMs);
      states.add(state);
      if (now - until > STALE_MS || (until < since && state === 'unknown')) {
        const doubt = `the positions of ${label} prove nothing: ${this.problem ?? `${name} has dropped out`}`;
        if (now - until > STALE_MS) return { doubt, hopeless: true };
        waiting ??= { doubt };
      } else if (state === 'moving') waiting = { doubt: `${name} of ${label} still moves${speedInWords(track)}` };
      else if (state === 'unknown')
        waiting ??= { doubt: `${name} of ${label} has not been seen at rest for long enough` };
      else if (state === 'constant' && hasFrozen(track, JITTER.dead)) {
        const doubt = `${name} of ${label} jittered at rest, and now keeps one value, so its sensor seems dead`;
        if (until - at > 2 * Math.max(windowMs, UNKNOWN_PERIOD_MS)) return { doubt, hopeless: true };
        waiting ??= { doubt };
      }
    }
    if (waiting) return waiting;
    if (!halt || this.witness.simulated) return { proof: 'sensors' };
    if (states.has('scattered')) return { proof: 'none', scattered: true };
    const tracks = heard.map(([, track]) => track);
    const weaker = this.#doubtOfLife(tracks, states.has('jittering'), halt);
    if (!weaker) return { proof: heard.length < this.tracks.size ? 'driver' : 'sensors' };
    // One more flicker would show that it lives.
    const flickered = tracks.some(({ jitter }) => jitter > 0);
    return flickered && now - since < windowMs + UNKNOWN_PERIOD_MS
      ? { doubt: `the positions of ${label} show no sign of life` }
      : { proof: weaker };
  }

  /** With no motion open: which position has left its place, and by how much. */
  departure(leastMs: number): { name: string; distance: number } | undefined {
    if (this.#open) return undefined;
    for (const [name, track] of this.tracks) {
      if (!track.latest) continue;
      let place = this.#restPositions.get(name);
      if (!place) this.#restPositions.set(name, (place = new RestPosition(track, this.rateOf(name))));
      if (!place.confirmed) {
        const windowMs = this.#windowMs(leastMs);
        if (['constant', 'jittering'].includes(this.#stillness(name, -Infinity, windowMs))) place.confirm(windowMs);
      }
      const distance = place.departure();
      if (distance !== undefined) return { name, distance };
    }
    return undefined;
  }

  #windowMs(leastMs: number): number {
    const { periodMs } = this;
    return Math.max(
      this.#still.for_sec * 1000,
      this.witness.leastMs ?? 0,
      leastMs,
      periodMs === undefined ? UNKNOWN_PERIOD_MS : PERIODS * periodMs,
    );
  }

  #stillness(name: string, since: number, windowMs: number): Stillness {
    const travel = Math.max(...Array.from(this.tracks.values(), (track) => track.travel));
    return stillnessOf(this.tracks.get(name)!, { since, windowMs, rate: this.rateOf(name), travel });
  }

  /** The proof that is left, if a dead sensor would have given these readings too, and something suggests one. */
  #doubtOfLife(tracks: Track[], jitters: boolean, { cutMotion }: Halt): Proof | undefined {
    // A halt of a robot with positions need not wait for rest, so its word is little help in mid-motion.
    const unproven = cutMotion ? 'none' : 'driver';
    const silentMs = (track: Track): number => track.latest!.until - track.changedAt;
    if (tracks.some((each) => hasFrozen(each, JITTER.doubtful) && silentMs(each) >= this.#windowMs(0))) return unproven;
    if (jitters || this.#motionAt === undefined) return undefined;
    if (!this.moved) return this.#commanded ? unproven : undefined;
    // A sensor that has shown the robot slowing down has lived until it was nearly at rest.
    const last = tracks.reduce((a, b) => (b.changedAt > a.changedAt ? b : a));
    if (last.lastSpeed < last.topSpeed / 2 || last.travel <= 2.5 * last.noise) return undefined;
    if (tracks.some(({ jitter }) => jitter > 0)) return unproven;
    const lagMs = 1.2 * (this.periodMs ?? 0) + 4 * READ_EVERY_MS;
    // A reading that came late dates the change late: it may have been just after the reading before.
    const earliest = Math.min(last.unchangedAt + READ_EVERY_MS, last.changedAt);
    return this.#returnedAt >= earliest - lagMs || this.#haltedAt <= last.changedAt + lagMs ? undefined : 'driver';
  }
}

/** Jitter that fades out, as a simulator's does, has not frozen. */
function hasFrozen({ jitter, noise, updates }: Track, values: number): boolean {
  const [first, ...last] = updates.slice(-4).map(({ value }) => value);
  return (
    jitter >= values && noise > 1e-6 && (!last.length || last.some((each) => Math.abs(each - first!) > noise / 20))
  );
}

function speedInWords(track: Track): string {
  if (!steadySpeedOf(track)) return '';
  const lately = track.updates.filter(({ at }) => at >= track.latest!.at - 500);
  const { slope } = trend(lately.length < 3 ? track.updates.slice(-3) : lately);
  return `, at about ${Math.abs(slope).toPrecision(2)} a second`;
}
