/** What is checked in a reply, whichever API brought it. */
import { ModelError, type ModelResponse, stopKindOf } from '../protocols/index.ts';
import { writesCall } from './call-as-text.ts';
import { BAD_CALL_ADVICE } from './failures.ts';
import { AfterReasoning, withoutReasoning } from './reasoning.ts';
import type { Adapter } from './wire.ts';

const AS_TEXT = {
  problem:
    'the model wrote a Tool Call as plain text, so nothing ran. Check that the server parses Tool Calls (llama.cpp needs --jinja, vLLM its --tool-call-parser).',
  advice:
    'You wrote a Tool Call as text, so nothing ran. Make it a real Tool Call. If you meant to report, use plain sentences.',
};
const LOST = { problem: 'the server announced a Tool Call and sent none', advice: BAD_CALL_ADVICE };
const EMPTY = {
  problem: 'the model returned neither text nor a Tool Call',
  advice: 'It held no Tool Call and no report. Finish your reasoning, then give one of them.',
};

/** Keeps reasoning out of the text and its stream, and asks again for a decision that only looks like a report. */
export function checkingReplies(send: Adapter): Adapter {
  // Such a model's reasoning looks like its answer until the closing mark, so its text is no longer streamed.
  let leavesUnopened = false;
  return async (request, options) => {
    const filter = new AfterReasoning();
    let streamed = false;
    const onText = (fragment: string): void => {
      const text = leavesUnopened ? '' : filter.add(fragment);
      if (!text) return;
      streamed = true;
      options.onText?.(text);
    };
    const raw = await send(request, { ...options, onText });
    const { text, unopened } = withoutReasoning(raw.text ?? '');
    leavesUnopened ||= unopened;
    const response = { ...raw, text };
    const fault = request.tools.length > 0 && faultOf(response, () => writesCall(text, request));
    if (fault) throw new ModelError('transient', fault.problem, { ...fault, retryAfterMs: 0, usage: raw.usage });
    if (text && !streamed) options.onText?.(text);
    return response;
  };
}

function faultOf({ text, tool_calls, stop_reason }: ModelResponse, written: () => boolean): typeof LOST | undefined {
  if (tool_calls?.length || stopKindOf(stop_reason) !== 'normal') return undefined;
  if (written()) return AS_TEXT;
  if (/^(tool_calls|tool_use|function_call)$/i.test(stop_reason ?? '')) return LOST;
  return text?.trim() ? undefined : EMPTY;
}
