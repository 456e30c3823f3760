import type { EvaluationRequest, EvaluatorProtocol, Verdict } from '../protocols/index.ts';
import type { Transition } from './episode.ts';

/** What a `SimulationRuntime` puts in the `facts` of each segment's evidence. */
export interface SimulationFacts extends Transition {
  /** Of the whole episode. */
  steps: number;
  /** The benchmark's own words for its task. */
  instruction?: string;
  policy_finished: boolean;
  /** The answer of the Tool's own `check`, where it has one. */
  sub_goal?: boolean | Verdict;
}

const failure = (failure_reason: string, evidence: string[]): Verdict => ({
  status: 'failure',
  evidence,
  failure_reason,
});

const wordsOf = (text: string): string =>
  text
    .toLowerCase()
    .replaceAll(/[\s.!]+/g, ' ')
    .trim();

/** The simulator knows only whether its own task is achieved, which says nothing of any other goal. */
function judgeGoal(goal: string[], { instruction, task_success }: SimulationFacts): Verdict {
  if (!instruction || goal.some((text) => wordsOf(text) !== wordsOf(instruction)))
    throw new Error(
      `the simulator judges no goal but its own task${instruction ? `, "${instruction}"` : ''}. Set evaluation.llm for others`,
    );
  return task_success
    ? { status: 'success', evidence: ['The simulator reports that its task is achieved.'] }
    : failure('The task is not achieved.', ['The simulator does not report success.']);
}

/** Judges by the simulator's own state: the Tool's sub-goal where it has one, else the whole task. */
export class SimulationTaskEvaluator implements EvaluatorProtocol {
  evaluate({ observation: { facts }, goal }: EvaluationRequest): Verdict {
    if (typeof facts?.task_success !== 'boolean')
      throw new TypeError('the evidence has no simulator facts: use a SimulationRuntime to capture it');
    if (goal) return judgeGoal(goal, facts as unknown as SimulationFacts);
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
