/** Puts the actors into the driver chart, once for all robots. */
import { type EventObject, fromCallback, fromPromise, type PromiseActorLogic } from 'xstate';
import { watchRest } from '../actors/hardware-driver/rest-watch.ts';
import { reminder, restChart } from '../actors/hardware-driver/rest.ts';
import { Robot } from '../actors/hardware-driver/robot.ts';
import { startRunner } from '../actors/tool-runner/tool-runner.ts';
import { driverMachine } from '../machines/driver.ts';
import { messageOf, type RobotPort, type RunnerRequest, type TaskPort } from '../protocols/index.ts';
import { TaskHandle } from './task/handle.ts';
import { reduce } from './task/reducer.ts';
import { segmentOf } from './task/segment.ts';

function robotActor<Output>(
  work: (robot: Robot, signal: AbortSignal) => Promise<Output>,
): PromiseActorLogic<Output, RobotPort> {
  return fromPromise<Output, RobotPort>(({ input, signal }) => work(input as Robot, signal));
}

export const driverChart = driverMachine.provide({
  actors: {
    open: robotActor(async (robot) => {
      const record = await robot.store.open((command, reason) => robot.obey(command, reason));
      return (robot.recorder.found = record);
    }),
    lock: robotActor(async (robot, signal) => {
      try {
        const record = await robot.store.acquire(signal);
        signal.throwIfAborted();
        robot.noteLease(record.foreign_tip);
        return (robot.recorder.found = record);
      } catch (error) {
        if (!signal.aborted) robot.blame(messageOf(error));
        throw error;
      }
    }),
    journal: fromPromise<void, { run: TaskPort }>(async ({ input, signal }) => {
      const run = TaskHandle.open(input.run)!;
      const { session, call, callId, intentId, id, userId, redact } = run;
      const { name, arguments: args, segment } = call;
      const ids = { intent_id: intentId, task_id: id, call_id: callId, user_id: userId };
      const ruled = segment === 0 && call.checkedAt !== undefined && { checked_at: call.checkedAt };
      try {
        await session.robot.motion.begin(
          { ...ids, ...ruled, name, arguments: args, segment: segment + 1 },
          redact,
          signal,
        );
      } catch (error) {
        if (!signal.aborted) reduce(run, { type: 'call_failed', cause: messageOf(error) });
        throw error;
      }
    }),
    toolRunner: fromCallback<RunnerRequest, { run: TaskPort }>(({ input, receive, sendBack }) =>
      startRunner(segmentOf(TaskHandle.open(input.run)!), receive, sendBack),
    ),
    rest: restChart,
    restWatch: fromCallback<EventObject, RobotPort>(({ input, sendBack }) =>
      watchRest(input as Robot, () => sendBack({ type: 'unexplained' })),
    ),
    reminder,
  },
});
