import type { Decision, ModelProtocol, ModelRequest, ModelResponse } from '../../protocols/index.ts';
import { isMapping, messageOf, ModelError } from '../../protocols/index.ts';

const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 60_000;

export function backOffMs(error: ModelError, failures: number): number {
  const asked = error.retryAfterMs;
  return Math.min(asked !== undefined && asked >= 0 ? asked : FIRST_WAIT_MS * 2 ** failures, LONGEST_WAIT_MS);
}

/** The model leaf: one attempt at one decision, after `failures` others. The Turn chart owns the retries. */
export async function decide(
  request: ModelRequest,
  { model, failures, stream }: { model: ModelProtocol; failures: number; stream: (text: string) => void },
  signal: AbortSignal,
): Promise<ModelResponse | (Decision & Pick<ModelResponse, 'usage'>)> {
  let streaming = true;
  const onText = (text: string): void => (streaming && text && !signal.aborted ? stream(text) : undefined);
  try {
    const response = await model.call(request, { signal, onText });
    if (!isMapping(response as unknown))
      throw new TypeError('The model must return { text?, tool_calls?, stop_reason? }.');
    const { text, tool_calls, stop_reason, usage, provider_state } = response;
    if (tool_calls != null && !Array.isArray(tool_calls))
      throw new TypeError("The model's `tool_calls` must be a list.");
    return { text, tool_calls, stop_reason, usage, provider_state };
  } catch (error) {
    if (signal.aborted || !(error instanceof ModelError) || error.kind === 'fatal') throw error;
    const [cause, { advice, usage }] = [messageOf(error), error];
    if (error.kind === 'overflow') return { kind: 'overflow', cause, usage };
    return { kind: 'transient', waitMs: backOffMs(error, failures), cause, advice, usage };
  } finally {
    streaming = false;
  }
}
