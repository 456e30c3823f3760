import type { EvaluatorProtocol, Verdict } from '../protocols/index.ts';
import type { Random } from '../sim/world/random.ts';

const PASSED: Verdict = { status: 'success', evidence: ['The action appears to have worked.'] };

/** Turns a share of an evaluator's `success` and `failure` verdicts into their opposite. `process` stays. */
export function noisyEvaluator(exact: EvaluatorProtocol, accuracy: number, random: Random): EvaluatorProtocol {
  return {
    async evaluate(request, options) {
      const verdict = await exact.evaluate(request, options);
      if (verdict.status === 'process') return verdict;
      const passed = (verdict.status === 'success') === random() < accuracy;
      // Right and wrong verdicts read alike, or the acting model could tell them apart.
      return passed
        ? PASSED
        : { status: 'failure', evidence: [], failure_reason: 'The action does not appear to have worked.' };
    },
  };
}

/** Lets each action run to its end, and passes it. The Scene Graph is updated, but no verdict tells anything. */
export function passingEvaluator(exact: EvaluatorProtocol): EvaluatorProtocol {
  return {
    async evaluate(request, options) {
      const { status } = await exact.evaluate(request, options);
      return status === 'process' ? { status, evidence: [] } : PASSED;
    },
  };
}
