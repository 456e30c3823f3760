import type { ActorLogic, AnyActorRef, PromiseActorLogic } from 'xstate';
import type { Scope, TaskPort } from '../../protocols/index.ts';
import { TaskHandle } from './handle.ts';
import { isUnder } from './lineage.ts';
import type { TaskRun } from './task-run.ts';

/** What an actor of a Task sends itself when its work has ended. */
export const SETTLED = 'thea.settled';

type Ending = { status: 'done'; output: unknown } | { status: 'error'; error: unknown };
type Message = { type: typeof SETTLED; ending: Ending } | { type: 'xstate.stop' };
type State<Input> = { status: 'active'; output: undefined; error: undefined; input: Input };

/** The Task of an actor, unless that Task is over, or the actor is part of a restored copy of it. */
export function liveRun(port: TaskPort | undefined, self: AnyActorRef): TaskRun | undefined {
  const run = TaskHandle.open(port);
  return run?.alive && isUnder(self, run.owner) ? run : undefined;
}

/**
 * Like `fromPromise`, but the work starts only after the charts have settled, and neither starts nor answers for a dead
 * Task. A signal is dear to make, so work that `lends` it to no user code shares one.
 */
export function taskActor<Output, Input extends Scope = Scope>(
  work: (run: TaskRun, signal: AbortSignal, input: Input) => Promise<Output>,
  lends: (run: TaskRun) => unknown = () => true,
): PromiseActorLogic<Output, Input> {
  /** By actor, from its start until it ends. React may stop one and start it again, which is another attempt. */
  const attempts = new WeakMap<object, { controller?: AbortController }>();
  const logic: ActorLogic<State<Input>, Message, Input> = {
    getInitialSnapshot: (_, input) => ({ status: 'active', output: undefined, error: undefined, input }),
    getPersistedSnapshot: (snapshot) => snapshot,
    restoreSnapshot: (snapshot) => snapshot as State<Input>,
    transition(snapshot, message, { self }) {
      if (message.type === SETTLED) return { ...snapshot, ...message.ending } as never;
      if (message.type !== 'xstate.stop') return snapshot;
      attempts.get(self)?.controller?.abort();
      attempts.delete(self);
      return { ...snapshot, status: 'stopped' } as never;
    },
    start({ input }, { self }) {
      const attempt: { controller?: AbortController } = {};
      const active = (): boolean => attempts.get(self) === attempt;
      attempts.set(self, attempt);
      void Promise.resolve().then(() => {
        const run = liveRun(input?.run, self);
        if (!run || !active()) return;
        if (run.sharedAbort.signal.aborted) run.sharedAbort = new AbortController();
        const { signal } = (attempt.controller = lends(run) ? new AbortController() : run.sharedAbort);
        const settle = (ending: Ending): void => {
          attempt.controller = undefined;
          if (run.alive && active()) self.send({ type: SETTLED, ending });
        };
        work(run, signal, input).then(
          (output) => settle({ status: 'done', output }),
          (error: unknown) => settle({ status: 'error', error: error ?? new Error('nothing was given as the error') }),
        );
      });
    },
  };
  return logic as never;
}
