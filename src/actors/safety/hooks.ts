import { messageOf } from '../../protocols/errors.ts';
import type { Hook, HookCall, HookContext, HookDecision } from '../../protocols/hooks.ts';
import type { BaseClearance, Side } from '../../protocols/observation.ts';
import { isMapping } from '../../protocols/parse-config.ts';
import type { Sensed } from '../../protocols/poller.ts';
import type { Arguments } from '../../protocols/tool.ts';
import { refusal, resultOf, sameArguments } from '../task/results.ts';
import type { TaskRun } from '../task/task-run.ts';
import { yieldToEventLoop } from '../timing.ts';
import { readEnvelope } from '../tools/envelope.ts';
import { copy } from '../tools/copy.ts';
import { baseKindOf, filterBase, minimumClearance, refuseCreep, tooTight } from './base-safety.ts';
import { checkAllowance, checkBounds } from './controls.ts';

type Block = Extract<HookDecision, { block: string }>;

/** Decides whether the next segment may run, and with which arguments. A hook that throws rejects this. */
export async function preHooks(run: TaskRun, signal: AbortSignal): Promise<boolean> {
  const { call } = run;
  if (call.segment > 0) await lookAgain(run, signal);
  const outcome = checkEvidence(run) ?? (await admit(run, signal));
  signal.throwIfAborted();
  if ('block' in outcome) {
    call.refusal = refusal(outcome.kind ?? 'blocked_by_hook', outcome.block);
    return false;
  }
  Object.assign(call, outcome);
  return true;
}

/** Between segments. The cameras are read only if a hook is there to look. */
async function lookAgain(run: TaskRun, signal: AbortSignal): Promise<void> {
  await yieldToEventLoop();
  const { robot, parts } = run.session;
  const { observationProvider, hooks } = parts;
  if (!observationProvider || !hooks?.some((hook) => hook.beforeTool !== undefined)) return;
  const { observation } = await robot.senses.read({ observationProvider }, run.turn, run.limits.senseTimeoutMs, signal);
  run.evidence = { ...run.evidence, observation };
}

function checkEvidence({ call, evidence, session, motions }: TaskRun): Block | undefined {
  if (call.tool!.effect !== 'motion') return undefined;
  if (session.robot.hardware.driverGone)
    return { block: "The robot's driver has been closed, so nothing could stop a motion.", kind: 'robot_fault' };
  const { problem } = evidence.observation;
  if (problem)
    return { block: `The robot does not move without an Observation: ${problem}.`, kind: 'observation_unavailable' };
  if (motions > 0 || !session.robot.movedSince(evidence.taken)) return undefined;
  return { block: 'Another Task moved the robot while you decided. Look again.', kind: 'superseded' };
}

/** The user's hooks come first, so that nothing they rewrite can get past base safety or the sandbox. */
async function admit(run: TaskRun, signal: AbortSignal): Promise<Block | { arguments: Arguments; rewrites: string[] }> {
  const { call } = run;
  const { config, parts } = run.session;
  const tool = call.tool!;
  const start = call.approved ? call.arguments : call.requested;
  let input = start;
  const rewrites = call.approved ? [...call.rewrites] : [];
  const apply = (decision: HookDecision): Block | undefined => {
    if (!decision || 'block' in decision) return decision ?? undefined;
    input = decision.rewrite;
    if (decision.reason) rewrites.push(decision.reason);
    return undefined;
  };

  let clearance = await readClearance(run, signal);
  const readAt = performance.now();
  const context = contextOf(run, signal, clearance.value);
  const spent = apply(checkAllowance(tool, context.task, config, run.unreportedTokens));
  if (spent) return spent;
  for (const hook of parts.hooks ?? []) {
    if (!hook.beforeTool) continue;
    const asked = {
      name: tool.name,
      arguments: copy(input),
      effect: tool.effect,
      segment: call.segment + 1,
    };
    const blocked = apply(await named(hook, async () => readDecision(await hook.beforeTool!(asked, context))));
    signal.throwIfAborted();
    if (blocked) return blocked;
  }
  if (performance.now() - readAt > config.safety.stale_reading_sec * 1000) clearance = await readClearance(run, signal);
  const blocked =
    apply(filterBase(tool, input, clearance, config)) ??
    apply(refuseCreep(tool, input, clearance, config, obstacleSide(run, clearance.value))) ??
    apply(checkBounds(tool, input, config));
  if (blocked) return blocked;
  if (sameArguments(input, start)) return { arguments: start, rewrites };

  if (call.approved)
    return {
      block: `The approved call is no longer safe as it stands. ${rewrites.at(-1) ?? ''}`.trim(),
      kind: 'approval_stale',
    };
  const checked = await tool.validate(copy(input));
  if ('problem' in checked)
    return { block: `A hook rewrote the arguments into ones that do not fit: ${checked.problem}.` };
  // Only the defaults are taken: the other values have been through the schema's transforms once already.
  return { arguments: { ...checked.value, ...input }, rewrites };
}

