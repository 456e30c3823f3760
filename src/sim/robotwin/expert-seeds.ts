/** The scenes of RoboTwin's own evaluation: those, from seed 100000 on, that the task's scripted expert solves. */
import { ConfigError } from '../../protocols/index.ts';

const FIRST_SEED = 100_000;
const MAX_FAILURES_IN_A_ROW = 100;
const MAX_SCENES = 10_000;

export interface ExpertRun {
  solved: boolean;
  /** A traceback. */
  raised?: string;
}

export class ExpertSeeds {
  readonly #run: (seed: number) => Promise<ExpertRun>;
  readonly #solved: number[] = [];
  #next = FIRST_SEED;

  constructor(run: (seed: number) => Promise<ExpertRun>) {
    this.#run = run;
  }

  /** The seed of a scene, counted from 0. The expert's last run was on it, since some tasks need what that run sets. */
  async prepare(scene: number): Promise<number> {
    if (scene >= MAX_SCENES)
      throw new ConfigError(
        `With the expert check, seeds count the solved scenes from 0, and 0 is the first from ${FIRST_SEED} on. Use 0, not ${scene}.`,
      );
    const known = this.#solved[scene];
    if (known !== undefined) {
      // Its planner may fail this time. The scene stays, so that all variants of a study get the same one.
      const { raised } = await this.#run(known);
      if (raised) throw new Error(`RoboTwin's expert solved seed ${known} before, but now it raised:\n${raised}`);
      return known;
    }
    for (let failures = 0; this.#solved.length <= scene; this.#next++) {
      const { solved, raised } = await this.#run(this.#next);
      if (solved) this.#solved.push(this.#next);
      failures = solved ? 0 : failures + 1;
      if (failures === MAX_FAILURES_IN_A_ROW)
        throw new ConfigError(
          `RoboTwin's expert failed ${failures} seeds in a row, up to ${this.#next}. Check your set-up.${raised ? `\n${raised}` : ''}`,
        );
    }
    return this.#solved[scene]!;
  }
}
