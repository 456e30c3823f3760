import { setTimeout as sleep } from 'node:timers/promises';

const STEP_MS = 20;
const STEPS = 100;
const WATCHDOG_MS = 750;

/** A pretend arm. Replace the body of each method with a call to your own. */
export class Arm {
  readonly #table = new Set(['red_cup', 'blue_block']);
  #held: string | null = null;
  #shoulder = 0;
  #fedAt = 0;

  /** Resolves when the motion is over. Once `signal` is aborted, it must send no further command. */
  async pick(target: string, signal: AbortSignal): Promise<void> {
    this.heartbeat();
    for (let step = 0; step < STEPS; step++) {
      await sleep(STEP_MS, undefined, { signal });
      // This stands in for the controller's watchdog. A real one cannot run here: this loop freezes and dies with Thea.
      if (performance.now() - this.#fedAt > WATCHDOG_MS) throw new Error('the watchdog stopped the arm');
      this.#shoulder += 0.005;
    }
    if (this.#held === null && this.#table.delete(target)) this.#held = target;
  }

  /** Tells the controller to stop, and throws if it could not. It is called at any time. */
  async halt(): Promise<void> {
    await sleep(20);
  }

  /** What the encoders read now. A halt is confirmed when these have stopped changing. */
  async positions(): Promise<Record<string, number>> {
    return { shoulder: this.#shoulder };
  }

  /** Feeds the controller's own watchdog, which stops the arm when these calls cease. */
  heartbeat(): void {
    this.#fedAt = performance.now();
  }

  /** What the camera sees on the table. */
  async objects(): Promise<string[]> {
    return [...this.#table];
  }

  /** What the sensors say is in the gripper, not what it was told to take. */
  async holding(): Promise<string | null> {
    return this.#held;
  }
}