/** The side of the last safety halt, until it is seen to be free. One that no sensor sees counts for that Task alone. */
function obstacleSide({ id, session: { robot, config } }: TaskRun, clearance?: BaseClearance): Side | undefined {
  const { obstacle } = robot;
  if (!obstacle || !clearance) return undefined;
  const forgiven = clearance[`${obstacle.side}_m`] === null && obstacle.taskId !== id;
  if (forgiven || !tooTight(clearance, obstacle.side, minimumClearance(config))) robot.obstacle = undefined;
  return robot.obstacle?.side;
}

async function readClearance(
  { call, session, turn, limits }: TaskRun,
  signal: AbortSignal,
): Promise<Sensed<BaseClearance>> {
  const { baseClearanceProvider } = session.parts;
  if (!baseClearanceProvider || !baseKindOf(call.tool!, session.config)) return {};
  return (await session.robot.senses.read({ baseClearanceProvider }, turn, limits.senseTimeoutMs, signal)).clearance;
}

/** `false` or a misspelt key is surely meant to do something, so it must not pass as "no objection". */
function readDecision(raw: unknown): HookDecision {
  if (raw == null) return undefined;
  if (isMapping(raw) && typeof raw.block === 'string')
    return {
      block: raw.block || 'A hook refused this call.',
      kind: typeof raw.kind === 'string' ? raw.kind : undefined,
    };
  if (isMapping(raw) && !('block' in raw) && isMapping(raw.rewrite))
    return { rewrite: copy(raw.rewrite), reason: typeof raw.reason === 'string' ? raw.reason : undefined };
  throw new TypeError('it must return nothing, { block: reason } or { rewrite: arguments }');
}

/** Lets each post-execution hook read the result. Resolves to whether it is still a success. */
export async function postHooks(run: TaskRun, signal: AbortSignal): Promise<boolean> {
  const { call } = run;
  const tool = call.tool!;
  const context = contextOf(run, signal);
  let result = resultOf(call, 'returned');
  for (const hook of run.session.parts.hooks ?? []) {
    const asked: HookCall = { name: tool.name, arguments: call.arguments, effect: tool.effect, segment: call.segment };
    const raw = await named(hook, async () => hook.afterTool?.(copy(asked), copy(result), context));
    signal.throwIfAborted();
    if (raw == null) continue;
    const changed = readEnvelope(raw).result;
    const { evaluator_verdict, executed_arguments } = result;
    result =
      result.success || !changed.success
        ? { ...changed, evaluator_verdict, executed_arguments }
        : { ...changed, ...result };
  }
  call.reviewed = result;
  return result.success;
}

async function named<T>(hook: Hook, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw new Error(`${hook.name ? `${hook.name}: ` : ''}${messageOf(error)}`, { cause: error });
  }
}

function contextOf(run: TaskRun, signal: AbortSignal, clearance?: BaseClearance): HookContext {
  const { id, userId, motions, usage, startedAt, observation } = run;
  const task = { id, userId, motions, usage: { ...usage }, elapsedMs: performance.now() - startedAt };
  return { signal, observation, clearance: clearance && { ...clearance }, task };
}
