import { stopKindOf } from '../../protocols/leaves.ts';
import { ModelError, type ModelProtocol, type ModelRequest, type ModelResponse } from '../../protocols/model.ts';
import { isMapping } from '../../protocols/parse-config.ts';
import type { EvaluatorProtocol, Verdict } from '../../protocols/verdict.ts';
import { parseJson } from '../../text/json.ts';
import { backOffMs } from '../model/decide.ts';
import { sleep } from '../timing.ts';
import { judgePrompt } from './judge-prompt.ts';

/** `onCall` lets the Task's budget count a call for which the server reported no usage. */
export type JudgeOptions = Parameters<EvaluatorProtocol['evaluate']>[1] & {
  onCall?: (request: ModelRequest, response: ModelResponse) => void;
};

/** An evaluator that asks a model. Anything but a verdict in JSON, fenced or not, is a protocol violation. */
export function modelEvaluator(model: ModelProtocol): EvaluatorProtocol {
  return {
    name: `model ${model.name ?? 'with no name'}`,
    async evaluate(request, { signal, onUsage, onCall }: JudgeOptions) {
      const asked = judgePrompt(request);
      let response: ModelResponse;
      try {
        response = await model.call(asked, { signal });
      } catch (error) {
        // The evaluation chart tries again as soon as this rejects.
        if (error instanceof ModelError && error.kind === 'transient') await sleep(backOffMs(error, 0), signal);
        throw error;
      }
      if (response.usage) onUsage?.(response.usage);
      onCall?.(asked, response);
      if (stopKindOf(response.stop_reason) !== 'normal') throw new Error(`the model stopped: ${response.stop_reason}`);
      const answer = parseJson(response.text ?? '');
      const asks = request.goal && isMapping(answer) && answer.status === 'question';
      return (asks ? { status: 'success', evidence: [], question: true } : answer) as Verdict;
    },
  };
}
