import { messageOf } from '../../protocols/errors.ts';
import type { Decision } from '../../protocols/loop.ts';
import { ModelError, type ModelResponse } from '../../protocols/model.ts';
import { isMapping } from '../../protocols/parse-config.ts';
import { requestFor } from '../context/refreshed.ts';
import { type OpenCall, openCall } from '../task/open-call.ts';
import type { TaskRun } from '../task/task-run.ts';

const CUT_OFF = ['length', 'max_tokens', 'max_output_tokens', 'model_context_window_exceeded'];
const REFUSED = ['refusal', 'content_filter', 'safety', 'error'];
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 60_000;

export function stopKindOf(reason: string | null | undefined): 'normal' | 'cut_off' | 'refused' {
  const word = String(reason).toLowerCase();
  return CUT_OFF.includes(word) ? 'cut_off' : REFUSED.includes(word) ? 'refused' : 'normal';
}

export function backOffMs(error: ModelError, failures: number): number {
  const asked = error.retryAfterMs;
  return Math.min(asked !== undefined && asked >= 0 ? asked : FIRST_WAIT_MS * 2 ** failures, LONGEST_WAIT_MS);
}

/** The model actor: one attempt at one decision. Nothing is recorded until the Turn chart accepts it. */
export async function decide(run: TaskRun, signal: AbortSignal): Promise<Decision> {
  run.joinMessages();
  const request = requestFor(run);
  run.detail({ type: 'model_request', request });
  const startedAt = performance.now();
  let streaming = true;
  const onText = (text: string): void => {
    if (streaming && text && !signal.aborted) run.emit({ type: 'text_delta', text });
  };
  let response: ModelResponse;
  try {
    response = await run.session.model.call(request, { signal, onText });
  } catch (error) {
    if (signal.aborted || !(error instanceof ModelError) || error.kind === 'fatal') throw error;
    run.cause = messageOf(error);
    return error.kind === 'overflow'
      ? { kind: 'overflow' }
      : { kind: 'transient', waitMs: backOffMs(error, run.modelErrors) };
  } finally {
    streaming = false;
  }
  signal.throwIfAborted();
  if (!isMapping(response as unknown))
    throw new TypeError('The model must return { text?, tool_calls?, stop_reason? }.');
  run.spendOn(request, response);

  const stop = stopKindOf(response.stop_reason);
  const calls = readCalls(response, stop === 'cut_off', run.callId);
  const text = typeof response.text === 'string' ? response.text : '';
  run.decision = { response, text, calls, durationMs: performance.now() - startedAt };
  if (stop === 'refused' || (stop === 'cut_off' && !calls.length))
    return { kind: 'stopped', reason: `model_stop_${response.stop_reason}`, count: calls.length };
  if (calls.length) return { kind: 'calls', count: calls.length };
  if (text.trim()) return { kind: 'report' };
  run.cause = 'The model returned neither text nor a Tool Call.';
  return { kind: 'transient', waitMs: 0 };
}

function readCalls({ tool_calls }: ModelResponse, cutOff: boolean, fallbackId: string): OpenCall[] {
  if (tool_calls != null && !Array.isArray(tool_calls)) throw new TypeError("The model's `tool_calls` must be a list.");
  const ids = new Set<string>();
  return (tool_calls ?? []).map((raw, index) => {
    const id = typeof raw?.id === 'string' && raw.id && !ids.has(raw.id) ? raw.id : `call_${fallbackId}_${index}`;
    ids.add(id);
    const name = typeof raw?.name === 'string' && raw.name ? raw.name : 'unnamed';
    const input = cutOff ? undefined : readInput(raw?.input);
    const problem = cutOff ? 'The response was cut off at its length limit.' : 'The arguments are not a JSON object.';
    return openCall({ id, name, input: input ?? {} }, input ? undefined : problem);
  });
}

function readInput(raw: unknown): Record<string, unknown> | undefined {
  if (raw == null || (typeof raw === 'string' && !raw.trim())) return {};
  try {
    const input: unknown = JSON.parse(typeof raw === 'string' ? raw : JSON.stringify(raw));
    // Nesting too deep to write out again would break every later request.
    return isMapping(input) && JSON.stringify(input) ? input : undefined;
  } catch {
    return undefined;
  }
}
