/** What the tool runner and the watches are given for the open call's segment. */
import { baseKindOf, isCheckOnly, minimumClearance, sideOf } from '../../actors/safety/base-safety.ts';
import type { Segment } from '../../actors/tool-runner/tool-runner.ts';
import { framesOf } from '../../actors/tools/seen-pictures.ts';
import type { Watch } from '../../protocols/index.ts';
import { reduce } from './reducer.ts';
import type { TaskRun } from './task-run.ts';

export function segmentOf(run: TaskRun): Segment {
  const { robot, config, parts } = run.session;
  return {
    robot,
    config,
    callId: run.callId,
    call: run.call,
    alive: () => run.alive,
    report: (change) => reduce(run, change),
    watchFrames: (signal) => watchFrames(run, signal),
    context(signal, giveUp, live) {
      const { name, segment, seen } = run.call;
      return {
        signal,
        giveUp,
        segment,
        callId: run.callId,
        observation: run.observation,
        frames: seen && framesOf(seen),
        sceneGraph: parts.sceneGraph,
        progress: (message, fraction) => {
          if (live()) run.emit({ type: 'tool_progress', name, segment, message: String(message), fraction });
        },
        say: (text, notification_type) => {
          if (live()) run.emit({ type: 'say', text: String(text), source: 'tool', notification_type });
        },
        ask: (question, timeoutMs) => run.questions.ask(question, timeoutMs, signal),
      };
    },
  };
}

function timingOf({ session, turn }: TaskRun): Omit<Watch, 'sensors'> {
  const { poll_hz, stale_reading_sec } = session.config.safety;
  return { turn, periodMs: 1000 / poll_hz, staleMs: stale_reading_sec * 1000 };
}

/** The base watch: polls clearance from a call's first segment until its end. Returns what ends it. */
export function watchBase(run: TaskRun, alarm: () => void): (() => void) | undefined {
  const { call } = run;
  const { config, parts, robot } = run.session;
  const moves = baseKindOf(call.tool!, config) === 'move';
  if (moves && isCheckOnly(call.tool!, call.arguments)) return undefined;
  const guard = { side: moves ? sideOf(call.arguments) : undefined, minimum_m: minimumClearance(config) };
  return robot.senses.watch(
    { ...timingOf(run), sensors: { baseClearanceProvider: parts.baseClearanceProvider }, guard },
    {
      danger(reason, side) {
        if (!run.alive) return;
        reduce(run, { type: 'call_failed', cause: reason });
        if (side) robot.obstacle = { side, taskId: run.id };
        alarm();
      },
    },
  );
}

/** Polls the cameras while a segment runs, if someone is looking. Returns what ends it. */
function watchFrames(run: TaskRun, signal: AbortSignal): (() => void) | undefined {
  const { config, parts, robot, outbox } = run.session;
  if (config.safety.poll_hz === 0 || !outbox.wantsFrames) return undefined;
  const unwatch = robot.senses.watch(
    { ...timingOf(run), sensors: { observationProvider: parts.observationProvider } },
    { frame: (observation) => run.detail({ type: 'frame', observation }) },
  );
  signal.addEventListener('abort', unwatch);
  return unwatch;
}
