/** Puts the actors into the charts, once for all sessions. An actor finds its Task's data through its input. */
import { type AnyActorRef, type EventObject, fromCallback, fromPromise, type PromiseActorLogic } from 'xstate';
import { judge } from '../actors/evaluator/judge.ts';
import { decide } from '../actors/model/decide.ts';
import { postHooks } from '../actors/safety/hooks.ts';
import { copy } from '../actors/tools/copy.ts';
import { evaluationMachine } from '../machines/evaluation.ts';
import { sessionMachine } from '../machines/session.ts';
import { taskMachine } from '../machines/task.ts';
import { toolExecutionMachine } from '../machines/tool-execution.ts';
import { turnMachine } from '../machines/turn.ts';
import { hidingMarkers } from '../protocols/claim.ts';
import type { LeafInput, RunnerRequest, Scope, SessionPort, TaskPort } from '../protocols/index.ts';
import type { ModelResponse } from '../protocols/model.ts';
import { requestFor } from './context/refreshed.ts';
import type { Session } from './session.ts';
import { TaskHandle } from './task/handle.ts';
import { lifeline } from './task/lifeline.ts';
import { isUnder } from './task/lineage.ts';
import { capture, captureForGoal } from './task/evidence.ts';
import { check } from './task/check.ts';
import { refresh } from './task/refresh.ts';
import { startRunner } from '../actors/tool-runner/tool-runner.ts';
import type { TaskRun } from './task/task-run.ts';
import { validate } from './task/validate.ts';
import { watchBase } from './task/watch.ts';

/** The Task of an actor, unless that Task is over, or the actor is part of a restored copy of it. */
function liveRun(port: TaskPort | undefined, self: AnyActorRef): TaskRun | undefined {
  const run = TaskHandle.open(port);
  return run?.alive && isUnder(self, run.owner) ? run : undefined;
}

/**
 * An actor of a Task, which answers as a promise actor does. It starts only after the charts have settled, and neither
 * starts nor answers for a dead Task. A signal is dear to make, so work that `lends` it to no user code shares one.
 */
function taskActor<Output, Input extends Scope = Scope>(
  work: (run: TaskRun, signal: AbortSignal, input: Input) => Promise<Output>,
  lends: (run: TaskRun) => unknown = () => true,
): PromiseActorLogic<Output, Input> {
  return fromCallback<EventObject, Input>(({ input, self, sendBack }) => {
    let stopped = false;
    let working: AbortController | undefined;
    void Promise.resolve().then(() => {
      const run = liveRun(input?.run, self);
      if (!run || stopped) return;
      if (run.spare.signal.aborted) run.spare = new AbortController();
      const answer = (kind: string, body: object): void => {
        working = undefined;
        if (run.alive && !stopped) sendBack({ type: `xstate.${kind}.actor.${self.id}`, actorId: self.id, ...body });
      };
      work(run, (working = lends(run) ? new AbortController() : run.spare).signal, input).then(
        (output) => answer('done', { output }),
        (error: unknown) => answer('error', { error: error ?? new Error('nothing was given as the error') }),
      );
    });
    return () => {
      stopped = true;
      working?.abort();
    };
  }) as never;
}

const refreshActor = taskActor(refresh, () => false);

const model = taskActor(async (run, signal, { request }: LeafInput<'model'>) => {
  const { write: stream, end } = hidingMarkers((text) => run.emit({ type: 'text_delta', text }));
  const answer = await decide(
    request,
    { model: run.decider ?? run.session.model, failures: run.modelErrors, stream },
    signal,
  );
  if (!signal.aborted) end();
  return answer as ModelResponse;
});

const evaluator = taskActor(async (run, signal, { request }: LeafInput<'evaluator'>) => {
  const { evaluator: judges, parts } = run.session;
  const startedAt = performance.now();
  return judge(request, judges, {
    signal,
    onUsage: (usage) => run.spend('judge', parts.evaluator?.name, usage, startedAt),
    onSpent: (name, usage) => run.spend('judge', name, usage, startedAt),
    onCall: run.estimate.bind(run),
  });
});

export const evaluationChart = evaluationMachine.provide({
  actors: { capture: taskActor(capture), evaluator },
});

export const toolExecutionChart = toolExecutionMachine.provide({
  actors: {
    validate: taskActor(validate, () => false),
    preHooks: taskActor(
      (run, signal, input: LeafInput<'preHooks'>) => check(run, () => input.request, signal),
      (run) => run.session.parts.hooks?.length,
    ),
    refresh: refreshActor,
    toolRunner: fromCallback<RunnerRequest, Scope>(({ input, self, receive, sendBack }) => {
      const run = liveRun(input?.run, self);
      return run && startRunner(run, receive, sendBack);
    }),
    watch: fromCallback<EventObject, Scope>(({ input, self, sendBack }) => {
      const run = liveRun(input?.run, self);
      return run && watchBase(run, () => sendBack({ type: 'danger' }));
    }),
    untilRest: taskActor(({ session }, signal) => session.robot.hardware.monitor.untilRest(signal)),
    evaluation: evaluationChart,
    updateSceneGraph: taskActor(async ({ call, session }, signal) => {
      const action = { name: call.name, arguments: call.arguments, result: call.result! };
      await session.parts.sceneGraph?.update?.(copy(action), { signal });
    }),
    postHooks: taskActor(async (run, signal, { request }: LeafInput<'postHooks'>) =>
      postHooks(request, run.session.parts.hooks ?? [], signal),
    ),
  },
});

export const turnChart = turnMachine.provide({
  actors: {
    refresh: refreshActor,
    compact: taskActor(async (run, signal) => {
      run.meter.enter('deciding');
      run.compacted = await run.session.context.compact(requestFor(run), { model: run.modelFor('summary'), signal });
    }),
    model,
    toolExecution: toolExecutionChart,
  },
});

export const taskChart = taskMachine.provide({
  actors: {
    lifeline,
    prepare: taskActor((run, signal) => run.session.prepare(run, signal)),
    turn: turnChart,
    goalEvidence: taskActor(captureForGoal),
    evaluator,
    consolidate: taskActor(async (run, signal) => {
      run.consolidated = await run.session.context.consolidate({ model: run.modelFor('memory'), signal });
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
