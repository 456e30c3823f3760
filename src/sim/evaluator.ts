import type { EvaluationRequest, EvaluatorProtocol, Verdict } from '../protocols/index.ts';
import type { Transition } from './episode.ts';

/** What a `SimulationRuntime` puts in the `facts` of each segment's evidence. */
export interface SimulationFacts extends Transition {
  /** Of the whole episode. */
  steps: number;
  policy_finished: boolean;
  /** The answer of the Tool's own `check`, where it has one. */
  sub_goal?: boolean | Verdict;
}

const failure = (failure_reason: string, evidence: string[]): Verdict => ({
  status: 'failure',
  evidence,
  failure_reason,
});

/** Judges by the simulator's own state: the Tool's sub-goal where it has one, else the whole task. */
export class SimulationTaskEvaluator implements EvaluatorProtocol {
  evaluate({ observation: { facts } }: EvaluationRequest): Verdict {
    if (typeof facts?.task_success !== 'boolean')
      throw new TypeError('the evidence has no simulator facts: use a SimulationRuntime to capture it');
    const { task_success, done, steps, policy_finished, sub_goal } = facts as unknown as SimulationFacts;
    if (typeof sub_goal === 'object' && (sub_goal.status !== 'process' || !done)) return sub_goal;
    if (sub_goal === true) return { status: 'success', evidence: [`The sub-goal holds after ${steps} steps.`] };
    if (task_success) return { status: 'success', evidence: [`The simulator reports success after ${steps} steps.`] };
    const evidence = [`The ${sub_goal === undefined ? 'task' : 'sub-goal'} is not achieved after ${steps} steps.`];
    if (done) return failure('The episode ended without success.', evidence);
    if (sub_goal === false && policy_finished) return failure('The policy ended without reaching its goal.', evidence);
    return { status: 'process', evidence };
  }
}
