import { modelEvaluator } from '../actors/evaluator/model-evaluator.ts';
import { userTools } from '../actors/tools/user-tools.ts';
import { readTextFile, resolvePath } from '../files/text-file.ts';
import type { Config, EvaluatorProtocol, HarnessParts, LlmConfig, ModelProtocol } from '../protocols/index.ts';
import type { Simulated, TaskOutcome, TheaEvent, VerdictStatus } from '../protocols/index.ts';
import { ConfigError, messageOf } from '../protocols/errors.ts';
import { parseConfig } from '../protocols/parse-config.ts';
import { openModel } from '../providers/providers.ts';
import { judgeConfig } from '../runtime/assemble.ts';
import { createHarness, type Harness } from '../runtime/harness.ts';
import { recordRuns } from '../runtime/recording/record.ts';
import { admitsFailure } from '../runtime/task/goal.ts';
import { seeded } from '../sim/world/random.ts';
import { errorResult, type Result, resultSchema } from './attempt.ts';
import { noisyEvaluator, passingEvaluator } from './noisy-evaluator.ts';
import { differences, digest, freeze, ownVersions, type Plan, type Setup, thaw } from './plan.ts';
import type { Simulators } from './simulators.ts';
import type { Episode, Suite, Task, Variant } from './suite.ts';

/** Endings that say nothing about the task. Running out of Turns or of attempts is a failure. */
const ERRORS = ['model_call_failed', 'harness_error', 'robot_fault', 'cancelled'];
const MAX_TEXT_CHARS = 2000;
const MAX_REPLAY_BYTES = 16 * 2 ** 20;
const NO_ANSWER = 'I have nothing to add.';
/** A fixed sequence has an end of its own. */
const UNBOUNDED = { maxTurns: 10_000, failureBudget: 10_000 };

/** Opens every variant's simulator and model, so that a mistake shows before the first episode. */
export async function makePlan(suite: Suite, simulators: Simulators): Promise<Plan> {
  await tryLastStarts(suite, simulators);
  const variants: Plan['variants'] = [];
  for (const variant of suite.variants) {
    const simulated = await simulators.get(suite.tasks[0]!, variant);
    const { setup } = await cast(variant, simulated);
    variants.push({ setup, context: variant.policy_alone ? {} : await freeze(simulated.configure(variant.config)) });
  }
  return { suite, variants };
}

/** A LIBERO task or initial state that does not exist would otherwise show hours in, when the suite may not change. */
async function tryLastStarts(
  { tasks, variants: [baseline], initial_states }: Suite,
  simulators: Simulators,
): Promise<void> {
  if (baseline!.config.simulation?.benchmark !== 'libero') return;
  const initial_state = initial_states?.reduce((a, b) => Math.max(a, b)) ?? null;
  const lastOfSuite = new Map(tasks.toSorted((a, b) => a.task_id! - b.task_id!).map((task) => [task.suite, task]));
  for (const task of lastOfSuite.values()) {
    const simulated = await simulators.get(task, baseline!);
    await simulated.trial.reset({ seed: null, initial_state }, task).catch((error: unknown) => {
      const cause = error instanceof Error ? (error.cause ?? error) : error;
      throw new ConfigError([{ path: ['initial_states'], message: messageOf(cause) }]);
    });
  }
}

/** Throws only a ConfigError: this machine cannot run the episode as it was planned. */
export async function runEpisode(
  plan: Plan,
  episode: Episode,
  logDir: string,
  simulators: Simulators,
): Promise<Result> {
  const started = performance.now();
  const result = await play(plan, episode, logDir, simulators).catch((error: unknown) => {
    if (error instanceof ConfigError) throw error;
    return errorResult(messageOf(error));
  });
  if (result.error) await simulators.close();
  return {
    ...result,
    error: result.error?.slice(0, MAX_TEXT_CHARS) ?? null,
    duration_ms: Math.round(performance.now() - started),
  };
}

async function play(
  { suite, variants }: Plan,
  episode: Episode,
  logDir: string,
  simulators: Simulators,
): Promise<Result> {
  const at = suite.variants.findIndex(({ name }) => name === episode.variant);
  const [variant, planned] = [suite.variants[at]!, variants[at]!];
  const task = suite.tasks.find(({ name }) => name === episode.task)!;
  const simulated = await simulators.get(task, variant);
  const { setup, model, judge } = await cast(variant, simulated);
  const changes = differences(planned.setup, setup);
  if (changes.length) throw new ConfigError(`This is not the set-up that the study began with:\n${changes.join('\n')}`);

  const instruction = await simulated.trial.reset(episode, task);
  const audit = new Audit(simulated.parts, judge ?? simulatorJudge(simulated, variant, episode), judge !== undefined);
  const parts = model
    ? { ...simulated.parts, ...audit.parts, ...thaw(planned.context), model }
    : simulated.trial.alone(task, variant);
  const harness = await createHarness(forEpisode(simulated.configure(variant.config), variant), parts);
  const { llm, evaluation } = variant.config;
  const secrets = [llm, evaluation.llm].map((each) => each?.api_key_env && process.env[each.api_key_env]);
  const recorder = recordRuns(harness, { dir: logDir, secrets });
  harness.onEvent((event) => audit.hear(event));
  // In every task, or the Tool would give away which of them need a question.
  if (model && suite.tasks.some(({ answer }) => answer)) playUser(harness, task);
  let ending: TaskOutcome;
  try {
    const budgets = model ? { maxTurns: suite.max_turns, failureBudget: suite.failure_budget } : UNBOUNDED;
    ending = await harness.run(instruction, budgets);
  } finally {
    await harness.close().finally(() => recorder.close());
  }

  const { task_status, termination_reason, turns, usage, final_text } = ending;
  let error = ERRORS.includes(termination_reason) ? (ending.error ?? termination_reason) : audit.outage;
  const truth = await simulated.trial.result(task).catch((crash: unknown) => void (error = messageOf(crash)));
  const reported = truth !== undefined && model !== undefined && task_status === 'completed';
  const claimed = reported && !admitsFailure(final_text);
  const succeeded = truth?.succeeded && (!task.impossible || (reported && !claimed));
  return resultSchema.parse({
    ...audit.counts,
    ...usage,
    outcome: succeeded ? 'success' : error ? 'error' : 'failure',
    error,
    task_status,
    termination_reason,
    turns: model ? turns : 0,
    steps: truth?.steps,
    true_claims: Number(claimed && succeeded),
    false_claims: Number(claimed && !succeeded),
    final_text: final_text.slice(0, MAX_TEXT_CHARS),
    log: recorder.latest,
  });
}

