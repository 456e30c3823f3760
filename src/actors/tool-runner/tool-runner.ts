import type { Returned, RunnerReply, Tool, ToolContext, ToolResult } from '../../protocols/index.ts';
import { messageOf } from '../../protocols/index.ts';
import { askToHalt } from '../hardware-driver/hardware.ts';
import { watchFrames } from '../../runtime/task/watch.ts';
import type { TaskRun } from '../../runtime/task/task-run.ts';
import { copy } from '../tools/copy.ts';
import { readEnvelope } from '../tools/envelope.ts';

/** Failures by which a Tool, or the server behind it, broke down. Neither says how the robot was left. */
const BREAKDOWNS = ['tool_protocol_violation', 'mcp_tool_error'];

/** Before the deadline of a halt, a call that has still not answered is given up on, so that its halt can be confirmed. */
const LAST_CHANCE_MS = 1500;
const BLIND_PATIENCE_MS = 700;
/** A robot that keeps this share of its speed from one halt to the next is still being commanded. */
const FULL_PACE = 0.7;

/** The tool runner, as an actor. A further `abort` gives up on remote work that does not end, and tries again to stop it. */
export function startRunner(
  run: TaskRun,
  receive: (listener: () => void) => void,
  sendBack: (reply: RunnerReply) => void,
): () => void {
  const tool = run.call.tool!;
  const moves = tool.effect === 'motion';
  const controller = new AbortController();
  const giveUp = moves ? new AbortController() : controller;
  let abortedAt: number | undefined;
  let keptPace = false;
  let settled = false;
  let busy = true;
  // Made now, because its stack trace would delay the halt.
  const why = moves ? new DOMException('This operation was aborted', 'AbortError') : undefined;
  const abandon = (): void => (settled ? undefined : [controller, giveUp].forEach((each) => each.abort(why)));
  const reply = (ending: RunnerReply): void => {
    settled = ending.type !== 'abandoned';
    sendBack(ending);
  };
  if (moves) run.session.robot.abortMotion = abandon;
  else if (tool.effect === 'read') run.session.robot.latestRead = { name: tool.name, at: performance.now() };
  receive(() => {
    if (settled) return;
    controller.abort(why);
    // Only its answer shows that a remote call has ended. That is worth waiting for, unless the call keeps the robot going.
    const atPace = run.session.robot.hardware.monitor.pace >= FULL_PACE;
    if (abortedAt !== undefined && ((atPace && keptPace) || performance.now() - abortedAt >= patienceMs(run)))
      giveUp.abort(why);
    abortedAt ??= performance.now();
    keptPace = atPace;
    if (busy) return;
    busy = true;
    void stopRemotely(tool, run, reply).finally(() => (busy = false));
  });
  void runSegment(run, controller.signal, reply, giveUp.signal).finally(() => (busy = false));
  return abandon;
}

function patienceMs({ session: { config, robot } }: TaskRun): number {
  const longest = config.safety.halt_timeout_sec * 1000 - LAST_CHANCE_MS;
  return robot.hardware.monitor.measures ? longest : Math.min(longest, BLIND_PATIENCE_MS);
}

/** One segment of the open call. Its last reply, unless that is `abandoned`, means that the Tool has settled. */
export async function runSegment(
  run: TaskRun,
  signal: AbortSignal,
  reply: (reply: RunnerReply) => void,
  giveUp = signal,
): Promise<void> {
  const { call } = run;
  const tool = call.tool!;
  // A cancel that is already on its way through the charts arrives before the Tool starts.
  await Promise.resolve();
  if (signal.aborted || !run.alive) return reply({ type: 'threw' });
  const unwatch = tool.effect === 'motion' ? watchFrames(run, signal) : undefined;
  let running = true;
  try {
    if (tool.effect !== 'motion' && call.segment === 1 && call.checkedAt !== undefined) {
      await run.session.robot.store.append({
        type: 'call',
        call_id: run.callId,
        name: tool.name,
        checked_at: call.checkedAt,
      });
      signal.throwIfAborted();
    }
    call.entered = true;
    const context = { ...contextOf(run, signal, () => running && !signal.aborted), giveUp };
    const { result, visuals } = readEnvelope(await tool.run(copy(call.arguments), context));
    if (!signal.aborted) Object.assign(call, { result, visuals });
    if (!signal.aborted && (visuals.length || run.session.parts.hooks?.some((hook) => hook.afterTool)))
      run.detail({ type: 'returned', result, visuals });
    const rests = tool.restsOnReturn === true || run.session.config.safety.resting_tools.includes(tool.name);
    reply({ type: 'returned', returned: returnedOf(result, rests, call.segment) });
  } catch (error) {
    if (!signal.aborted) call.cause = messageOf(error);
    const abandoned = tool.effect === 'motion' && isAbandoned(error);
    reply({ type: abandoned ? 'abandoned' : 'threw' });
    if (abandoned) await stopRemotely(tool, run, reply);
  } finally {
    running = false;
    unwatch?.();
  }
}

/** By name, so that it is still known when the Tool has its own copy of this package; also as another error's cause. */
function isAbandoned(error: unknown, depth = 0): boolean {
  return (
    error instanceof Error && depth < 8 && (error.name === 'AbandonedCallError' || isAbandoned(error.cause, depth + 1))
  );
}

async function stopRemotely(tool: Tool, run: TaskRun, reply: (reply: RunnerReply) => void): Promise<void> {
  const { hardware } = run.session.robot;
  try {
    if (!tool.halt) return;
    await askToHalt(() => tool.halt!());
    reply({ type: 'threw' });
  } catch (error) {
    hardware.failure ??= messageOf(error);
  }
}

function returnedOf(
  { success, unconfirmed, moved, run_id, kind }: ToolResult,
  rests: boolean,
  segment: number,
): Returned {
  const ends = !success && (kind === 'query_user_timeout' || kind === 'query_user_cancelled') ? kind : null;
  // There is nothing to judge of a call that has moved nothing.
  if (!success && moved === false && segment === 1) return { success, hasRunId: false, ends, motion: 'ended' };
  const motion = rests ? 'ended' : !success && BREAKDOWNS.includes(kind as string) ? 'unknown' : undefined;
  return {
    success,
    hasRunId: run_id !== undefined,
    ends,
    motion,
    ...(success && unconfirmed === true && { unconfirmed }),
  };
}

function contextOf(run: TaskRun, signal: AbortSignal, live: () => boolean): ToolContext {
  const { name, segment } = run.call;
  return {
    signal,
    segment,
    callId: run.callId,
    observation: run.observation,
    sceneGraph: run.session.parts.sceneGraph,
    progress: (message, fraction) => {
      if (live()) run.emit({ type: 'tool_progress', name, segment, message: String(message), fraction });
    },
    say: (text, notification_type) => {
      if (live()) run.emit({ type: 'say', text: String(text), source: 'tool', notification_type });
    },
    ask: (question, timeoutMs) => run.questions.ask(question, timeoutMs, signal),
  };
}
