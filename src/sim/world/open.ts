import type { Simulator } from '../../protocols/index.ts';
import { fixedSequence } from './fixed-sequence.ts';
import { createWorld, DEMO, plannerModel } from './index.ts';
import { isObject } from './layout.ts';
import { ACTIONS_PER_SEC, drawerState } from './state.ts';

export const openWorld: Simulator['open'] = async (_, { seed = DEMO.seed, realTime, evaluate }) => {
  const home = await createWorld({ seed, realTime, evaluate });
  return {
    parts: home.parts,
    about: `the built-in MuJoCo home, seed ${seed}`,
    configure: (config) => home.configure(config),
    planner: plannerModel,
    liveView: () => home.roomView(),
    close: () => home.close(),
    trial: {
      policy: "the built-in world's scripted motions",
      versions: {},
      reset: (start, { instruction }) => home.reset(start.seed!).then(() => instruction!),
      alone: ({ goal }, { repeat_grasps = 1 }) => ({
        ...home.parts,
        model: fixedSequence(goal!, home.parts.sceneGraph!, repeat_grasps),
      }),
      async result({ goal }) {
        if (home.error) throw home.error;
        const { objects, drawer_m, time_sec } = home.truth();
        const succeeded = Object.entries(goal!).every(
          ([id, wanted]) => (isObject(id) ? objects[id].place : drawerState(drawer_m)) === wanted,
        );
        return { succeeded, steps: Math.round(time_sec * ACTIONS_PER_SEC) };
      },
    },
  };
};
