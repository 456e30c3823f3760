/** A suite is a configuration with more sections: tasks × starts × variants. */
import { z } from 'zod';
import { count, seconds, text } from '../protocols/config-fields.ts';
import { type Config, configSchema } from '../protocols/config.ts';
import { ConfigError, type ConfigProblem } from '../protocols/errors.ts';
import { isMapping, parseConfig, problemsOf } from '../protocols/parse-config.ts';
import { TRANSPORTS } from '../runtime/parts/openers.ts';
import { FURNITURE_IDS, OBJECT_IDS } from '../sim/world/layout.ts';
import { objectsIn, SCENE_NAMES } from '../sim/world/scenes.ts';

const MAX_EPISODES = 100_000;
const SECTIONS = Object.keys(configSchema.shape);
const EVALUATORS = ['simulator', 'model', 'always_pass', 'none'] as const;
const REAL_WORLD = [...new Set([...TRANSPORTS.flatMap(({ sections }) => sections), 'state'])];

const name = z.union([z.string(), z.number()], 'give it a name').transform(String).pipe(text.max(80));
const share = z.number().min(0).max(1, 'expected a share from 0 to 1, such as 0.9');
const index = z.int().min(0).max(0xffff_ffff);
const starts = z
  .union(
    [z.array(index).min(1), z.strictObject({ first: index.default(0), count: count.max(MAX_EPISODES) })],
    `expected a list of whole numbers, or a range such as { first: 1, count: 50 } of at most ${MAX_EPISODES}`,
  )
  .transform((given) => (Array.isArray(given) ? given : Array.from({ length: given.count }, (_, i) => given.first + i)))
  .refine((list) => new Set(list).size === list.length, 'a number is listed twice, and would count twice')
  .refine((list) => list.every((each) => index.safeParse(each).success), 'the range must end below 2^32');

const place = z.enum([...FURNITURE_IDS, 'drawer', 'gripper']).optional();
const goal = z
  .strictObject({
    ...(Object.fromEntries(OBJECT_IDS.map((id) => [id, place])) as Record<(typeof OBJECT_IDS)[number], typeof place>),
    drawer: z.enum(['open', 'closed']).optional(),
  })
  .refine((parts) => Object.keys(parts).length > 0, 'say where something must be, such as { bottle: table }');

const task = z.strictObject({
  name,
  instruction: text.max(10_000).optional(),
  goal: goal.optional(),
  scene: z.enum(SCENE_NAMES).optional(),
  answer: z
    .union([z.string(), z.number()], 'expected the words of an answer')
    .transform(String)
    .pipe(text.max(10_000))
    .optional(),
  impossible: z.boolean().optional(),
  unchanged: z
    .union([z.literal('all'), z.array(z.string()).max(100)], 'expected `all`, or a list such as [apple, drawer]')
    .optional(),
  suite: text.toLowerCase().optional(),
  task_id: index.optional(),
});

const variant = z.strictObject({
  name,
  policy_alone: z.boolean().default(false),
  repeat_grasps: count.max(20).optional(),
  evaluator: z.enum(EVALUATORS).optional(),
  evaluator_accuracy: share.optional(),
  min_success_rate: share.optional(),
  config: z.record(z.string(), z.unknown()).nullish(),
});

export const suiteSchema = z.strictObject({
  version: z.literal(1, 'a suite starts with `version: 1`'),
  name: name.optional(),
  seeds: starts.optional(),
  initial_states: starts.optional(),
  tasks: z.array(task, 'expected a list of tasks').min(1).max(1000),
  variants: z
    .array(variant)
    .min(1)
    .max(12)
    .prefault([{ name: 'policy-alone', policy_alone: true }, { name: 'thea' }]),
  max_turns: count.default(100),
  failure_budget: count.default(20),
  episode_timeout_sec: seconds.default(1800),
  max_errors_in_a_row: count.default(5),
});

type Written = z.output<typeof suiteSchema>;
export type Task = z.output<typeof task>;
export interface Variant extends Omit<z.output<typeof variant>, 'config' | 'evaluator'> {
  evaluator: (typeof EVALUATORS)[number];
  /** The suite's sections, with the variant's on top. */
  config: Config;
}