function playUser(harness: Harness, { answer = NO_ANSWER }: Task): void {
  harness.addTools(...userTools());
  harness.onEvent(({ type }) => {
    if (type === 'question') harness.send({ type: 'answer', text: answer });
  });
}

/** New models for each episode, so that a replay starts at its first line. */
async function cast(
  { config, policy_alone, evaluator, evaluator_accuracy }: Variant,
  simulated: Simulated,
): Promise<{ setup: Setup; model?: ModelProtocol; judge?: EvaluatorProtocol }> {
  const open = async (llm: LlmConfig): Promise<{ model: ModelProtocol; name: string }> => {
    const model =
      llm.provider === 'planner' && simulated.planner
        ? simulated.planner()
        : await openModel(llm, { baseDir: config.paths.base_dir });
    const replay = llm.provider === 'mock' && (llm.replay_path || process.env.LLM_REPLAY);
    const lines =
      replay && (await readTextFile(resolvePath(replay, config.paths.base_dir), { maxBytes: MAX_REPLAY_BYTES }));
    return { model, name: `${model.name}${lines ? ` (${digest(lines)})` : ''}` };
  };
  const actor = policy_alone ? undefined : await open(config.llm);
  const { llm: own } = config.evaluation;
  const judge = evaluator === 'model' ? await open(own ? judgeConfig(own, config.llm) : config.llm) : undefined;
  const simulator = `the simulator's state${evaluator_accuracy === undefined ? '' : `, accuracy ${evaluator_accuracy}`}`;
  const setup = {
    model: actor?.name ?? null,
    evaluator: { simulator, model: judge?.name, always_pass: 'passes every action', none: null }[evaluator] ?? null,
    policy: simulated.trial.policy,
    versions: { ...simulated.trial.versions, ...ownVersions() },
  };
  return { setup, model: actor?.model, judge: judge && modelEvaluator(judge.model) };
}

function simulatorJudge(
  { parts }: Simulated,
  { evaluator, evaluator_accuracy }: Variant,
  episode: Episode,
): EvaluatorProtocol {
  if (evaluator === 'always_pass') return passingEvaluator(parts.evaluator!);
  if (evaluator_accuracy === undefined) return parts.evaluator!;
  const seed = Number.parseInt(digest(JSON.stringify([episode.task, episode.seed, episode.initial_state])), 16);
  return noisyEvaluator(parts.evaluator!, evaluator_accuracy, seeded(seed, 3));
}

/** The context comes from the plan, and not from files. */
function forEpisode(config: Config, { evaluator, policy_alone, config: written }: Variant): Config {
  const unjudged = { ...config.evaluation, required_tools: [], segment_tools: [], post_conditions: {} };
  const own = {
    skills: {},
    memory: {},
    embodiment_profile_file: undefined,
    evaluation: evaluator === 'none' ? { ...unjudged, llm: undefined } : config.evaluation,
  };
  if (!policy_alone) return { ...config, ...own };
  // A benchmark's whole episode is one call here, which the episode's own deadline bounds.
  const safety = written.simulation ? { ...config.safety, poll_hz: 0, tool_timeout_sec: 604_800 } : config.safety;
  const { controls, context } = parseConfig({ context: { compaction: { enabled: false } } });
  return { ...config, ...own, safety, controls, context };
}

/** Sets each verdict beside what the simulator's own state said of the same segment. */
class Audit {
  readonly counts = { true_passes: 0, false_passes: 0, true_failures: 0, false_failures: 0 };
  readonly parts: HarnessParts;
  outage: string | undefined;
  readonly #truth = new Map<string, VerdictStatus>();

  constructor(simulator: HarnessParts, evaluator: EvaluatorProtocol, blind: boolean) {
    this.parts = {
      evaluator,
      postExecutionObservationProvider: {
        capture: async (runId, options) => {
          const observation = (await simulator.postExecutionObservationProvider!.capture(runId, options)) ?? {};
          const truth = await simulator.evaluator!.evaluate({ post_condition: '', observation }, options);
          this.#truth.set(runId, truth.status);
          // The facts hold the answer.
          return blind ? { ...observation, facts: undefined } : observation;
        },
      },
    };
  }

  hear(event: TheaEvent): void {
    if (event.type !== 'verdict' || event.status === 'process') return;
    if (event.kind === 'evaluator_unavailable') this.outage ??= event.failure_reason;
    // With a kind, the harness spoke and not the evaluator.
    if (event.kind) return;
    const achieved = this.#truth.get(event.run_id) === 'success';
    if (event.status === 'success') this.counts[achieved ? 'true_passes' : 'false_passes']++;
    else this.counts[achieved ? 'false_failures' : 'true_failures']++;
  }
}
