import { isMapping } from '../../protocols/parse-config.ts';
import type { Arguments } from '../../protocols/tool.ts';
import type { Verdict, VerdictStatus } from '../../protocols/verdict.ts';
import { readObservation } from '../observation/visuals.ts';
import { valueAt } from '../safety/controls.ts';
import type { TaskRun } from '../task/task-run.ts';
import { postConditionOf } from '../tools/plan.ts';
import type { JudgeOptions } from './model-evaluator.ts';

function fillPostCondition(template: string, input: Arguments): string {
  return template.replaceAll(/\{([\w.]+)\}/g, (placeholder, path: string) => {
    const value = valueAt(input, path);
    if (value == null) return placeholder;
    return typeof value === 'string' ? value : JSON.stringify(value);
  });
}

export async function capture(run: TaskRun, signal: AbortSignal): Promise<void> {
  const { call, session } = run;
  const run_id = call.result!.run_id!;
  const raw = await session.parts.postExecutionObservationProvider!.capture(run_id, { signal });
  signal.throwIfAborted();
  const observation = readObservation(raw, { factsCount: true });
  const post_condition = fillPostCondition(postConditionOf(call.tool!, session.config)!, call.arguments);
  call.evidence = { post_condition, observation };
  run.detail({ type: 'evidence', run_id, ...call.evidence });
}

/** The evaluator actor: one attempt at one verdict. */
export async function judge(run: TaskRun, signal: AbortSignal): Promise<VerdictStatus | 'malformed'> {
  const { call, session } = run;
  const options: JudgeOptions = {
    signal,
    onUsage: (usage) => run.spend(usage),
    onCall: (request, response) => run.estimate(request, response),
  };
  const raw = await session.evaluator.evaluate({ ...call.evidence! }, options);
  signal.throwIfAborted();
  call.judged = readVerdict(raw);
  return call.judged?.status ?? 'malformed';
}

function readVerdict(raw: unknown): Verdict | undefined {
  if (!isMapping(raw)) return undefined;
  const { status, evidence, failure_reason } = raw;
  if (!Array.isArray(evidence) || !evidence.every((line) => typeof line === 'string')) return undefined;
  if (status === 'success' || status === 'process') return { status, evidence: [...evidence] };
  const explained = status === 'failure' && typeof failure_reason === 'string' && failure_reason.trim();
  return explained ? { status, evidence: [...evidence], failure_reason } : undefined;
}
