import { ConfigError, type ConfigProblem } from '../../protocols/errors.ts';
import type { Arguments, CallPlan, Config, HarnessParts, Tool } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import { nearest } from '../../text/nearest.ts';
import { baseKindOf } from '../safety/base-safety.ts';
import { needsApproval } from '../safety/controls.ts';

const DEFAULT_MAX_SEGMENTS = 8;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function postConditionOf(tool: Tool, { evaluation }: Config): string | undefined {
  const configured = Object.hasOwn(evaluation.post_conditions, tool.name);
  return configured ? evaluation.post_conditions[tool.name] : tool.postCondition?.trim() || undefined;
}

export const isSegmented = (tool: Tool, config: Config): boolean =>
  tool.segmented === true || config.evaluation.segment_tools.includes(tool.name);

/** How a call with these arguments is to be run. */
export function planCall(tool: Tool, input: Arguments, config: Config, parts: HarnessParts): CallPlan {
  const segmented = isSegmented(tool, config);
  const timeoutMs = typeof tool.timeoutMs === 'function' ? tool.timeoutMs(input) : tool.timeoutMs;
  return {
    effect: tool.effect,
    evaluated: postConditionOf(tool, config) !== undefined,
    segmented,
    maxSegments: segmented ? (config.evaluation.max_segments ?? tool.maxSegments ?? DEFAULT_MAX_SEGMENTS) : 1,
    timeoutMs: Math.min(
      timeoutMs && timeoutMs > 0 ? timeoutMs : config.safety.tool_timeout_sec * 1000,
      LONGEST_TIMER_MS,
    ),
    watched: tool.effect === 'motion' && config.safety.poll_hz > 0 && baseKindOf(tool, config) !== undefined,
    grounded: tool.effect === 'motion' && config.controls.effects !== 'all',
    needsApproval: needsApproval(tool, config),
    reviewed: parts.hooks?.some((hook) => hook.afterTool) ?? false,
  };
}

/** Refuses, at start, a set-up in which a Tool would run without the check that it was meant to have. */
export function checkTools(tools: readonly Tool[], config: Config, parts: HarnessParts): void {
  const problems: ConfigProblem[] = [];
  const { evaluation, controls, safety } = config;
  const known = tools.map(({ name }) => name);
  const listed: [path: string[], names: string[]][] = [
    [['evaluation', 'required_tools'], evaluation.required_tools],
    [['evaluation', 'segment_tools'], evaluation.segment_tools],
    [['evaluation', 'post_conditions'], Object.keys(evaluation.post_conditions)],
    [['safety', 'base_tools'], Object.keys(safety.base_tools)],
    [['safety', 'resting_tools'], safety.resting_tools],
    [['controls', 'sandbox'], Object.keys(controls.sandbox)],
    [['controls', 'approval', 'tools'], [controls.approval.tools].flat().filter((name) => name !== 'motion')],
  ];
  for (const [path, names] of listed)
    for (const name of names.filter((each) => !known.includes(each))) {
      const hint = known.length ? ` The nearest is "${nearest(name, known)}".` : '';
      problems.push({ path, message: `no Tool is named "${name}".${hint}` });
    }
  for (const tool of tools) {
    const problem = problemWith(tool, config, parts);
    if (problem) problems.push({ path: [], message: `Tool "${tool.name}" ${problem}` });
  }
  if (problems.length) throw new ConfigError(problems);
}

function problemWith(tool: Tool, config: Config, parts: HarnessParts): string | undefined {
  const condition = postConditionOf(tool, config);
  const segmented = isSegmented(tool, config);
  if (!condition && (segmented || config.evaluation.required_tools.includes(tool.name)))
    return 'must be evaluated, but has no post-condition. Give it one, or add it to evaluation.post_conditions.';
  if (condition && !parts.postExecutionObservationProvider)
    return 'is evaluated, but nothing gives its evidence. Supply postExecutionObservationProvider, robot.mcp.evidence or, in the kit, @robot.observe.';
  if (segmented && baseKindOf(tool, config) === 'move')
    return 'is a relative move, which each segment would repeat. It cannot be a segment Tool.';
  const declared = tool.inputSchema.properties;
  if (!isMapping(declared)) return undefined;
  const bounded = Object.keys(config.controls.sandbox[tool.name] ?? {}).map((path) => path.split('.')[0]!);
  const stray = bounded.find((name) => !Object.hasOwn(declared, name));
  return stray && `has no argument "${stray}", which controls.sandbox bounds.`;
}
