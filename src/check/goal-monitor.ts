/** The property `goal_is_judged`, for one Task. */
import type { Signal } from './signals.ts';

export const MOST_ROUNDS = 2;

export interface GoalState {
  /** `reported` awaits fresh evidence, and `seen` the verdict. */
  phase: 'working' | 'reported' | 'seen' | 'met' | 'met_unless_read' | 'closed';
  rounds: number;
}

/** Returns the next state, and reports what this signal violates. A Task with no goal has no state. */
export function observeGoal(
  goal: GoalState | undefined,
  signal: Signal,
  report: (message: string) => void,
): GoalState | undefined {
  const byGoal = signal.type === 'done' && signal.outcome === 'achieved' && signal.outcome_reason !== 'steps_verified';
  if (byGoal && !goal?.phase.startsWith('met'))
    report('the Task was achieved with no verdict of success since its last report');
  if (!goal && signal.type === 'goal_verdict') report('a Task with no goal had one judged');
  if (!goal) return undefined;
  const { phase, rounds } = goal;
  const awaited = phase === 'reported' || phase === 'seen';
  switch (signal.type) {
    case 'model_response':
      if (phase !== 'working') report('the model went on after a report, and had not been sent back');
      return { rounds, phase: signal.tool_call_count ? 'working' : 'reported' };
    case 'observation':
      return { rounds, phase: awaited ? 'seen' : phase === 'met_unless_read' ? 'working' : phase };
    case 'replan_requested':
      // A message that comes as the Task is ending is never read, and then the verdict stands.
      return { rounds, phase: phase === 'met' || phase === 'met_unless_read' ? 'met_unless_read' : 'working' };
    case 'goal_verdict': {
      const judged = signal.status === 'success' || signal.status === 'failure';
      if (!awaited) report('a goal was judged with no report before it, or with a new message since');
      else if (judged && phase !== 'seen') report('a goal was judged without fresh evidence');
      if (!signal.goes_on) return { rounds, phase: signal.status === 'success' ? 'met' : 'closed' };
      if (signal.status !== 'failure') report('the model was sent back, though the goal had not failed');
      if (rounds >= MOST_ROUNDS) report('the model was sent back more than twice');
      return { rounds: rounds + 1, phase: 'working' };
    }
    case 'done':
      if (awaited && signal.termination_reason === 'model_returned_no_tool_call')
        report('the Task completed, and its goal was never judged');
      return goal;
    default:
      return goal;
  }
}
