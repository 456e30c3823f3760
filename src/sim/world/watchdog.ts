import { unrefInterval } from '../../actors/timing.ts';

const MISSED_BEATS = 3;

/** What a robot's controller does with heartbeats. It counts ticks, so a stall of this thread is not taken for silence. */
export class Watchdog {
  periodMs: number;
  readonly #bite: () => void;
  #missed = 0;
  #stopTicking?: () => void;

  constructor(periodMs: number, bite: () => void) {
    this.periodMs = periodMs;
    this.#bite = bite;
  }

  feed(): void {
    this.#missed = 0;
    this.#stopTicking ??= unrefInterval(() => {
      if (++this.#missed <= MISSED_BEATS) return;
      this.rest();
      this.#bite();
    }, this.periodMs);
  }

  rest(): void {
    this.#stopTicking?.();
    this.#stopTicking = undefined;
  }
}
