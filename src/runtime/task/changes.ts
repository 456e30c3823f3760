/** All that can change a Task's state, and what its actors return. */
import type { Checked } from '../../actors/safety/hooks.ts';
import type { RunnerReport } from '../../actors/tool-runner/tool-runner.ts';
import type { Admission, Arguments, CallPlan, EvaluationRequest, Fact, Kept, Report } from '../../protocols/index.ts';
import type { Observation, Point, Said, Sensed, Settled, Tool, ToolResult } from '../../protocols/index.ts';
import { messageOf } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import type { Evidence } from './state.ts';

export type Change =
  | Fact
  | RunnerReport
  | { type: 'returned_by'; actor: Kept; value: unknown }
  | { type: 'model_asked' }
  /** For the decider, before its next decision. */
  | { type: 'message'; said: Said };

/** With no plan, the call is refused. One with a plan and a refusal is a motion that may not run. */
export interface Validated {
  plan: CallPlan | null;
  refusal?: ToolResult;
  valid?: { tool: Tool; arguments: Arguments; points: Point[] };
}

export interface Refreshed {
  compact: boolean;
  /** One is open, and decides this Turn. */
  routine: boolean;
  evidence: Evidence;
}

export interface GoalEvidence {
  report: Report;
  evidence?: Evidence;
  request?: EvaluationRequest;
}

/** What Thea's own `preHooks` returns. A replacement gives the admission alone. */
export type CheckedAdmission = Admission & { checked?: Checked & { observation?: Sensed<Observation> } };

/** Why an actor gave nothing that could be used. */
export function causeIn(settled: Settled): string {
  return settled.error === undefined ? 'no answer in time' : messageOf(settled.error);
}

export function causeOfNoVerdict(settled: Settled): string {
  if (!('output' in settled)) return causeIn(settled);
  const { status, evidence } = isMapping(settled.output) ? settled.output : ({} as Arguments);
  return (status === 'unknown' && [evidence].flat().join(' ')) || 'the evaluator gave no valid verdict';
}
