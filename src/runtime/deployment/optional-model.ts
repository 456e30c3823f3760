/** For a deployment in which a person or an agent decides. The configured model is used only if it opens. */
import { type Config, messageOf } from '../../protocols/index.ts';
import { createModel } from '../assemble.ts';
import type { Session } from '../session.ts';
import { withNoModel } from './site.ts';

export interface OptionalModel {
  config: Config;
  /** Makes sure that a session never calls the stand-in. One whose factory has brought a model keeps that. */
  settle: (session: Session) => void;
}

export async function optionalModel(config: Config, simulated: boolean): Promise<OptionalModel> {
  const planned = simulated && config.llm.provider === 'planner';
  const opening = planned ? Promise.resolve() : createModel(config.llm, { baseDir: config.paths.base_dir });
  const problem = await opening.then(() => undefined, messageOf);
  if (!problem) return { config, settle: () => {} };
  const { llm } = withNoModel(config);
  const standIn = await createModel(llm);
  const { llm: judge } = config.evaluation;
  const why = `Thea has no model of its own: ${problem}`;
  const refuse = (): Promise<never> => Promise.reject(new Error(why));
  return {
    // A judge that names no provider would borrow the stand-in's.
    config: { ...config, llm, evaluation: { ...config.evaluation, llm: judge?.provider ? judge : undefined } },
    settle(session) {
      if (session.model.name !== standIn.name) return;
      session.noModel = why;
      session.model = { call: refuse };
      if (!session.parts.evaluator) session.judges.fallback = { evaluate: refuse };
    },
  };
}
