/** Keeps the robot's positions all through a drill, and says when and how far it moved. */
import type { RestMonitor } from '../../actors/hardware-driver/rest-monitor.ts';
import type { Positions } from '../../protocols/index.ts';

const MAX_READINGS = 20_000;
/** The shortest time over which a speed is taken. */
const PACE_MS = 200;
const STILL_MS = 300;

interface Reading {
  at: number;
  positions: Positions;
}

export interface Coasting {
  time_to_rest_sec: number;
  /** Of the position that went furthest, in its own unit. */
  distance_to_rest: number;
  position: string;
}

export class Gauge {
  readonly #monitor: RestMonitor;
  readonly #readings: Reading[] = [];
  /** By position: the speed under which it stands still, as far as its sensor can show. */
  readonly #axes = new Map<string, { limit: number }>();

  constructor(monitor: RestMonitor, signal: AbortSignal) {
    this.#monitor = monitor;
    signal.addEventListener(
      'abort',
      monitor.watch(() => this.#keep(), { simulated: true }),
    );
  }

  /** Why the latest reading failed, if it did. */
  get problem(): string | undefined {
    return this.#monitor.detectors.find(({ problem }) => problem)?.problem;
  }

  get moved(): boolean {
    return this.#monitor.detectors.some(({ moved }) => moved);
  }

  /** The longest that a sensor has been seen to go without a new value, in mid-motion. */
  get periodMs(): number {
    return Math.max(...this.#monitor.detectors.map(({ periodMs = 0 }) => periodMs));
  }

  /** The shortest time over which these sensors show a speed. */
  get paceMs(): number {
    return Math.max(PACE_MS, 3 * this.periodMs);
  }

  /** `still` needs readings from after `since`, for as long as a halt's proof does. */
  state(since = -Infinity): 'moving' | 'still' | 'unknown' {
    if (this.#monitor.pace > 0) return 'moving';
    const now = performance.now();
    const from = Math.max(since, this.#readings[0]?.at ?? now);
    return this.#monitor.detectors.every((detector) => 'proof' in detector.rest(from, STILL_MS, now))
      ? 'still'
      : 'unknown';
  }

  /** The mean speed between two moments, in multiples of what counts as still. */
  pace(from: number, to: number): number {
    const [first, last] = [this.#at(from), this.#at(to)];
    if (first === last) return 0;
    const paces = [...this.#axes].map(
      ([name, { limit }]) => Math.abs(last.positions[name]! - first.positions[name]!) / limit,
    );
    return (1000 * Math.max(...paces)) / (last.at - first.at);
  }

  /** For a robot that is still now. It came to rest with the last reading from which it went on by more than its jitter, or the creep that counts as still. */
  coasting(since: number): Coasting {
    const end = this.#readings.at(-1)!;
    const quiet = this.#readings.filter(({ at }) => at >= end.at - STILL_MS / 2);
    const axes = [...this.#axes].map(([name, { limit }]) => {
      const off = ({ positions }: Reading): number => Math.abs(positions[name]! - end.positions[name]!);
      const band = Math.max(2 * Math.max(...quiet.map(off)), (limit * STILL_MS) / 2000);
      const moved = this.#readings.findLastIndex(
        ({ at, positions }) =>
          at < since || Math.abs(positions[name]! - this.#at(at + STILL_MS / 2).positions[name]!) > band,
      );
      return { name, restAt: this.#readings[moved + 1]!.at, distance: off(this.#at(since)) };
    });
    const furthest = axes.reduce((a, b) => (b.distance > a.distance ? b : a));
    const ms = Math.max(since, ...axes.map(({ restAt }) => restAt)) - since;
    return {
      time_to_rest_sec: Math.round(ms) / 1000,
      distance_to_rest: Number(furthest.distance.toPrecision(3)),
      position: furthest.name,
    };
  }

  #at(time: number): Reading {
    return this.#readings.findLast(({ at }) => at <= time) ?? this.#readings[0]!;
  }

  #keep(): void {
    const { detectors } = this.#monitor;
    const positions: Positions = {};
    for (const detector of detectors)
      for (const [own, { latest, noise }] of detector.tracks) {
        if (!latest) continue;
        const name = detectors.length > 1 ? `${own} of ${detector.witness.label}` : own;
        if (this.#readings.length && !this.#axes.has(name)) continue;
        this.#axes.set(name, { limit: Math.max(detector.rateOf(own), (1000 * 4 * noise) / this.paceMs) });
        positions[name] = latest.value;
      }
    if (detectors.some(({ tracks }) => !tracks.size) || !this.#axes.size) return;
    if (this.#readings.push({ at: performance.now(), positions }) > MAX_READINGS) this.#readings.shift();
  }
}
