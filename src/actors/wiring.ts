/** Puts the actors into the charts, once for all sessions. An actor finds its Task's data through its input. */
import { type AnyActorRef, type EventObject, fromCallback, fromPromise, type PromiseActorLogic } from 'xstate';
import { driverMachine } from '../machines/driver.ts';
import { evaluationMachine } from '../machines/evaluation.ts';
import { sessionMachine } from '../machines/session.ts';
import { taskMachine } from '../machines/task.ts';
import { toolExecutionMachine } from '../machines/tool-execution.ts';
import { turnMachine } from '../machines/turn.ts';
import { messageOf } from '../protocols/errors.ts';
import type { RobotPort, RunnerRequest, Scope, SessionPort, TaskPort } from '../protocols/loop.ts';
import { requestFor } from './context/refreshed.ts';
import { REPEAT_HALT_MS } from './driver/hardware.ts';
import type { Robot } from './driver/robot.ts';
import { capture, judge } from './evaluator/judge.ts';
import { decide } from './model/decide.ts';
import { refresh } from './observation/refresh.ts';
import { postHooks, preHooks } from './safety/hooks.ts';
import { watchBase } from './safety/watch.ts';
import type { Session } from './session.ts';
import { TaskHandle } from './task/handle.ts';
import { lifeline } from './task/lifeline.ts';
import { isUnder } from './task/lineage.ts';
import type { TaskRun } from './task/task-run.ts';
import { unrefInterval } from './timing.ts';
import { startRunner } from './tools/runner.ts';
import { updateSceneGraph } from './tools/scene-tools.ts';
import { validate } from './tools/validate.ts';

const never = (): Promise<never> => new Promise(() => {});

/** The Task of an actor, unless that Task is over, or the actor is part of a restored copy of it. */
function liveRun(port: TaskPort | undefined, self: AnyActorRef): TaskRun | undefined {
  const run = TaskHandle.open(port);
  return run?.alive && isUnder(self, run.owner) ? run : undefined;
}

/** An actor of a Task. It starts only after the charts have settled, and neither starts nor answers for a dead Task. */
function taskActor<Output>(
  work: (run: TaskRun, signal: AbortSignal) => Promise<Output>,
): PromiseActorLogic<Output, Scope> {
  return fromPromise<Output, Scope>(async ({ input, self, signal }) => {
    await Promise.resolve();
    const run = liveRun(input?.run, self);
    if (!run || signal.aborted) return never();
    try {
      const output = await work(run, signal);
      return run.alive ? output : never();
    } catch (error) {
      return run.alive ? Promise.reject(error ?? new Error('nothing was given as the error')) : never();
    }
  });
}

function robotActor<Output>(
  work: (robot: Robot, signal: AbortSignal) => Promise<Output>,
): PromiseActorLogic<Output, RobotPort> {
  return fromPromise<Output, RobotPort>(({ input, signal }) => work(input as Robot, signal));
}

const refreshActor = taskActor(refresh);

export const evaluationChart = evaluationMachine.provide({
  actors: { capture: taskActor(capture), evaluator: taskActor(judge) },
});

export const toolExecutionChart = toolExecutionMachine.provide({
  actors: {
    validate: taskActor(validate),
    preHooks: taskActor(preHooks),
    refresh: refreshActor,
    toolRunner: fromCallback<RunnerRequest, Scope>(({ input, self, receive, sendBack }) => {
      const run = liveRun(input?.run, self);
      return run && startRunner(run, receive, sendBack);
    }),
    watch: fromCallback<EventObject, Scope>(({ input, self, sendBack }) => {
      const run = liveRun(input?.run, self);
      return run && watchBase(run, () => sendBack({ type: 'danger' }));
    }),
    evaluation: evaluationChart,
    updateSceneGraph: taskActor(updateSceneGraph),
    postHooks: taskActor(postHooks),
  },
});

export const turnChart = turnMachine.provide({
  actors: {
    refresh: refreshActor,
    compact: taskActor(async (run, signal) => {
      run.compacted = await run.session.context.compact(requestFor(run), { model: run.meteredModel, signal });
    }),
    model: taskActor(decide),
    toolExecution: toolExecutionChart,
  },
});

export const taskChart = taskMachine.provide({
  actors: {
    lifeline,
    prepare: taskActor((run, signal) => run.session.prepare(run, signal)),
    turn: turnChart,
    consolidate: taskActor(async (run, signal) => {
      run.consolidated = await run.session.context.consolidate({ model: run.meteredModel, signal });
    }),
  },
});

export const sessionChart = sessionMachine.provide({
  actors: {
    recover: fromPromise<unknown, SessionPort>(({ input }) => (input as Session).robot.settled()),
    task: taskChart,
    close: fromPromise<void, SessionPort>(({ input }) => (input as Session).close()),
  },
});

export const driverChart = driverMachine.provide({
  actors: {
    open: robotActor(async (robot) => {
      const record = await robot.store.open((type, reason) => robot.actor.send({ type, reason, remote: true }));
      return (robot.ledger.found = record);
    }),
    lock: robotActor(async (robot, signal) => {
      try {
        const record = await robot.store.acquire(signal);
        signal.throwIfAborted();
        robot.noteLease(record.foreign_tip);
        return (robot.ledger.found = record);
      } catch (error) {
        if (!signal.aborted) robot.blame(messageOf(error));
        throw error;
      }
    }),
    journal: fromPromise<void, { run: TaskPort }>(async ({ input, signal }) => {
      const { session, call, callId, intentId, id, userId, redact } = TaskHandle.open(input.run)!;
      const { name, arguments: args, segment } = call;
      const ids = { intent_id: intentId, task_id: id, call_id: callId, user_id: userId };
      try {
        await session.robot.motion.begin({ ...ids, name, arguments: args, segment: segment + 1 }, redact, signal);
      } catch (error) {
        if (!signal.aborted) call.cause = messageOf(error);
        throw error;
      }
    }),
    toolRunner: fromCallback<RunnerRequest, { run: TaskPort }>(({ input, receive, sendBack }) =>
      startRunner(TaskHandle.open(input.run)!, receive, sendBack),
    ),
    // Only the hardware can speak for a motion that a dead process started, or whose halt has failed.
    hardware: robotActor(({ hardware, ledger, insisting }) =>
      hardware.halt({ needsDriver: ledger.found.condition === 'orphaned' || insisting }),
    ),
    stillness: robotActor(({ hardware }, signal) => hardware.prove(signal)),
    reminder: fromCallback<EventObject, RobotPort>(({ sendBack }) =>
      unrefInterval(() => sendBack({ type: 'remind' }), REPEAT_HALT_MS),
    ),
  },
});
