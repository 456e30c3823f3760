import type { ToolCall } from '../../protocols/model.ts';
import type { Visual } from '../../protocols/observation.ts';
import type { Arguments, Tool, ToolResult } from '../../protocols/tool.ts';
import type { EvaluationRequest, Verdict, VerdictKind } from '../../protocols/verdict.ts';

/** The data of one Tool Call, from the response that made it until it has its result. */
export interface OpenCall extends ToolCall {
  startedAt: number;
  /** Why its arguments could not be read. */
  malformed?: string;
  tool?: Tool;
  /** The valid arguments, before any hook. */
  requested: Arguments;
  /** The arguments as the hooks last admitted them. */
  arguments: Arguments;
  rewrites: string[];
  approved: boolean;
  evaluated: boolean;
  /** The result if it is refused. */
  refusal: ToolResult;
  /** Segments started. */
  segment: number;
  /** What the latest segment returned. */
  result?: ToolResult;
  visuals: Visual[];
  evidence?: EvaluationRequest;
  /** The evaluator's answer, which the evaluation chart makes into the verdict. */
  judged?: Verdict;
  verdict?: Verdict & { kind?: VerdictKind };
  /** The result after the post-execution hooks. */
  reviewed?: ToolResult;
  /** Why the Tool threw, or why the safety watch halted it. */
  cause?: string;
}

export function openCall({ id, name, input }: ToolCall, malformed?: string): OpenCall {
  const startedAt = performance.now();
  return {
    id,
    name,
    input,
    malformed,
    startedAt,
    requested: input,
    arguments: input,
    rewrites: [],
    approved: false,
    evaluated: false,
    refusal: { success: false, kind: 'blocked_by_hook', reason: 'The call was refused.' },
    segment: 0,
    visuals: [],
  };
}