export interface Suite extends Omit<Written, 'name' | 'variants'> {
  name: string;
  /** The baseline is first. */
  variants: Variant[];
}

export interface Episode {
  /** From 1, in the order in which they run. */
  episode: number;
  task: string;
  variant: string;
  seed: number | null;
  initial_state: number | null;
}

type Path = ConfigProblem['path'];
type Complain = (path: Path, message: string) => void;

/** `file` is the parsed YAML. The ConfigError lists every problem, with its path. */
export function readSuite(file: Config, defaults: { name: string; baseDir: string }): Suite {
  const own = Object.entries(file).filter(([key, value]) => !SECTIONS.includes(key) && value !== null);
  const parsed = suiteSchema.safeParse(Object.fromEntries(own));
  if (!parsed.success) throw new ConfigError(problemsOf(suiteSchema, parsed.error));
  const written = parsed.data;
  const problems: ConfigProblem[] = [];
  const complain: Complain = (path, message) => problems.push({ path, message });
  const sections = Object.entries(file).filter(([key]) => SECTIONS.includes(key));
  const shared = parseConfig({ ...Object.fromEntries(sections), paths: { base_dir: defaults.baseDir } });
  checkConfig(shared, [], complain);
  checkTasks(written, shared, complain);
  for (const list of ['tasks', 'variants'] as const)
    for (const [at, each] of written[list].entries())
      if (written[list].findIndex((other) => other.name === each.name) < at)
        complain([list, at, 'name'], 'this name is used twice. Rename one.');
  if (problems.length) throw new ConfigError(problems);

  const variants = written.variants.map((each, at) => readVariant(each, shared, ['variants', at], complain));
  const { tasks, seeds, initial_states } = written;
  const total = tasks.length * (seeds?.length ?? 1) * (initial_states?.length ?? 1) * variants.length;
  if (total > MAX_EPISODES) complain(['tasks'], `this makes ${total} episodes. The limit is ${MAX_EPISODES}.`);
  if (problems.length) throw new ConfigError(problems);
  const baseline = variants.find(({ policy_alone }) => policy_alone) ?? variants[0]!;
  const others = variants.filter((each) => each !== baseline);
  return { ...written, name: written.name ?? defaults.name, variants: [baseline, ...others] };
}

/** The variants of one start are neighbours, so that a study which is cut short still has pairs. */
export function episodesOf({ tasks, seeds, initial_states, variants }: Suite): Episode[] {
  const episodes: Episode[] = [];
  for (const { name: task } of tasks)
    for (const seed of seeds ?? [null])
      for (const initial_state of initial_states ?? [null])
        for (const { name: variant } of variants)
          episodes.push({ episode: episodes.length + 1, task, variant, seed, initial_state });
  return episodes;
}

function checkConfig(config: Config, at: Path, complain: Complain): void {
  const empty = parseConfig({});
  for (const key of REAL_WORLD)
    if (JSON.stringify(config[key]) !== JSON.stringify(empty[key]))
      complain([...at, key], 'a study runs only in simulation, and touches nothing real. Remove this section.');
  for (const [llm, path] of [
    [config.llm, ['llm']],
    [config.evaluation.llm, ['evaluation', 'llm']],
  ] as const)
    if (llm?.api_key)
      complain([...at, ...path, 'api_key'], 'a suite is saved with its results, so it holds no key. Use api_key_env.');
}

