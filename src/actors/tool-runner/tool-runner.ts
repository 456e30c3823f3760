/** The tool runner: runs one segment of one Tool, and stops it when it is told to. */
import type { Config, Returned, RunnerReply, ToolContext, ToolResult, Visual } from '../../protocols/index.ts';
import { messageOf } from '../../protocols/index.ts';
import { askToHalt } from '../hardware-driver/hardware.ts';
import type { Robot } from '../hardware-driver/robot.ts';
import { copy } from '../tools/copy.ts';
import { readEnvelope } from '../tools/envelope.ts';
import type { OpenCall } from '../tools/open-call.ts';
import { brokeDown } from '../tools/results.ts';

/** The data behind its replies, which no chart holds. */
export type RunnerReport =
  | { type: 'tool_entered' }
  | { type: 'tool_returned'; result: ToolResult; visuals: Visual[] }
  | { type: 'call_failed'; cause: string };

export interface Segment {
  robot: Robot;
  config: Config;
  callId: string;
  call: Readonly<OpenCall>;
  alive(): boolean;
  report(report: RunnerReport): void;
  /** Returns what ends the polling of the cameras, if someone is looking. */
  watchFrames(signal: AbortSignal): (() => void) | undefined;
  context(signal: AbortSignal, giveUp: AbortSignal, live: () => boolean): ToolContext;
}

/** Before the deadline of a halt, a call that has still not answered is given up on, so that its halt can be confirmed. */
const LAST_CHANCE_MS = 1500;
const BLIND_PATIENCE_MS = 700;
/** A robot that keeps this share of its speed from one halt to the next is still being commanded. */
const FULL_PACE = 0.7;

/** A further `abort` gives up on remote work that does not end, and tries again to stop it. */
export function startRunner(
  segment: Segment,
  receive: (listener: () => void) => void,
  sendBack: (reply: RunnerReply) => void,
): () => void {
  const tool = segment.call.tool!;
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
  if (moves) segment.robot.abortMotion = abandon;
  else if (tool.effect === 'read') segment.robot.latestRead = { name: tool.name, at: performance.now() };
  receive(() => {
    if (settled) return;
    controller.abort(why);
    // Only its answer shows that a remote call has ended. That is worth waiting for, unless the call keeps the robot going.
    const atPace = segment.robot.hardware.monitor.pace >= FULL_PACE;
    if (abortedAt !== undefined && ((atPace && keptPace) || performance.now() - abortedAt >= patienceMs(segment)))
      giveUp.abort(why);
    abortedAt ??= performance.now();
    keptPace = atPace;
    if (busy) return;
    busy = true;
    void stopRemotely(segment, reply).finally(() => (busy = false));
  });
  void runSegment(segment, controller.signal, reply, giveUp.signal).finally(() => (busy = false));
  return abandon;
}

function patienceMs({ config, robot }: Segment): number {
  const longest = config.safety.halt_timeout_sec * 1000 - LAST_CHANCE_MS;
  return robot.hardware.monitor.measures ? longest : Math.min(longest, BLIND_PATIENCE_MS);
}

/** One segment of the open call. Its last reply, unless that is `abandoned`, means that the Tool has settled. */
async function runSegment(
  segment: Segment,
  signal: AbortSignal,
  reply: (reply: RunnerReply) => void,
  giveUp: AbortSignal,
): Promise<void> {
  const { call } = segment;
  const tool = call.tool!;
  // A cancel that is already on its way through the charts arrives before the Tool starts.
  await Promise.resolve();
  if (signal.aborted || !segment.alive()) return reply({ type: 'threw' });
  const unwatch = tool.effect === 'motion' ? segment.watchFrames(signal) : undefined;
  let running = true;
  try {
    if (tool.effect !== 'motion' && call.segment === 1 && call.checkedAt !== undefined) {
      await segment.robot.store.append({
        type: 'call',
        call_id: segment.callId,
        name: tool.name,
        checked_at: call.checkedAt,
      });
      signal.throwIfAborted();
    }
    segment.report({ type: 'tool_entered' });
    const context = segment.context(signal, giveUp, () => running && !signal.aborted);
    const { result, visuals } = readEnvelope(await tool.run(copy(call.arguments), context));
    if (!signal.aborted) segment.report({ type: 'tool_returned', result, visuals });
    const rests = tool.restsOnReturn === true || segment.config.safety.resting_tools.includes(tool.name);
    reply({ type: 'returned', returned: returnedOf(result, rests, call.segment) });
  } catch (error) {
    if (!signal.aborted) segment.report({ type: 'call_failed', cause: messageOf(error) });
    const abandoned = tool.effect === 'motion' && isAbandoned(error);
    reply({ type: abandoned ? 'abandoned' : 'threw' });
    if (abandoned) await stopRemotely(segment, reply);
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

async function stopRemotely(
  { call, robot: { hardware } }: Segment,
  reply: (reply: RunnerReply) => void,
): Promise<void> {
  const tool = call.tool!;
  try {
    if (!tool.halt) return;
    await askToHalt(() => tool.halt!());
    reply({ type: 'threw' });
  } catch (error) {
    hardware.failure ??= messageOf(error);
  }
}

function returnedOf(result: ToolResult, rests: boolean, segment: number): Returned {
  const { success, unconfirmed, moved, run_id, kind } = result;
  const ends = !success && (kind === 'query_user_timeout' || kind === 'query_user_cancelled') ? kind : null;
  // There is nothing to judge of a call that has moved nothing.
  if (!success && moved === false && segment === 1) return { success, hasRunId: false, ends, motion: 'ended' };
  const motion = rests ? 'ended' : brokeDown(result) ? 'unknown' : undefined;
  return {
    success,
    hasRunId: run_id !== undefined,
    ends,
    motion,
    ...(success && unconfirmed === true && { unconfirmed }),
  };
}
