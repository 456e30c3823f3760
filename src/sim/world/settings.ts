/** What the built-in world adds to a configuration. */
import { fileURLToPath } from 'node:url';
import type { Config } from '../../protocols/index.ts';

const HOLDING = 'has(scene.robot.holding) && scene.robot.holding != null';
const FREE_HAND: Config['controls']['rules'][string] = {
  says: 'Empty the gripper before you open or close a drawer.',
  on: {},
  states: { always: { forbid: ['open_drawer', 'close_drawer'].map((tool) => ({ tool, when: HOLDING })), on: {} } },
};

/** A configured rule of the same name takes its place. */
export const withRule = ({ controls, ...config }: Config): Config =>
  ({ ...config, controls: { ...controls, rules: { free_hand: FREE_HAND, ...controls.rules } } }) as Config;

const asset = (path: string): string => fileURLToPath(new URL(`../../../assets/world/${path}`, import.meta.url));

export const withSkills = (config: Config): Config => ({
  ...config,
  skills: { dir: config.skills.dir ?? asset('skills') },
  embodiment_profile_file: config.embodiment_profile_file || asset('embodiment-profile.md'),
});
