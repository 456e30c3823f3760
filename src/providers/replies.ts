/** What is checked in a reply, whichever API brought it. */
import { ModelError, type ModelRequest, type ModelResponse, stopKindOf } from '../protocols/index.ts';
import { leavesArguments, writesCall } from './call-as-text.ts';
import { BAD_CALL_ADVICE } from './failures.ts';
import { AfterReasoning, withoutReasoning, withoutSpecialTokens } from './reasoning.ts';
import type { Adapter } from './wire.ts';

const AS_TEXT = {
  problem:
    'the model wrote a Tool Call as plain text, so nothing ran. Check that the server parses Tool Calls (llama.cpp needs --jinja, vLLM its --tool-call-parser).',
  advice:
    'You wrote a Tool Call as text, so nothing ran. Make it a real Tool Call. If you meant to report, use plain sentences.',
};
const LOST = { problem: 'the server announced a Tool Call and sent none', advice: BAD_CALL_ADVICE };
const HALF = { problem: 'the server left the arguments of a Tool Call in the text', advice: BAD_CALL_ADVICE };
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
      const text = leavesUnopened ? '' : withoutSpecialTokens(filter.add(fragment));
      if (!text) return;
      streamed = true;
      options.onText?.(text);
    };
    const raw = await send(request, { ...options, onText });
    const { text: marked, unopened } = withoutReasoning(raw.text ?? '');
    leavesUnopened ||= unopened;
    const fault = request.tools.length > 0 && faultOf({ ...raw, text: marked }, request);
    if (fault) throw new ModelError('transient', fault.problem, { ...fault, retryAfterMs: 0, usage: raw.usage });
    const text = withoutSpecialTokens(marked);
    if (text && !streamed) options.onText?.(text);
    return { ...raw, text };
  };
}

function faultOf(response: ModelResponse, request: ModelRequest): typeof LOST | undefined {
  const { text = '', tool_calls, stop_reason } = response;
  if (stopKindOf(stop_reason) !== 'normal') return undefined;
  if (tool_calls?.length) return leavesArguments(response, request) ? HALF : undefined;
  if (writesCall(text, request)) return AS_TEXT;
  if (/^(tool_calls|tool_use|function_call)$/i.test(stop_reason ?? '')) return LOST;
  return withoutSpecialTokens(text).trim() ? undefined : EMPTY;
}