function checkTasks({ tasks, seeds, initial_states }: Written, { simulation }: Config, complain: Complain): void {
  const libero = simulation?.benchmark === 'libero';
  const forLibero = 'this is for LIBERO. Remove it, or add `simulation: { benchmark: libero }`.';
  if (initial_states && !libero) complain(['initial_states'], forLibero);
  else if (!seeds && !initial_states)
    complain([libero ? 'initial_states' : 'seeds'], 'say where episodes start, such as { first: 0, count: 20 }.');
  for (const [at, each] of tasks.entries()) {
    for (const key of ['suite', 'task_id'] as const)
      if (!libero && each[key] !== undefined) complain(['tasks', at, key], forLibero);
    if (simulation && each.goal) complain(['tasks', at, 'goal'], "a benchmark's task has its own goal. Remove this.");
    if (libero && each.task_id === undefined) complain(['tasks', at], 'a LIBERO task needs `task_id`.');
    if (!simulation) checkWorldTask(each, ['tasks', at], complain);
    for (const key of ['scene', 'impossible', 'unchanged'] as const)
      if (simulation && each[key]) complain(['tasks', at, key], 'this is for the built-in world. Remove it.');
  }
}

function checkWorldTask({ instruction, goal, scene, impossible, unchanged }: Task, at: Path, complain: Complain): void {
  if (!instruction || !(goal || impossible))
    complain(at, 'a task in the built-in world needs `instruction` and `goal`, or `impossible: true` for the goal.');
  if (goal && impossible)
    complain([...at, 'goal'], 'an impossible job has no goal. Use `unchanged` for what must stay.');
  const there: string[] = [...objectsIn(scene), 'drawer'];
  const absent = (id: string): string =>
    `"${id}" is not in ${scene ? 'this scene' : 'the home without a `scene`'}, which has: ${there.join(', ')}.`;
  for (const id of Object.keys(goal ?? {})) if (!there.includes(id)) complain([...at, 'goal', id], absent(id));
  for (const [index, id] of (Array.isArray(unchanged) ? unchanged : []).entries())
    if (!there.includes(id)) complain([...at, 'unchanged', index], absent(id));
    else if (goal && Object.hasOwn(goal, id))
      complain([...at, 'unchanged', index], `the goal already says where "${id}" must be.`);
}

function readVariant(written: z.output<typeof variant>, shared: Config, at: Path, complain: Complain): Variant {
  const { policy_alone, repeat_grasps, evaluator_accuracy } = written;
  const evaluator = written.evaluator ?? (policy_alone ? 'none' : 'simulator');
  const refuse = (key: string, message: string): void => complain([...at, key], message);
  let config = shared;
  try {
    config = parseConfig(overlay(shared, written.config ?? {}));
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    for (const { path, message } of error.problems) complain([...at, 'config', ...path], message);
    return { ...written, evaluator, config };
  }
  checkConfig(config, [...at, 'config'], complain);
  for (const key of Object.keys(written.config ?? {}))
    if (!SECTIONS.includes(key) || key === 'paths')
      complain([...at, 'config', key], 'a variant cannot set this. It takes sections such as `llm` and `memory`.');
  if (config.simulation?.benchmark !== shared.simulation?.benchmark)
    refuse('config', 'all variants must run on one simulator, or their episodes would not be pairs.');
  if (policy_alone && evaluator !== 'none') refuse('evaluator', 'the policy alone has no evaluator. Remove this.');
  if (repeat_grasps && (!policy_alone || shared.simulation))
    refuse('repeat_grasps', 'this is for `policy_alone: true` in the built-in world.');
  if (evaluator_accuracy !== undefined && evaluator !== 'simulator')
    refuse('evaluator_accuracy', "this adds errors to the simulator's verdicts, so it needs `evaluator: simulator`.");
  if (!policy_alone && !config.llm.provider)
    complain(at, `"${written.name}" needs a model. Set llm.provider: \`planner\` needs no key.`);
  if (evaluator === 'model' && (config.evaluation.llm?.provider ?? config.llm.provider) === 'planner')
    refuse('evaluator', 'the planner cannot judge. Name a model in evaluation.llm.');
  return { ...written, evaluator, config };
}

/** Key by key. But the model, key and address of one provider must never reach another. */
function overlay(base: unknown, top: unknown): unknown {
  if (!isMapping(base) || !isMapping(top) || (top.provider && top.provider !== base.provider)) return top;
  return {
    ...base,
    ...Object.fromEntries(Object.entries(top).map(([key, value]) => [key, overlay(base[key], value)])),
  };
}
