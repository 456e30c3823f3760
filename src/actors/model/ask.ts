import { type ModelProtocol, type ModelRequest, stopKindOf } from '../../protocols/index.ts';

/** What the context may use for work of its own. `model` counts towards the Task's token use. */
export interface ContextWork {
  model: ModelProtocol;
  signal: AbortSignal;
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
