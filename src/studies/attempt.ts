/** One line of `episodes.jsonl`. */
import { z } from 'zod';
import { PHASES, ROLES } from '../protocols/spending.ts';

export const MAX_TEXT_CHARS = 2000;

const tally = z.int().min(0).default(0);
const note = z.string().nullable().default(null);

/** What whoever ran an episode says of it. */
export const resultSchema = z.object({
  outcome: z.enum(['success', 'failure', 'error']),
  error: note,
  task_status: note,
  termination_reason: note,
  turns: tally,
  steps: tally,
  input_tokens: tally,
  output_tokens: tally,
  true_passes: tally,
  false_passes: tally,
  true_failures: tally,
  false_failures: tally,
  duration_ms: tally,
  final_text: note,
  worker: note,
  log: note,
  /** Each is 0 or 1. */
  true_claims: tally,
  false_claims: tally,
  /** These are null in what version 0.1.0 stored. */
  scored_by: z.enum(['simulator', 'robot', 'person']).nullable().default(null),
  tokens: z
    .record(z.enum(ROLES), z.object({ input_tokens: tally, output_tokens: tally }))
    .nullable()
    .default(null),
  cost: z.number().nullable().default(null),
  time_ms: z
    .record(z.enum([...PHASES, 'total']), tally)
    .nullable()
    .default(null),
});

export const attemptSchema = z.object({
  version: z.literal(1),
  episode: z.int().min(1),
  task: z.string(),
  variant: z.string(),
  seed: z.int().nullable(),
  initial_state: z.int().nullable(),
  attempt: z.int().min(1),
  time: z.string(),
  ...resultSchema.shape,
});

export type Result = z.output<typeof resultSchema>;
export type Attempt = z.output<typeof attemptSchema>;

export const errorResult = (error: string): Result =>
  resultSchema.parse({ outcome: 'error', error: error.slice(0, MAX_TEXT_CHARS) });

/** The attempt that counts, by episode: its last. */
export function latest(attempts: readonly Attempt[]): Map<number, Attempt> {
  return new Map(attempts.map((attempt) => [attempt.episode, attempt]));
}
