/** What a replay compares: each decision, each request for approval, each segment that starts, and each result. */
import { isDeepStrictEqual } from 'node:util';
import type { Arguments, Effect, TheaEvent } from '../../protocols/index.ts';
import { statusOf } from '../../protocols/result.ts';
import { showArguments } from '../../text/plain-text.ts';

export type Step =
  | { type: 'call'; name: string; arguments: Arguments; effect: Effect | null }
  | { type: 'report' }
  | { type: 'approval' }
  /** `arguments` are there if a check has changed them. */
  | { type: 'segment'; segment: number; arguments: Arguments | null }
  | { type: 'result'; success: boolean; executed: boolean; unconfirmed?: true; kind?: string; reason?: string }
  | { type: 'end'; reason: string };

/** A person, a clock or the robot ended these calls, and no setting did. A replay does not tell one from another. */
const FROM_OUTSIDE =
  /^(superseded|robot_(busy|held|fault|recovered)|journal_unavailable|approval_(denied|expired)|tool_(error|timeout)|safety_halt|cancelled|interrupted)$/;

export const isFromOutside = (step: Step | undefined): step is Step & { type: 'result'; kind: string } =>
  step?.type === 'result' && FROM_OUTSIDE.test(step.kind ?? '');

/** Gives the step of each event of one Task that is one. */
export function stepReader(): (event: TheaEvent) => Step | undefined {
  let open = false;
  let rewritten: Arguments | null = null;
  return (event) => {
    if (event.type === 'model_response' && !event.tool_call_count && event.text.trim()) return { type: 'report' };
    if (event.type === 'approval_requested') return { type: 'approval' };
    if (event.type === 'segment_started') return { type: 'segment', segment: event.segment, arguments: rewritten };
    if (event.type === 'safety_check') rewritten = event.rewritten_arguments;
    if (event.type === 'tool_call') {
      open = true;
      return { type: 'call', name: event.name, arguments: event.arguments, effect: event.effect };
    }
    // The further calls of a response have a result, and are never looked at.
    if (event.type !== 'tool_result' || !open) return undefined;
    open = false;
    const { success, executed, result } = event;
    if (statusOf(result) === 'unconfirmed') return { type: 'result', success, executed, unconfirmed: true };
    return { type: 'result', success, executed, ...(!result.success && { kind: result.kind, reason: result.reason }) };
  };
}

/** A call that was ended from outside before it ran says nothing of what the checks would have said. */
export function agree(recorded: Step, now: Step, withDefaults: (name: string, input: Arguments) => Arguments): boolean {
  if (isFromOutside(recorded) && now.type === 'result')
    return isFromOutside(now) || !(recorded.executed || now.executed);
  if (recorded.type === 'result' && now.type === 'result')
    return (['success', 'unconfirmed', 'kind', 'executed'] as const).every((key) => recorded[key] === now[key]);
  if (recorded.type !== 'call' || now.type !== 'call') return isDeepStrictEqual(recorded, now);
  // No model words a message the same way twice.
  const [was, is] = [recorded, now].map(
    (call) => recorded.effect !== 'message' && withDefaults(call.name, call.arguments),
  );
  return recorded.name === now.name && isDeepStrictEqual(was, is);
}

export function inWords(step: Step): string {
  switch (step.type) {
    case 'call':
      return `the model calls ${step.name} ${showArguments(step.arguments)}`.trim();
    case 'report':
      return 'the model reports';
    case 'approval':
      return 'the call needs approval';
    case 'segment':
      return `${step.segment > 1 ? `segment ${step.segment}` : 'the call'} runs${step.arguments ? ` with ${showArguments(step.arguments)}` : ''}`;
    case 'end':
      return `the Task ends (${step.reason})`;
    default:
      if (step.unconfirmed) return 'the call is unconfirmed';
      if (step.success) return 'the call succeeds';
      return `the call ${step.executed ? 'fails' : 'is refused'}${step.kind ? ` (${step.kind})` : ''}: ${step.reason}`;
  }
}
