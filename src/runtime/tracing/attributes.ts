/** The attributes that hold no content. `gen_ai.*` are those of OpenTelemetry's conventions. */
import type { Attributes } from '@opentelemetry/api';
import type { EventOf, Usage } from '../../protocols/index.ts';
import type { ModelCall } from '../../protocols/spending.ts';

/** A Tool may put anything in a `kind`, and a model in the name of a Tool that does not exist. */
export const wordOr = (fallback: string, value: unknown): string =>
  typeof value === 'string' && /^[\w.-]{1,64}$/.test(value) ? value : fallback;

/** `model` is `provider/model`, or whatever a program calls its own. */
export function ofModelCall({ role, model, usage, cost }: Partial<ModelCall>): Attributes {
  const [, provider = 'custom', id] = /^(?:([^/]+)\/)?(.+)$/.exec(model ?? '') ?? [];
  const attributes: Attributes = {
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': provider,
    'gen_ai.request.model': id,
    'thea.role': role,
  };
  return usage ? Object.assign(attributes, ofSpending(usage, cost)) : attributes;
}

function ofSpending(usage: Usage, cost: number | undefined): Attributes {
  // The server has counted nothing.
  if (!usage.input_tokens && !usage.output_tokens) return {};
  return {
    'gen_ai.usage.input_tokens': usage.input_tokens,
    'gen_ai.usage.output_tokens': usage.output_tokens,
    'gen_ai.usage.cache_read.input_tokens': usage.cache_read_tokens,
    'gen_ai.usage.cache_creation.input_tokens': usage.cache_write_tokens,
    'thea.cost': cost,
  };
}

export function ofOutcome(done: EventOf<'done'>): Attributes {
  return {
    ...ofSpending(done.usage, done.cost),
    'thea.task.status': done.task_status,
    'thea.task.outcome': done.outcome,
    'thea.task.outcome_reason': done.outcome_reason,
    'thea.task.termination_reason': done.termination_reason,
    'thea.task.turns': done.turns,
  };
}
