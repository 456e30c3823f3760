/** A suite is a configuration with more sections: tasks × starts × variants. */
import { z } from 'zod';
import { count, seconds, text } from '../config/config-fields.ts';
import type { Config } from '../config/schema.ts';
import { FURNITURE_IDS, OBJECT_IDS } from '../sim/world/layout.ts';
import { seeded, shuffled } from '../sim/world/random.ts';
import { SCENE_NAMES } from '../sim/world/scenes.ts';

export const MAX_EPISODES = 100_000;
const EVALUATORS = ['simulator', 'model', 'always_pass', 'none'] as const;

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
  env: text.optional(),
  setup: text.max(2000).optional(),
});

const variant = z.strictObject({
  name,
  policy_alone: z.boolean().default(false),
  repeat_grasps: count.max(20).optional(),
  evaluator: z.enum(EVALUATORS).optional(),
  evaluator_accuracy: share.optional(),
  min_success_rate: share.optional(),
  policy: text.max(1000).optional(),
  config: z.record(z.string(), z.unknown()).nullish(),
});

export const suiteSchema = z.strictObject({
  version: z.literal(1, 'a suite starts with `version: 1`'),
  name: name.optional(),
  simulated: z.boolean().optional(),
  deployment: text.optional(),
  harness_factory: text.optional(),
  order_seed: index.optional(),
  seeds: starts.optional(),
  initial_states: starts.optional(),
  tasks: z.array(task, 'expected a list of tasks').min(1).max(1000),
  variants: z.array(variant).min(1).max(12).optional(),
  max_turns: count.default(100),
  failure_budget: count.default(20),
  episode_timeout_sec: seconds.default(1800),
  max_errors_in_a_row: count.default(5),
});

export type Written = z.output<typeof suiteSchema>;
export type WrittenVariant = z.output<typeof variant>;
export type Task = z.output<typeof task>;
export interface Variant extends Omit<WrittenVariant, 'config' | 'evaluator'> {
  evaluator: (typeof EVALUATORS)[number];
  /** The suite's sections, with the variant's on top. */
  config: Config;
}

export interface Suite extends Omit<Written, 'name' | 'variants'> {
  name: string;
  /** Absent in the built-in world, and on a benchmark. */
  own_robot?: 'real' | 'simulated';
  /** What `--agent` was given, without any key. That agent decides in place of each variant's model. */
  agent?: string;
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

/** The variants of one start are neighbours, so that a study which is cut short still has pairs. */
export function episodesOf({ tasks, seeds, initial_states, variants, own_robot, order_seed = 1 }: Suite): Episode[] {
  const episodes: Episode[] = [];
  // A real robot warms up and wears, and a person could learn an order that stays the same.
  const random = seeded(order_seed, 4);
  for (const { name: task } of tasks)
    for (const seed of seeds ?? [null])
      for (const initial_state of initial_states ?? [null])
        for (const { name: variant } of own_robot === 'real' ? shuffled(random, variants) : variants)
          episodes.push({ episode: episodes.length + 1, task, variant, seed, initial_state });
  return episodes;
}
