import type { Simulated } from '../protocols/index.ts';
import { openSimulator } from '../runtime/parts/openers.ts';
import type { Task, Variant } from './suite.ts';

/** Keeps simulators open between episodes, because one takes longer to load than to reset. */
export class Simulators {
  #task: string | undefined;
  readonly #open = new Map<string, Simulated>();

  async get(task: Task, { config, evaluator, policy_alone }: Variant): Promise<Simulated> {
    const { suite, task_id = 0 } = task;
    const benchmarkTask = JSON.stringify([suite, task_id]);
    if (benchmarkTask !== this.#task) await this.close();
    this.#task = benchmarkTask;
    // A benchmark's policy alone runs outside its Tools, so it can share the evaluated variants' simulator.
    const evaluate = evaluator !== 'none' || (policy_alone && config.simulation !== undefined);
    const simulation = config.simulation && { ...config.simulation, task_id, ...(suite && { suite }) };
    const key = JSON.stringify([simulation, evaluate, config.paths]);
    if (!this.#open.has(key)) this.#open.set(key, await openSimulator({ ...config, simulation }, { evaluate }));
    return this.#open.get(key)!;
  }

  async close(): Promise<void> {
    const open = [...this.#open.values()];
    this.#open.clear();
    await Promise.allSettled(open.map((simulated) => simulated.close()));
  }
}
