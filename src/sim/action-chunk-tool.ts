import type { ToolOptions } from '../actors/tools/define-tool.ts';
import type { Arguments, Awaitable, ToolContext, ToolResult, Verdict } from '../protocols/index.ts';
import { ConfigError } from '../protocols/index.ts';
import type { Action, SimulationEpisode } from './episode.ts';

/** Yields one action, or a chunk of them, at a time. It may return a result, such as why it gave up. */
export type Policy =
  | Iterable<Action | readonly Action[], ToolResult | void>
  | AsyncIterable<Action | readonly Action[], ToolResult | void>;

/** Always that of the segment which is running: read `signal` from it when you need it, and do not keep it. */
export type PolicyContext = Pick<ToolContext, 'signal' | 'segment' | 'progress'>;

export interface ActionChunkToolOptions<Episode, Input> extends Omit<ToolOptions<Input>, 'run' | 'effect' | 'halt'> {
  policy: (episode: Episode, input: Input, context: PolicyContext) => Policy;
  /** Actions in one segment. By default a segment lasts until the policy or the episode ends. */
  segmentSteps?: number;
  /**
   * The Tool's own sub-goal, checked after each segment in place of the whole task. `false` is `process` until
   * the policy has `finished`, and then `failure`.
   */
  check?: (episode: Episode, input: Input, state: { finished: boolean }) => Awaitable<boolean | Verdict>;
}

/** A Tool that is not yet bound to a simulator. A `SimulationRuntime` binds it. */
export type ActionChunkTool<Episode = SimulationEpisode> = ActionChunkToolOptions<Episode, Arguments>;

/** Makes a Tool out of a policy. One with a post-condition runs in segments, unless `segmented` is false. */
export function actionChunkTool<Episode extends SimulationEpisode = SimulationEpisode, Input = Arguments>(
  options: ActionChunkToolOptions<Episode, Input>,
): ActionChunkTool<Episode> {
  const { name, segmentSteps, postCondition, segmented = postCondition !== undefined } = options;
  if (typeof options.policy !== 'function') throw new ConfigError(`Tool "${name}" needs a \`policy\` function.`);
  if (segmentSteps !== undefined && !(Number.isInteger(segmentSteps) && segmentSteps > 0))
    throw new ConfigError(`Tool "${name}" has segmentSteps ${segmentSteps}: use a whole number above 0.`);
  if (segmentSteps !== undefined && !segmented)
    throw new ConfigError(`Tool "${name}" has segmentSteps, so it needs a postCondition and must be segmented.`);
  return { ...options, segmented } as unknown as ActionChunkTool<Episode>;
}
