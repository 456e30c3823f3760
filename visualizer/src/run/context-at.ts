import type { ContextLine } from '../../../src/store/run-log/format.ts';
import type { Run } from './run.ts';

export type Request = Pick<ContextLine, 'turn' | 'system' | 'tools' | 'messages'>;

/** The latest request to the model at line `at`, put together again from the log's deltas. */
export function requestAt(run: Run, at: number): Request | undefined {
  const deltas = run.recent('model_context', at, Infinity);
  const request: Request = { turn: 0, messages: [] };
  for (const { turn, system = request.system, tools = request.tools, keep, messages } of deltas) {
    Object.assign(request, { turn, system, tools });
    request.messages.length = keep;
    for (const message of messages) request.messages.push(message);
  }
  return deltas.length ? request : undefined;
}
