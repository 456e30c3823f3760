/** Where a Task's tokens and time went. */
import type { Usage } from './model.ts';

export const ROLES = ['actor', 'judge', 'summary', 'memory'] as const;
export type Role = (typeof ROLES)[number];

/** `waiting` is for a person. `other` is checks, the journal, Memory, and the wait for a robot that is in use. */
export const PHASES = ['moving', 'deciding', 'judging', 'sensing', 'waiting', 'other'] as const;
export type Phase = (typeof PHASES)[number];

export interface Spending {
  /** They add up to the Task's `usage`. */
  tokens: Record<Role, Usage & { cost?: number }>;
  /** In the currency of `llm.prices`. It is absent unless every call had a price, and said what it used. */
  cost?: number;
  /** The phases add up to `total`. */
  time_ms: Record<Phase | 'total', number>;
}

/** One answer of a model. */
export interface ModelCall {
  role: Role;
  model?: string;
  usage?: Usage;
  cost?: number;
  duration_ms: number;
}

export const byKey = <Key extends string, Value>(keys: readonly Key[], of: (key: Key) => Value): Record<Key, Value> =>
  Object.fromEntries(keys.map((key) => [key, of(key)])) as Record<Key, Value>;
