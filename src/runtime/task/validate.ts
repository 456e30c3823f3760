import { problemWithSteps } from '../../actors/routines/check-steps.ts';
import { opensSteps } from '../../actors/routines/tools.ts';
import { hasUnusedClearance } from '../../actors/safety/base-safety.ts';
import { isAllowed } from '../../actors/safety/controls.ts';
import { copy } from '../../actors/tools/copy.ts';
import { planCall, postConditionOf } from '../../actors/tools/plan.ts';
import { INTERNAL_TOOL } from '../../actors/tools/registry.ts';
import { refusal } from '../../actors/tools/results.ts';
import { inCameraPixels } from '../../actors/tools/seen-pictures.ts';
import { strayArgument } from '../../actors/tools/stray-arguments.ts';
import type { Validated } from './changes.ts';
import type { TaskRun } from './task-run.ts';

/** Finds the Tool and checks the arguments. */
export async function validate(run: TaskRun, signal: AbortSignal): Promise<Validated> {
  const { call } = run;
  const { config, parts, tools, judges } = run.session;
  const refuse = (kind: string, reason: string): Validated => ({ plan: null, refusal: refusal(kind, reason) });
  if (call.name === INTERNAL_TOOL)
    return refuse('internal_tool_not_model_callable', 'The harness evaluates actions by itself. You cannot call this.');
  const tool = run.toolNamed(call.name);
  const searches = call.isStep && run.state.routine?.searchTool === call.name;
  if (!tool || (tool.byHand && !run.decider.byHand && !searches)) {
    const names = run.tools.map(({ name }) => name).join(', ') || 'none';
    return refuse('unknown_tool', `There is no Tool named "${call.name}". The Tools are: ${names}.`);
  }
  if (!searches && !isAllowed(tool.name, config, run.userId))
    return refuse('tool_not_allowed', `${tool.name} is not on the allow-list for this user.`);
  if (call.malformed) return refuse('invalid_tool_arguments', `${call.malformed} Nothing ran. Send the call again.`);
  const bad = (problem: string): Validated =>
    refuse('invalid_tool_arguments', `Bad arguments for ${tool.name}: ${problem}.`);
  const read = inCameraPixels(tool, call.input, run.state.decision!.seen);
  if ('problem' in read) return bad(read.problem);
  const checked = await tool.validate(copy(read.value));
  signal.throwIfAborted();
  if ('problem' in checked) return bad(checked.problem);
  const stray = config.controls.extra_arguments === 'refuse' && strayArgument(tool.inputSchema, call.input);
  if (stray) return bad(stray);
  const { seen } = run.state.decision!;
  const amiss = opensSteps(tool) && (await problemWithSteps(tool.opens(checked.value), run.tools, seen));
  if (amiss) return refuse('invalid_tool_arguments', `Nothing ran. In ${tool.name}, ${amiss.replace(/\.$/, '')}.`);
  const { effects } = config.controls;
  const grounded = effects !== 'all' && tool.effect === 'motion' ? refusal(effects, 'Nothing may move.') : undefined;
  if (!grounded && !run.options.judge && judges.missing && postConditionOf(tool, config))
    return refuse('evaluator_unavailable', `Nothing could judge ${tool.name}. ${judges.missing}`);
  const measured = tool.effect === 'motion' && run.session.robot.hardware.monitor.measures;
  const plan = planCall(tool, checked.value, config, parts);
  // Clearance that no Tool is filtered by is meant for one of them.
  const watched =
    plan.watched ||
    (tool.effect === 'motion' && config.safety.poll_hz > 0 && hasUnusedClearance([...tools], config, parts));
  return {
    plan: Object.assign(plan, { measured, watched }),
    refusal: grounded,
    valid: { tool, arguments: checked.value, points: read.points },
  };
}
