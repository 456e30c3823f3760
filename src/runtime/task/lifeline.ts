import { type CallbackActorLogic, fromCallback } from 'xstate';
import type { Scope, TerminationReason } from '../../protocols/index.ts';
import { TaskHandle } from './handle.ts';
import { parentOf, watchAncestors } from './lineage.ts';
import { reduce } from './reducer.ts';

type Lost = { type: 'lost'; reason: TerminationReason };

/**
 * Lives as long as its Task, and does what the charts cannot do once they are dead: it has the driver halt the
 * robot, closes the open calls, and gives the one `done`.
 */
export const lifeline: CallbackActorLogic<Lost, Scope> = fromCallback<Lost, Scope>(({ input, self, sendBack }) => {
  const run = TaskHandle.open(input?.run);
  const restarted = run?.awaitingRestart && run.owner === parentOf(self);
  if (!run || (run.owner && !restarted)) return sendBack({ type: 'lost', reason: 'harness_error' });
  run.owner = parentOf(self);
  run.awaitingRestart = false;
  const { robot } = run.session;

  const abandon = (reason: TerminationReason, cause: unknown): void => {
    if (!run.alive) return;
    run.alive = false;
    reduce(run, { type: 'task_failed' }, { error: cause });
    void robot.release(input.run).then((latched) => {
      reduce(run, { type: 'calls_closed', kind: 'interrupted' });
      reduce(run, { type: 'done', reason: latched ? 'robot_fault' : reason });
      leave();
    });
    if (run.owner?.getSnapshot().status === 'active') sendBack({ type: 'lost', reason });
  };
  const leave = robot.enter(input.run, {
    redact: run.redact,
    openCall: () => ({ call: run.state.calls[0], id: run.callId }),
    emit: (body) => run.emit(body),
    tell: (text) => reduce(run, { type: 'message', said: { text: `[From the harness] ${text}` } }),
    blame(cause) {
      const [call] = run.state.calls;
      if (call?.tool?.effect === 'motion' && !call.segment) reduce(run, { type: 'call_failed', cause });
    },
    onDriverDeath: (error) => abandon('robot_fault', error),
  });
  const unwatch = watchAncestors(self, (cause) => abandon('harness_error', cause));
  const end = (): void => {
    abandon('cancelled', 'the Task was stopped by its host');
    if (run.ended) leave();
  };
  return () => {
    unwatch();
    // React's StrictMode stops its actors and starts them again, in one tick. Before the first Turn, that is harmless.
    run.awaitingRestart = run.alive && run.turn === 0;
    if (run.awaitingRestart) queueMicrotask(() => run.awaitingRestart && end());
    else end();
  };
});
