import { afterAll, beforeAll } from 'vitest';
import { createWorld, plannerModel, type World, type WorldOptions } from '../../src/sim/index.ts';
import { rig, runTask } from '../support/rig.ts';

/** One world for a whole file or `describe`. The function that it returns starts a session on a fresh seed. */
export function sharedWorld(options?: WorldOptions) {
  let world: World;
  beforeAll(async () => void (world = await createWorld(options)));
  afterAll(() => world.close());
  return async (seed: number, parts: any = {}, config: any = {}, scene?: WorldOptions['scene']) => {
    await world.reset(seed, scene);
    const harness = await rig({ ...world.parts, model: plannerModel(), ...parts }, world.configure(config));
    const run = async (text: string, how: any = {}) => {
      const task = await runTask(harness, { text, ...how });
      const verdicts = task.of('verdict').map(({ name, status }) => `${name} ${status}`);
      return { ...task, verdicts, report: task.done.final_text as string };
    };
    return { world, harness, run, placeOf: (id: string) => (world.truth().objects as any)[id].place };
  };
}
