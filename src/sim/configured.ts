/** The benchmark that a configuration's `simulation:` section names, for the launcher and for studies. */
import { parseConfig } from '../config/parse-config.ts';
import type { SimulationConfig } from '../config/simulation-config.ts';
import { resolvePath } from '../files/text-file.ts';
import { ConfigError, messageOf } from '../protocols/errors.ts';
import type { Arguments, Config, ConfigInput, HarnessParts, Observation } from '../protocols/index.ts';
import type { ActionChunkTool } from './action-chunk-tool.ts';
import { SimulationTaskEvaluator } from './evaluator.ts';
import { findLiberoPython } from './libero/environment.ts';
import { LiberoEpisode, projectLiberoObservation } from './libero/episode.ts';
import { OpenpiClient } from './policies/openpi-client.ts';
import { openpiTool } from './policies/openpi-tool.ts';
import { scriptedPlan, scriptedTools } from './policies/scripted.ts';
import { projectRoboTwinObservation, RoboTwinEpisode } from './robotwin/episode.ts';
import { Rollout } from './rollout.ts';
import { SimulationRuntime } from './runtime.ts';

export interface Simulation {
  /** For `createHarness`. Several sessions may share them, so put the simulation in `ownedResources` yourself. */
  readonly parts: Omit<HarnessParts, 'model' | 'ownedResources'>;
  /** For people, such as "LIBERO libero_object, task 0". */
  readonly about: string;
  /** The benchmark's own words for the task. */
  readonly instruction: string;
  /** Of Python and of the benchmark's packages. */
  readonly versions: Record<string, string>;
  /** Since the last reset. */
  readonly steps: number;
  /** A crash of the simulator or of the policy server since the last reset. Such an episode is not a failure. */
  readonly error: Error | undefined;
  /** Parses a configuration, and adds the benchmark's defaults where it sets none. */
  configure(config?: ConfigInput | Config | null): Config;
  /** Starts again, also after a crash. What is left out comes from the configuration. */
  reset(options?: { initialState?: number; seed?: number }): Promise<void>;
  /** The benchmark's own word. It rejects after a crash. */
  succeeded(): Promise<boolean>;
  /** Runs the policy with no harness, from where the episode stands, and says whether the task succeeded. */
  runPolicyAlone(options?: { signal?: AbortSignal }): Promise<boolean>;
  /** One reset, observe and step, and then it closes. Resolves to what it saw, for people. */
  check(): Promise<string>;
  close(): Promise<void>;
}

type Episode = LiberoEpisode | RoboTwinEpisode;

const UNCHECKED = "without expert_check, so its scores cannot be compared with RoboTwin's own";

const mistake = (path: string[], message: string): ConfigError =>
  new ConfigError([{ path: ['simulation', ...path], message }]);

/** Starts the benchmark and resets it once. */
export async function openSimulation(input: ConfigInput | Config): Promise<Simulation> {
  const { simulation: settings, paths } = parseConfig(input);
  if (!settings) throw mistake([], 'this section is missing. It needs at least `benchmark: libero`.');
  if (settings.benchmark === 'robotwin' && settings.policy === 'scripted')
    throw mistake(['policy'], 'the scripted policy is for LIBERO. Use `openpi`.');
  if (settings.benchmark === 'robotwin' && !settings.robotwin)
    throw mistake(['robotwin'], 'RoboTwin needs this section, with `env` and `setup`.');
  const client = openClient(settings);
  try {
    // Before the benchmark, which is slow to load.
    await client?.connect().catch((error: unknown) => {
      throw mistake(['openpi', 'url'], `${messageOf(error)}. Start the server, or correct the address.`);
    });
    return simulationOf(await openEpisode(settings, paths.base_dir), settings, client);
  } catch (error) {
    client?.close();
    throw error;
  }
}

function openClient({ benchmark, policy, openpi }: SimulationConfig): OpenpiClient | undefined {
  if (benchmark === 'libero' && policy !== 'openpi') return undefined;
  const apiKey = openpi.api_key_env && process.env[openpi.api_key_env];
  if (openpi.api_key_env && !apiKey) throw mistake(['openpi', 'api_key_env'], `${openpi.api_key_env} is not set.`);
  return new OpenpiClient({ url: openpi.url, apiKey, timeoutMs: openpi.timeout_sec * 1000 });
}

function openEpisode(settings: SimulationConfig, baseDir: string | undefined): Promise<Episode> {
  const { benchmark, python, robotwin } = settings;
  const shared = {
    python: python?.includes('/') ? resolvePath(python, baseDir) : python,
    seed: settings.seed,
    maxSteps: settings.max_steps,
    startupTimeoutMs: settings.startup_timeout_sec * 1000,
    callTimeoutMs: settings.call_timeout_sec * 1000,
  };
  if (benchmark === 'libero')
    return LiberoEpisode.fromSuite(settings.suite, {
      ...shared,
      python: shared.python ?? findLiberoPython(resolvePath('.', baseDir)),
      taskId: settings.task_id,
      initialStateId: settings.initial_state,
      settleSteps: settings.settle_steps,
      envKwargs: settings.env_kwargs,
    });
  const { env, setup, instruction, action_type, expert_check: expertCheck, cwd = '.' } = robotwin!;
  const where = resolvePath(cwd, baseDir);
  return RoboTwinEpisode.open({ ...shared, env, setup, instruction, expertCheck, actionType: action_type, cwd: where });
}

