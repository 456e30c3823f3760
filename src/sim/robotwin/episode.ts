import { callableName } from '../../config/simulation-config.ts';
import { ConfigError, type Observation } from '../../protocols/index.ts';
import type { BridgeOptions } from '../bridge/bridge.ts';
import { checkWhole, HostedEpisode, type ResetOptions, type TaskFacts } from '../bridge/hosted-episode.ts';
import { numbersOf } from '../bridge/nd-array.ts';
import { isRgb, openRgb, toVisual } from '../bridge/rgb.ts';
import type { Action } from '../episode.ts';
import { ExpertSeeds } from './expert-seeds.ts';

const ACTION_TYPES = ['qpos', 'ee', 'delta_ee'] as const;

/** What the task's `get_obs()` gives. */
export interface RoboTwinObservation {
  observation?: Record<string, Record<string, unknown> | undefined>;
  joint_action?: Record<string, unknown>;
  endpose?: Record<string, unknown>;
  [field: string]: unknown;
}

export interface RoboTwinOptions extends BridgeOptions {
  /** `module:callable` that makes the task object. The class of the task will do. */
  env: string;
  /** `module:callable` that is given the task object and a seed, and calls its `setup_demo`. */
  setup: string;
  /** Names the task in your records, such as `pick_dual_bottles:demo_clean:0`. By default `env`. */
  taskId?: string;
  /** Default `qpos`. */
  actionType?: (typeof ACTION_TYPES)[number];
  /** By default the task's `get_instruction()`. */
  instruction?: string;
  /** Default 0. */
  seed?: number;
  /** As in RoboTwin's own evaluation: seed n is the nth scene, from seed 100000 on, that its expert solves. */
  expertCheck?: boolean;
  /** It can only lower the task's `step_lim`, past which RoboTwin ignores actions. */
  maxSteps?: number;
}

interface Started {
  instruction: string | null;
  step_limit: number | null;
  versions: Record<string, string>;
}

/** Position and a w-first quaternion. */
const NO_CHANGE = [0, 0, 0, 1, 0, 0, 0];
const POSE_ACTION_SIZE = 2 * (NO_CHANGE.length + 1);

export class RoboTwinEpisode extends HostedEpisode<RoboTwinObservation> {
  readonly benchmark = 'robotwin';
  readonly taskId: string;
  readonly actionType: (typeof ACTION_TYPES)[number];
  readonly #options: RoboTwinOptions;
  readonly #expert = new ExpertSeeds((seed) => this.call('run_expert', { seed }));
  #sceneSeed = 0;

  private constructor(options: RoboTwinOptions) {
    const { env, setup, actionType = 'qpos' } = options;
    super(options, { benchmark: 'robotwin', env, setup, action_type: actionType });
    if (!ACTION_TYPES.includes(actionType))
      throw new ConfigError(`actionType is "${actionType}": use one of ${ACTION_TYPES.join(', ')}.`);
    for (const [key, name] of Object.entries({ env, setup }))
      if (!callableName.safeParse(name).success) throw new ConfigError(`${key} is "${name}": use module:callable.`);
    checkWhole('seed', options.seed, 0);
    checkWhole('maxSteps', options.maxSteps, 1);
    this.taskId = options.taskId ?? env;
    this.actionType = actionType;
    this.#options = options;
  }

  /** Your task, reset and ready. */
  static async open(options: RoboTwinOptions): Promise<RoboTwinEpisode> {
    return new RoboTwinEpisode(options).start();
  }

  /** What the set-up was given at the last reset. */
  get sceneSeed(): number {
    return this.#sceneSeed;
  }

  observe(): Promise<RoboTwinObservation> {
    return this.call('observe');
  }

  async idleAction(): Promise<Action> {
    const raw = await this.observe();
    if (this.actionType === 'qpos') return jointsOf(raw);
    const read = (name: string): number[] => numbersOf(raw.endpose?.[name], `endpose.${name}`);
    return ['left', 'right'].flatMap((arm) => [
      ...(this.actionType === 'ee' ? read(`${arm}_endpose`) : NO_CHANGE),
      ...read(`${arm}_gripper`),
    ]);
  }

  protected async begin({ seed = this.#options.seed ?? 0, initialStateId }: ResetOptions): Promise<TaskFacts> {
    if (initialStateId !== undefined) throw new ConfigError('RoboTwin has no fixed initial states. Give it a seed.');
    this.#sceneSeed = this.#options.expertCheck ? await this.#expert.prepare(seed) : seed;
    const started = await this.call<Started>('reset', { seed: this.#sceneSeed });
    const instruction = this.#options.instruction ?? started.instruction;
    if (!instruction)
      throw new ConfigError('The RoboTwin task has no instruction. Set one, or call set_instruction in your set-up.');
    const stepLimit = Math.min(started.step_limit ?? Infinity, this.#options.maxSteps ?? Infinity);
    if (stepLimit === Infinity)
      throw new ConfigError('The RoboTwin task has no step_lim. Pass eval_mode=True to setup_demo, or set max_steps.');
    const actionSize = this.actionType === 'qpos' ? jointsOf(await this.observe()).length : POSE_ACTION_SIZE;
    return { instruction, actionSize, stepLimit, versions: started.versions };
  }
}

export function jointsOf(raw: RoboTwinObservation): number[] {
  return numbersOf(raw.joint_action?.vector, 'joint_action.vector');
}

/** Every `observation.<camera>.rgb`, and `third_view_rgb`. They are upright already. */
export async function projectRoboTwinObservation(raw: RoboTwinObservation, turn: number): Promise<Observation> {
  const cameras = Object.entries(raw.observation ?? {}).map(([name, camera]) => ({ name, rgb: camera?.rgb }));
  const views = [...cameras, { name: 'third_view', rgb: raw.third_view_rgb }].filter(({ rgb }) => isRgb(rgb));
  const visuals = await Promise.all(views.map(async ({ name, rgb }) => toVisual(name, await openRgb(rgb, name))));
  return { visuals, captured_at: turn, provenance: 'robotwin' };
}
