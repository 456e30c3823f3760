/** A robot that a suite names, real or simulated: one connection, and a session for each episode. */
import { describeInterrupted } from '../actors/hardware-driver/notices.ts';
import { within } from '../actors/timing.ts';
import { RESET_TOOL } from '../actors/tools/reset-tool.ts';
import { type Config, ConfigError, messageOf, NEEDS_DRIVER } from '../protocols/index.ts';
import type { RobotConnection } from '../runtime/deployment/connection.ts';
import { type Harness, sessionOf } from '../runtime/harness.ts';
import { openRobot } from '../runtime/open-robot.ts';
import { isMapping } from '../text/json.ts';
import { judgeOf, type scored } from './episode-task.ts';
import { agentName, differences, digest, freeze, type FrozenContext, modelName, ownVersions } from './plan.ts';
import { type Plan, type Setup, thaw } from './plan.ts';
import type { Suite, Variant } from './suite-schema.ts';

const STUDY = { user_id: 'study', chat_id: 'study', transport: 'study' };
const SCORE_TIMEOUT_MS = 120_000;
const HOW_TO_TRIAL =
  'In the kit they are @robot.reset and @robot.score, else robot.mcp.reset and .score, or the part `trial`.';

export class OwnRobot {
  readonly #suite: Suite;
  readonly #connection: RobotConnection;

  private constructor(suite: Suite, connection: RobotConnection) {
    this.#suite = suite;
    this.#connection = connection;
  }

  static async open(suite: Suite, given: Config): Promise<OwnRobot> {
    const simulator = suite.own_robot === 'real' ? undefined : 'own';
    return new OwnRobot(
      suite,
      await openRobot(given, {
        access: 'drive',
        simulator,
        factory: suite.harness_factory,
        modelOptional: suite.agent !== undefined,
      }),
    );
  }

  /** The caller closes it. It learns nothing from the episodes before it, and leaves nothing for those after. */
  async session({ config }: Variant, frozen: FrozenContext): Promise<Harness> {
    const { llm, context, safety, evaluation, controls } = config;
    // A factory is given no parts, so it reads these from their files.
    const files = this.#suite.harness_factory ? config : { skills: {}, embodiment_profile_file: undefined };
    const { skills, embodiment_profile_file } = files;
    const sections = { llm, context, safety, evaluation, controls, skills, embodiment_profile_file, memory: {} };
    const thawed = thaw(frozen);
    const harness = await this.#connection.build(STUDY, thawed, sections);
    const { parts } = sessionOf(harness);
    const memory = thawed.memory ?? parts.memory;
    parts.memory = memory && { read: (options) => memory.read(options) };
    const problem = this.#problemWith(harness);
    if (!problem) return harness;
    await harness.close();
    throw new ConfigError(problem);
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  #problemWith(harness: Harness): string | undefined {
    const { parts, robot, config } = sessionOf(harness);
    const { own_robot, variants } = this.#suite;
    if (variants.some(({ policy }) => policy) && !parts.trial?.reset)
      return "A variant's `policy` goes to the robot's reset, and this robot has none. Give each policy a Tool, and choose with controls.tools.allow.";
    if (own_robot === 'simulated')
      return parts.trial?.reset && parts.trial.score
        ? undefined
        : `A simulated robot needs a reset and a score. ${HOW_TO_TRIAL}`;
    if (!robot.hasDriver) return NEEDS_DRIVER;
    if (parts.trial?.reset && config.controls.tools.allow?.includes(RESET_TOOL) === false)
      return `This robot's reset is a motion, so add ${RESET_TOOL} to controls.tools.allow.`;
    const deployed = variants[0]!.config;
    if (robot.id !== deployed.robot.id || config.state.dir !== deployed.state.dir)
      return 'A real robot needs its journal. The factory must give createHarness the config that it gets.';
    return undefined;
  }
}

export async function setupOf(harness: Harness, { agent }: Suite, variant: Variant): Promise<Setup> {
  const { config, policy } = variant;
  const judge = await judgeOf(variant);
  const { parts, judges } = sessionOf(harness);
  const tools = harness.tools.map(({ name, description, inputSchema }) => [name, description, inputSchema]);
  return {
    model: agent === undefined ? await modelName(harness.model, config.llm, config.paths.base_dir) : agentName(agent),
    evaluator: `${judges.own && !judge ? "the robot's own, else " : ''}${(judge ?? judges.fallback).name ?? "the factory's"}`,
    policy: policy ?? "the robot's own",
    scorer: parts.trial?.score ? 'robot' : 'person',
    versions: { robot_tools: digest(JSON.stringify(tools)), ...ownVersions() },
  };
}

/** Builds a session of every variant, so that a mistake shows before anything moves. */
export async function planOwnRobot(
  suite: Suite,
  open: (variant: Variant) => Promise<OwnRobot>,
  say?: (text: string) => void,
): Promise<Plan> {
  const variants: Plan['variants'] = [];
  const built: { variant: Variant; config: Config; model?: string }[] = [];
  for (const variant of suite.variants) {
    const context = await freeze(variant.config);
    const harness = await (await open(variant)).session(variant, context);
    for (const intent of harness.robot.interrupted) say?.(describeInterrupted(intent));
    const setup = await setupOf(harness, suite, variant).finally(() => harness.close());
    const own = { variant, config: harness.config, model: harness.model.name };
    if (suite.harness_factory && built[0]) requireHeeded(built[0], own);
    built.push(own);
    variants.push({ setup, context });
  }
  return { suite, variants };
}

/** A factory that ignores what it is given would have the study compare a variant with itself. */
function requireHeeded(...pair: { variant: Variant; config: Config; model?: string }[]): void {
  const alike = (of: (each: (typeof pair)[number]) => unknown): boolean =>
    !differences(of(pair[0]!), of(pair[1]!)).length;
  const ignored = ['llm', 'context', 'skills', 'safety', 'controls', 'evaluation'].filter(
    (key) => !alike(({ variant }) => variant.config[key]) && alike(({ config }) => config[key]),
  );
  if (!alike(({ variant: { config } }) => [config.llm.provider, config.llm.model]) && alike(({ model }) => model))
    ignored.push('llm');
  if (ignored.length)
    throw new ConfigError(
      `The factory ignores \`${ignored[0]}\`, in which "${pair[1]!.variant.name}" differs. Pass the config on to createHarness, with no part in its place.`,
    );
}

export async function scoreByRobot(harness: Harness): Promise<Parameters<typeof scored>[2]> {
  try {
    const score: unknown = await within(SCORE_TIMEOUT_MS, null, (signal) =>
      sessionOf(harness).parts.trial!.score!({ signal }),
    );
    if (isMapping(score) && typeof score.success === 'boolean') return { by: 'robot', succeeded: score.success };
    throw new Error('it must return { success: true } or { success: false }');
  } catch (error) {
    return { error: `The robot could not score it: ${messageOf(error)}` };
  }
}
