/** The paper's model of a long job: steps that each may fail, and an evaluator that may be wrong. */
import { z } from 'zod';
import { defineTool } from '../../src/actors/tools/define-tool.ts';
import { createHarness } from '../../src/runtime/harness.ts';
import type { ModelProtocol } from '../../src/protocols/model.ts';
import type { EvaluatorProtocol } from '../../src/protocols/verdict.ts';
import { seeded } from '../../src/sim/world/random.ts';
import { noisyEvaluator } from '../../src/studies/noisy-evaluator.ts';
import { binomialTail, type Interval } from '../../src/studies/statistics.ts';

export interface StepChain {
  /** n */
  steps: number;
  /** p: the chance that one attempt succeeds. */
  chance: number;
  /** k */
  attempts: number;
  /** α. Without it there is no evaluator. */
  accuracy?: number;
}

export function predictedRate({ steps, chance, attempts, accuracy }: StepChain): number {
  if (accuracy === undefined) return chance ** steps;
  const rejected = chance * (1 - accuracy) + (1 - chance) * accuracy;
  return ((chance * accuracy * (1 - rejected ** attempts)) / (1 - rejected)) ** steps;
}

const exact: EvaluatorProtocol = {
  evaluate: ({ observation }) =>
    observation.facts?.achieved
      ? { status: 'success', evidence: [] }
      : { status: 'failure', evidence: [], failure_reason: 'The step was not achieved.' },
};

/** It goes on when it is told that a step worked. It never gives up: the Task's failure budget is the limit k. */
const stepper = (steps: number): ModelProtocol => ({
  call({ messages }) {
    const step = messages.filter((message) => message.role === 'tool' && !message.is_error).length;
    return step < steps ? { tool_calls: [{ name: 'do_step', input: { step } }] } : { text: 'Done.' };
  },
});

/** One episode through the real charts. It succeeds when every step was passed, on an attempt that truly succeeded. */
export async function runStepChain({ steps, chance, attempts, accuracy }: StepChain, seed: number): Promise<boolean> {
  const luck = seeded(seed, 1);
  const achieved = Array.from({ length: steps }, () => false);
  const tool = defineTool({
    name: 'do_step',
    description: 'Attempt one step of the job.',
    input: z.object({ step: z.number().int() }),
    postCondition: accuracy === undefined ? undefined : 'Step {step} is achieved.',
    run({ step }) {
      achieved[step] = luck() < chance;
      return { success: true, run_id: String(step) };
    },
  });
  const harness = await createHarness(
    {},
    {
      model: stepper(steps),
      tools: [tool],
      postExecutionObservationProvider: { capture: (step) => ({ facts: { achieved: achieved[Number(step)] } }) },
      evaluator: noisyEvaluator(exact, accuracy ?? 1, seeded(seed, 2)),
    },
  );
  try {
    const { termination_reason, error } = await harness.run('Do every step.', {
      failureBudget: attempts,
      maxTurns: steps * attempts + 1,
    });
    if (termination_reason === 'model_returned_no_tool_call') return achieved.every(Boolean);
    if (termination_reason === 'failure_budget_exhausted') return false;
    throw new Error(`The episode with seed ${seed} ended with ${termination_reason}. ${error ?? ''}`);
  } finally {
    await harness.close();
  }
}

/** Clopper and Pearson's interval. Unlike Wilson's, it keeps its level at a rate near 0 or 1. */
export function exactInterval(successes: number, total: number, level: number): Interval {
  const upper = (count: number): number => {
    if (count === total) return 1;
    let [low, high] = [0, 1];
    for (let step = 0; step < 50; step++) {
      const middle = (low + high) / 2;
      if (binomialTail(count, total, middle) > (1 - level) / 2) low = middle;
      else high = middle;
    }
    return high;
  };
  return [1 - upper(total - successes), upper(successes)];
}
