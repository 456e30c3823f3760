import type { Awaitable } from '../protocols/index.ts';

/** One command to the simulated robot, in the simulator's own control mode. */
export type Action = readonly number[] | Float32Array | Float64Array;

export interface Transition {
  /** The simulator's own word that the whole task is achieved. */
  task_success: boolean;
  /** The episode is over, by success or by its step limit, and takes no more actions. */
  done: boolean;
}

/** A simulator, as the runtime sees it. `Raw` is its own kind of observation. A method that throws has crashed. */
export interface SimulationEpisode<Raw = unknown> {
  /** The number of values in one action. */
  readonly actionSize: number;
  /** The benchmark's own words for the task, where it has any. */
  readonly instruction?: string;
  reset(options: { seed?: number }): Awaitable<unknown>;
  observe(): Awaitable<Raw>;
  step(action: Action): Awaitable<Transition>;
  /**
   * Used in place of `step` where there is one, to save a round trip for each action. It stops early when the
   * signal aborts or the episode ends, and says how many actions ran.
   */
  stepChunk?(actions: readonly Action[], options: { signal: AbortSignal }): Awaitable<Transition & { steps: number }>;
  close(): Awaitable<unknown>;
}
