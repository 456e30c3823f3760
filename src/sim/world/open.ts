import type { Config, Simulator } from '../../protocols/index.ts';
import { fixedSequence } from './fixed-sequence.ts';
import { createWorld, DEMO, plannerModel } from './index.ts';
import { isObject } from './layout.ts';
import type { SceneName } from './scenes.ts';
import { ACTIONS_PER_SEC, drawerState, type WorldState } from './state.ts';

const standingOf = (id: string, { objects, drawer_m }: WorldState): string | undefined =>
  isObject(id) ? objects[id]?.place : drawerState(drawer_m);

const HOLDING = 'has(scene.robot.holding) && scene.robot.holding != null';
const FREE_HAND: Config['controls']['rules'][string] = {
  says: 'Empty the gripper before you open or close a drawer.',
  on: {},
  states: { always: { forbid: ['open_drawer', 'close_drawer'].map((tool) => ({ tool, when: HOLDING })), on: {} } },
};

/** A configured rule of the same name takes its place. */
const withRule = ({ controls, ...config }: Config): Config =>
  ({ ...config, controls: { ...controls, rules: { free_hand: FREE_HAND, ...controls.rules } } }) as Config;

export const openWorld: Simulator['open'] = async (_, { seed = DEMO.seed, realTime, evaluate }) => {
  const home = await createWorld({ seed, realTime, evaluate });
  let start = home.truth();
  return {
    parts: home.parts,
    about: `the built-in MuJoCo home, seed ${seed}`,
    configure: (config) => withRule(home.configure(config)),
    planner: plannerModel,
    liveView: () => home.roomView(),
    close: () => home.close(),
    trial: {
      policy: "the built-in world's scripted motions",
      versions: {},
      async reset({ seed: next }, { instruction, scene }) {
        await home.reset(next!, scene as SceneName | undefined);
        start = home.truth();
        return instruction!;
      },
      alone: ({ goal = {} }, { repeat_grasps = 1 }) => ({
        ...home.parts,
        model: fixedSequence(goal, home.parts.sceneGraph!, repeat_grasps),
      }),
      async result({ goal = {}, unchanged = [] }) {
        if (home.error) throw home.error;
        const now = home.truth();
        const all = [...Object.keys(now.objects), 'drawer'].filter((id) => !Object.hasOwn(goal, id));
        const kept = (unchanged === 'all' ? all : unchanged).map((id) => [id, standingOf(id, start)] as const);
        const succeeded = [...Object.entries(goal), ...kept].every(([id, wanted]) => standingOf(id, now) === wanted);
        return { succeeded, steps: Math.round(now.time_sec * ACTIONS_PER_SEC) };
      },
    },
  };
};
