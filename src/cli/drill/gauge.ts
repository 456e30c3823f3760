/** Reads the robot's positions all through a drill, and says when and how far it moved. */
import { rateLimitOf, readPositions, Track } from '../../actors/driver/stillness.ts';
import { sleep, within } from '../../actors/timing.ts';
import { type Config, messageOf, type Positions, type Witness } from '../../protocols/index.ts';

const READ_EVERY_MS = 15;
const READ_TIMEOUT_MS = 1000;
const MAX_READINGS = 20_000;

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
  /** Why the latest reading failed, if it did. */
  problem?: string = 'they have not been read yet';
  readonly windowMs: number;
  readonly #readings: Reading[] = [];
  readonly #axes = new Map<string, { track: Track; limit: number }>();

  constructor(witnesses: Witness[], { robot }: Config, signal: AbortSignal) {
    this.windowMs = 1000 * Math.max(robot.still.for_sec, robot.ros?.still.for_sec ?? 0);
    void (async () => {
      for (; !signal.aborted; await sleep(READ_EVERY_MS, signal))
        this.problem = await within(READ_TIMEOUT_MS, signal, () => this.#read(witnesses, robot.still)).then(
          () => undefined,
          messageOf,
        );
    })();
  }

  /** `unknown` until fresh readings from after `since` span a window. */
  state(since = -Infinity): 'moving' | 'still' | 'unknown' {
    const excess = Array.from(this.#axes.values(), ({ track, limit }) => (track.rate(since) ?? NaN) / limit);
    if (this.problem) return 'unknown';
    return excess.some((each) => each > 1) ? 'moving' : excess.some(Number.isNaN) ? 'unknown' : 'still';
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
    const quiet = this.#readings.filter(({ at }) => at >= end.at - this.windowMs / 2);
    const axes = [...this.#axes].map(([name, { limit }]) => {
      const off = ({ positions }: Reading): number => Math.abs(positions[name]! - end.positions[name]!);
      const band = Math.max(2 * Math.max(...quiet.map(off)), (limit * this.windowMs) / 2000);
      const moved = this.#readings.findLastIndex(
        ({ at, positions }) =>
          at < since || Math.abs(positions[name]! - this.#at(at + this.windowMs / 2).positions[name]!) > band,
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

  async #read(witnesses: Witness[], still: Config['robot']['still']): Promise<void> {
    const at = performance.now();
    const parts = await Promise.all(witnesses.map(async ({ positions }) => readPositions(await positions!())));
    const positions: Positions = {};
    for (const [index, witness] of witnesses.entries())
      for (const [own, value] of Object.entries(parts[index]!)) {
        const name = witnesses.length > 1 ? `${own} of ${witness.label}` : own;
        if (!this.#readings.length)
          this.#axes.set(name, { track: new Track(this.windowMs), limit: rateLimitOf(witness, own, still) });
        positions[name] = value;
      }
    const lost = [...this.#axes.keys()].find((name) => !Object.hasOwn(positions, name));
    if (lost !== undefined) throw new Error(`${lost} has dropped out`);
    for (const [name, { track }] of this.#axes) track.add(at, positions[name]!);
    if (this.#readings.push({ at, positions }) > MAX_READINGS) this.#readings.shift();
  }
}
