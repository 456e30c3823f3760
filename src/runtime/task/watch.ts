import type { Watch } from '../../protocols/index.ts';
import type { TaskRun } from './task-run.ts';
import { baseKindOf, isCheckOnly, minimumClearance, sideOf } from '../../actors/safety/base-safety.ts';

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
        call.cause = reason;
        if (side) robot.obstacle = { side, taskId: run.id };
        alarm();
      },
    },
  );
}

/** Polls the cameras while a segment runs, if someone is looking. Returns what ends it. */
export function watchFrames(run: TaskRun, signal: AbortSignal): (() => void) | undefined {
  const { config, parts, robot, outbox } = run.session;
  if (config.safety.poll_hz === 0 || !outbox.wantsFrames) return undefined;
  const unwatch = robot.senses.watch(
    { ...timingOf(run), sensors: { observationProvider: parts.observationProvider } },
    { frame: (observation) => run.detail({ type: 'frame', observation }) },
  );
  signal.addEventListener('abort', unwatch);
  return unwatch;
}
