import type { TurnView } from '../../../src/channels/task-view.ts';
import type { TaskOutcome } from '../../../src/protocols/index.ts';
import { type ResultStatus, statusOf } from '../../../src/protocols/result.ts';

export type Outcome = ResultStatus | 'open' | 'report';

export function outcomeOf({ call, result, response }: TurnView): Outcome {
  if (result) return statusOf(result.result);
  return response && !call && !response.tool_call_count ? 'report' : 'open';
}

/** Green is kept for a goal that was verified. */
export const toneOf = ({ task_status, outcome }: TaskOutcome): string =>
  task_status === 'aborted' || outcome === 'not_achieved' ? 'failure' : outcome === 'achieved' ? 'success' : '';
