import type { Arguments, EvaluationRequest, EvaluatorProtocol, Verdict } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import { valueAt } from '../safety/controls.ts';
import type { JudgeOptions } from './model-evaluator.ts';

export function fillPostCondition(template: string, input: Arguments): string {
  return template.replaceAll(/\{([\w.]+)\}/g, (placeholder, path: string) => {
    const value = valueAt(input, path);
    if (value == null) return placeholder;
    return typeof value === 'string' ? value : JSON.stringify(value);
  });
}

/** The evaluator leaf: one attempt at one verdict. An evaluator's bare word is no verdict: it must give evidence. */
export async function judge(
  request: EvaluationRequest,
  evaluator: EvaluatorProtocol,
  options: JudgeOptions,
): Promise<Verdict> {
  const raw: unknown = await evaluator.evaluate(request, options);
  return (isMapping(raw) ? raw : {}) as unknown as Verdict;
}
