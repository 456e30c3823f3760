import { type CallbackActorLogic, fromCallback } from 'xstate';
import { messageOf, type Scope, type TerminationReason } from '../../protocols/index.ts';
import { TaskHandle } from './handle.ts';
import { record } from './reducer.ts';
import { parentOf, watchAncestors } from './lineage.ts';

type Lost = { type: 'lost'; reason: TerminationReason };

/**
 * Lives as long as its Task, and does what the charts cannot do once they are dead: it has the driver halt the
 * robot, closes the open calls, and gives the one `done`.
 */
export const lifeline: CallbackActorLogic<Lost, Scope> = fromCallback<Lost, Scope>(({ input, self, sendBack }) => {
  const run = TaskHandle.open(input?.run);
  const restarted = run?.doomed && run.owner === parentOf(self);
  if (!run || (run.owner && !restarted)) return sendBack({ type: 'lost', reason: 'harness_error' });
  run.owner = parentOf(self);
  run.doomed = false;
  const { robot } = run.session;

  const abandon = (reason: TerminationReason, cause: unknown): void => {
    if (!run.alive) return;
    run.alive = false;
    run.cause = messageOf(cause);
    void robot.release(input.run).then((latched) => {
      record(run, { type: 'calls_closed', kind: 'interrupted' });
      record(run, { type: 'done', reason: latched ? 'robot_fault' : reason });
      leave();
    });
    if (run.owner?.getSnapshot().status === 'active') sendBack({ type: 'lost', reason });
  };
  run.onDriverDeath = (error) => abandon('robot_fault', error);
  const leave = robot.enter(input.run, run);
  const unwatch = watchAncestors(self, (cause) => abandon('harness_error', cause));
  const end = (): void => {
    abandon('cancelled', 'the Task was stopped by its host');
    if (run.ended) leave();
  };
  return () => {
    unwatch();
    // React's StrictMode stops its actors and starts them again, in one tick. Before the first Turn, that is harmless.
    run.doomed = run.alive && run.turn === 0;
    if (run.doomed) queueMicrotask(() => run.doomed && end());
    else end();
  };
});