function simulationOf(episode: Episode, settings: SimulationConfig, client: OpenpiClient | undefined): Simulation {
  const libero = episode.benchmark === 'libero';
  const expertCheck = !libero && settings.robotwin?.expert_check;
  const segmentSteps = settings.segment_steps;
  let policyError: Error | undefined;
  const tools = client
    ? [openpiTool(episode, client, { segmentSteps, replanSteps: settings.openpi.replan_steps })]
    : (scriptedTools(episode as LiberoEpisode, { segmentSteps }) as ActionChunkTool<Episode>[]);
  const project = async (raw: Record<string, unknown>, turn: number): Promise<Observation> => ({
    ...(await (libero ? projectLiberoObservation : projectRoboTwinObservation)(raw, turn)),
    summary: `The benchmark's task is "${episode.instruction}". ${episode.steps} of ${episode.stepLimit} steps are used.${expertCheck ? ` The scene's seed is ${episode.sceneSeed}.` : ''}`,
  });
  const runtime = new SimulationRuntime(episode, { observationProjector: project, tools });
  const protocol = expertCheck ? 'on scenes that its expert solves' : UNCHECKED;
  const about = libero
    ? `LIBERO ${settings.suite}, task ${settings.task_id}`
    : `RoboTwin ${episode.taskId}, ${protocol}`;
  const simulation: Simulation = {
    parts: {
      tools: runtime.tools.map((tool) => ({
        ...tool,
        async run(input, context) {
          try {
            return await tool.run(input, context);
          } catch (error) {
            if (!context.signal.aborted && error instanceof Error) policyError = error;
            throw error;
          }
        },
      })),
      observationProvider: runtime.observationProvider,
      postExecutionObservationProvider: runtime,
      evaluator: new SimulationTaskEvaluator(),
      driver: { halt: () => runtime.halt() },
    },
    about,
    versions: episode.versions,
    get instruction() {
      return episode.instruction;
    },
    get steps() {
      return episode.steps;
    },
    get error() {
      return runtime.error ?? (runtime.status.task_success ? undefined : policyError);
    },
    configure(input = {}) {
      const config = parseConfig(input);
      // Each reading draws the cameras, and the simulator stands still meanwhile.
      const pollIsDefault = config.safety.poll_hz === parseConfig({}).safety.poll_hz;
      return pollIsDefault ? { ...config, safety: { ...config.safety, poll_hz: 1 } } : config;
    },
    async reset({ initialState, seed } = {}) {
      const options = { seed, initialStateId: initialState };
      policyError = undefined;
      await runtime.reset(options);
    },
    async succeeded() {
      if (simulation.error) throw simulation.error;
      return episode.checkSuccess();
    },
    async runPolicyAlone({ signal = new AbortController().signal } = {}) {
      const calls = client ? [{ name: tools[0]!.name, input: {} }] : scriptedPlan(episode as LiberoEpisode);
      for (const { name, input } of calls) {
        const tool = tools.find((each) => each.name === name)!;
        if (await runToEnd(episode, tool, input, signal)) break;
      }
      return episode.checkSuccess();
    },
    async check() {
      try {
        await simulation.reset();
        const { visuals = [] } = await project(await episode.observe(), 0);
        if (!visuals.length) throw mistake([], `${about} gave no RGB picture. Turn a camera on.`);
        await episode.step(await episode.idleAction());
        const views = visuals.map(({ name, width, height }) => `${name} ${width}×${height}`).join(', ');
        const versions = Object.entries(episode.versions).map((entry) => entry.join(' '));
        return `${about} ("${episode.instruction}") reset, observed (${views}), stepped and closed, on ${versions.join(', ')}`;
      } finally {
        await simulation.close();
      }
    },
    async close() {
      client?.close();
      await runtime.close();
    },
  };
  return simulation;
}

/** Resolves to whether the episode is over. */
async function runToEnd(
  episode: Episode,
  tool: ActionChunkTool<Episode>,
  input: Arguments,
  signal: AbortSignal,
): Promise<boolean> {
  const context = { signal, segment: 1, progress: () => {} };
  const rollout = new Rollout(tool.name, context, tool.policy(episode, input, context), episode.actionSize);
  try {
    while (!rollout.finished)
      for (const action of await rollout.take(Infinity)) {
        signal.throwIfAborted();
        if ((await episode.step(action)).done) return true;
      }
    return false;
  } finally {
    rollout.dispose();
  }
}
