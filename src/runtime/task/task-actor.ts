import type { ActorLogic, AnyActorRef, PromiseActorLogic } from 'xstate';
import type { Scope, TaskPort } from '../../protocols/index.ts';
import { TaskHandle } from './handle.ts';
import { isUnder } from './lineage.ts';
import type { TaskRun } from './task-run.ts';

/** What an actor of a Task sends itself when its work has ended. */
export const SETTLED = 'thea.settled';

/** A whole snapshot. Spreading the old one into it is slow on Node 20. */
type Ending = { status: 'done' | 'error' | 'stopped'; output: unknown; error: unknown; input: undefined };
type Message = { type: typeof SETTLED; ending: Ending } | { type: 'xstate.stop' };
type State<Input> = { status: 'active'; output: undefined; error: undefined; input: Input; slot: Slot };
/** The attempt that is under way. React may stop an actor and start it again, which is another. */
type Slot = { attempt?: { controller?: AbortController } };

const STOPPED: Ending = { status: 'stopped', output: undefined, error: undefined, input: undefined };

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
  const logic: ActorLogic<State<Input>, Message, Input> = {
    getInitialSnapshot: (_, input) => ({ status: 'active', output: undefined, error: undefined, input, slot: {} }),
    getPersistedSnapshot: (snapshot) => ({ ...snapshot, slot: undefined }),
    restoreSnapshot: (snapshot) => ({ ...snapshot, slot: {} }) as State<Input>,
    transition(snapshot, message) {
      if (snapshot.status !== 'active') return snapshot;
      if (message.type === SETTLED) return message.ending as never;
      if (message.type !== 'xstate.stop') return snapshot;
      snapshot.slot.attempt?.controller?.abort();
      snapshot.slot.attempt = undefined;
      return STOPPED as never;
    },
    start({ input, slot }, { self }) {
      const attempt: Slot['attempt'] = (slot.attempt = {});
      const active = (): boolean => slot.attempt === attempt;
      void Promise.resolve().then(() => {
        const run = liveRun(input?.run, self);
        if (!run || !active()) return;
        if (run.sharedAbort.signal.aborted) run.sharedAbort = new AbortController();
        const { signal } = (attempt.controller = lends(run) ? new AbortController() : run.sharedAbort);
        const settle = (status: Ending['status'], output: unknown, error?: unknown): void => {
          attempt.controller = undefined;
          if (run.alive && active()) self.send({ type: SETTLED, ending: { status, output, error, input: undefined } });
        };
        work(run, signal, input).then(
          (output) => settle('done', output),
          (error: unknown) => settle('error', undefined, error ?? new Error('nothing was given as the error')),
        );
      });
    },
  };
  return logic as never;
}
