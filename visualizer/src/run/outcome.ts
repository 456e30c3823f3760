import type { TurnView } from '../../../src/channels/task-view.ts';

export type Outcome = 'success' | 'failure' | 'open' | 'report';

export function outcomeOf({ call, result, response }: TurnView): Outcome {
  if (result) return result.success ? 'success' : 'failure';
  return response && !call && !response.tool_call_count ? 'report' : 'open';
}
