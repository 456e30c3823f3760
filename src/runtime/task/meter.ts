import type { Config, Effect, EventBody, Usage } from '../../protocols/index.ts';
import {
  byKey,
  type ModelCall,
  type Phase,
  PHASES,
  type Role,
  ROLES,
  type Spending,
} from '../../protocols/spending.ts';

type Prices = Config['llm']['prices'];

const USAGE_KEYS = ['input_tokens', 'output_tokens', 'cache_read_tokens', 'cache_write_tokens'] as const;
const PHASE_OF_TOOL: Record<Effect, Phase> = { motion: 'moving', read: 'sensing', message: 'other' };
const PHASE_AFTER: Partial<Record<EventBody['type'], Phase>> = {
  approval_requested: 'waiting',
  question: 'waiting',
  approval_resolved: 'other',
  model_response: 'other',
  at_rest: 'other',
  verdict: 'other',
  goal_verdict: 'other',
  tool_result: 'other',
};

const unused = (): Usage => ({ input_tokens: 0, output_tokens: 0 });

/** Counts a Task's tokens by role, and gives each moment of it to one phase. */
export class Meter {
  readonly usage = unused();
  /** An estimate of the tokens that servers have spent without reporting them. It counts towards the budget only. */
  unreported = 0;
  readonly #prices: Prices;
  readonly #tokens = byKey(ROLES, unused);
  /** NaN once a call's cost is unknown. */
  readonly #costs = byKey(ROLES, () => 0);
  readonly #ms = byKey(PHASES, () => 0);
  #phase: Phase = 'other';
  #since = performance.now();
  #toolPhase: Phase = 'other';
  /** The call's motion lasts until the positions show rest. */
  #measured = false;
  #closed?: Spending;

  constructor(prices: Prices) {
    this.#prices = prices;
  }

  enter(phase: Phase): void {
    const now = performance.now();
    this.#ms[this.#phase] += now - this.#since;
    this.#phase = phase;
    this.#since = now;
  }

  hear(event: EventBody): void {
    const next = PHASE_AFTER[event.type];
    if (next) this.enter(next);
    else if (event.type === 'tool_call') {
      this.#toolPhase = PHASE_OF_TOOL[event.effect ?? 'message'];
      this.#measured = event.measured === true;
    } else if (event.type === 'segment_ended') this.enter(this.#measured ? 'moving' : 'other');
    else if (event.type === 'segment_started' || event.type === 'question_resolved') this.enter(this.#toolPhase);
    else if (event.type === 'halt') this.enter(event.status === 'requested' ? 'moving' : 'other');
    else if (event.type === 'pause' && event.status === 'paused') this.enter('waiting');
  }

  count(role: Role, model: string | undefined, usage: Usage | undefined, startedAt: number): ModelCall {
    for (const key of USAGE_KEYS)
      if (Number.isFinite(usage?.[key]))
        for (const sum of [this.usage, this.#tokens[role]]) sum[key] = (sum[key] ?? 0) + usage![key]!;
    const cost = costOf(usage, priceOf(model, this.#prices));
    this.#costs[role] += cost;
    const duration_ms = Math.round(performance.now() - startedAt);
    return { role, model, usage, cost: Number.isNaN(cost) ? undefined : cost, duration_ms };
  }

  /** The first reading ends the count. */
  close(): Spending {
    if (this.#closed) return this.#closed;
    this.enter('other');
    const known = (cost: number): { cost?: number } => (this.#prices && !Number.isNaN(cost) ? { cost } : {});
    const ms = byKey(PHASES, (phase) => Math.round(this.#ms[phase]));
    return (this.#closed = {
      tokens: byKey(ROLES, (role) => ({ ...this.#tokens[role], ...known(this.#costs[role]) })),
      ...known(ROLES.reduce((sum, role) => sum + this.#costs[role], 0)),
      time_ms: { total: PHASES.reduce((sum, phase) => sum + ms[phase], 0), ...ms },
    });
  }
}

/** A model's name is `provider/id`, and either that or the id may have the price. */
function priceOf(model = '', prices: Prices = {}): NonNullable<Prices>[string] | undefined {
  const key = [model, model.slice(model.indexOf('/') + 1)].find((name) => Object.hasOwn(prices, name));
  return key === undefined ? undefined : prices[key];
}

function costOf(usage: Usage | undefined, price: ReturnType<typeof priceOf>): number {
  if (!price || !usage || !(usage.input_tokens + usage.output_tokens > 0)) return NaN;
  const { input_tokens, output_tokens, cache_read_tokens: read = 0, cache_write_tokens: written = 0 } = usage;
  const { input, output, cache_read = input, cache_write = input } = price;
  const prompt = (input_tokens - read - written) * input + read * cache_read + written * cache_write;
  return (prompt + output_tokens * output) / 1e6;
}
