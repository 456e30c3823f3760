import { redactor } from '../../config/secrets.ts';
import { stopKindOf } from '../../protocols/leaves.ts';
import {
  ModelError,
  type ModelProtocol,
  type ModelRequest,
  type ModelResponse,
  type Usage,
} from '../../protocols/model.ts';
import type { EvaluatorProtocol, Verdict } from '../../protocols/verdict.ts';
import { isMapping, parseJson } from '../../text/json.ts';
import { metered } from '../model/ask.ts';
import { backOffMs } from '../model/decide.ts';
import { sleep } from '../timing.ts';
import { judgePrompt } from './judge-prompt.ts';

/** A Task gives these two, to price each call, and to estimate one for which the server reported no usage. */
export type JudgeOptions = Parameters<EvaluatorProtocol['evaluate']>[1] & {
  onSpent?: (model: string | undefined, usage: Usage | undefined) => void;
  onCall?: (request: ModelRequest, response: ModelResponse) => void;
};

/** An evaluator that asks a model. Anything but a verdict in JSON, fenced or not, is a protocol violation. */
export function modelEvaluator(model: ModelProtocol): EvaluatorProtocol {
  return {
    name: `model ${model.name ?? 'with no name'}`,
    async evaluate(request, { signal, onUsage, onSpent, onCall }: JudgeOptions) {
      const asked = redactor()(judgePrompt(request));
      let response: ModelResponse;
      try {
        response = await metered(model, asked, { signal }, (usage) =>
          onSpent ? onSpent(model.name, usage) : usage && onUsage?.(usage),
        );
      } catch (error) {
        // The evaluation chart tries again as soon as this rejects.
        if (error instanceof ModelError && error.kind === 'transient') await sleep(backOffMs(error, 0), signal);
        throw error;
      }
      onCall?.(asked, response);
      if (stopKindOf(response.stop_reason) !== 'normal') throw new Error(`the model stopped: ${response.stop_reason}`);
      const answer = parseJson(response.text ?? '');
      const asks = request.goal && isMapping(answer) && answer.status === 'question';
      const verdict = (asks ? { status: 'success', evidence: [], question: true } : answer) as Verdict;
      return response.scripted && isMapping(answer) ? { ...verdict, scripted: true } : verdict;
    },
  };
}
