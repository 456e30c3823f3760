import type { ModelProtocol, ModelRequest, ModelResponse, Usage } from '../../protocols/index.ts';
import { ModelError, stopKindOf } from '../../protocols/index.ts';

/** What the context may use for work of its own. `model` counts towards the Task's token use. */
export interface ContextWork {
  model: ModelProtocol;
  signal: AbortSignal;
}

/** An answer that cannot be used has been paid for too. */
export async function metered(
  model: ModelProtocol,
  request: ModelRequest,
  options: Parameters<ModelProtocol['call']>[1],
  spend: (usage: Usage | undefined) => void,
): Promise<ModelResponse> {
  try {
    const response = await model.call(request, options);
    spend(response.usage);
    return response;
  } catch (error) {
    if (error instanceof ModelError && error.usage) spend(error.usage);
    throw error;
  }
}

/** One question with no Tools. An answer that is empty, cut off or refused is an error. */
export async function ask(
  { model, signal }: ContextWork,
  { purpose, system, content }: { purpose: ModelRequest['purpose']; system: string; content: string },
): Promise<string> {
  const request: ModelRequest = { purpose, system, tools: [], messages: [{ role: 'user', content }] };
  const { text, stop_reason } = await model.call(request, { signal });
  signal.throwIfAborted();
  if (stopKindOf(stop_reason) !== 'normal') throw new Error(`The model stopped early (${stop_reason}).`);
  if (typeof text !== 'string' || !text.trim()) throw new Error('The model gave no text.');
  return text.trim();
}
