import {
  type AnyActorRef,
  type AnyMachineSnapshot,
  type AnyTransitionDefinition,
  type InspectionEvent,
  isMachineSnapshot,
  type Subscription,
} from 'xstate';
import { describeChart, eventName } from '../../store/run-log/describe-chart.ts';
import type { MessageLine, StateLine } from '../../store/run-log/format.ts';
import { isUnder, parentOf } from '../task/lineage.ts';
import { SETTLED } from '../task/task-actor.ts';
import type { Watched } from './source.ts';

/** `after` is the `seq` of the last event that came before the line. */
type Listener = (line: StateLine | MessageLine, after: number) => void;

/** For work inside a transition, where a throw would kill the chart. A missing line is the lesser harm. */
function harmlessly(work: () => void): void {
  try {
    work();
  } catch {}
}

/** Reports each transition of a source's charts, and each message between its actors. Returns the way to stop. */
export function watchActors({ robot, outbox, onRoot }: Watched, listener: Listener): () => void {
  let root: AnyActorRef | undefined;
  let watching: Subscription | undefined;
  let seqBefore = outbox.seq;

  const isOurs = (actor: AnyActorRef): boolean =>
    [root, robot.actor].some((top) => actor === top || isUnder(actor, top));
  const nameOf = (actor: AnyActorRef | undefined): string => {
    if (!actor || !isOurs(actor)) return 'outside';
    const snapshot: unknown = actor.getSnapshot();
    // A host app chooses the id of an embedded Task.
    return actor === root && isMachineSnapshot(snapshot) ? snapshot.machine.id : actor.id;
  };

  const stateOf = (actor: AnyActorRef, snapshot: AnyMachineSnapshot, taken?: AnyTransitionDefinition[]): StateLine => {
    const { chart, indexes } = describeChart(snapshot.machine);
    return {
      type: 'chart_state',
      at: Date.now(),
      actor: nameOf(actor),
      chart: chart.id,
      parent: actor === root || actor === robot.actor ? undefined : nameOf(parentOf(actor)),
      value: snapshot.value,
      children: snapshot.status === 'active' ? Object.keys(snapshot.children) : [],
      ...(taken ? { taken: taken.flatMap((transition) => indexes.get(transition) ?? []) } : { fresh: true }),
    };
  };

  const reportTree = (actor: AnyActorRef): void => {
    const snapshot: unknown = actor.getSnapshot();
    if (!isMachineSnapshot(snapshot)) return;
    listener(stateOf(actor, snapshot), outbox.seq);
    Object.values<AnyActorRef>(snapshot.children).forEach(reportTree);
  };

  const report = (seen: InspectionEvent): void => {
    const actor = seen.actorRef as AnyActorRef;
    if (seen.type === '@xstate.microstep') {
      if (!isOurs(actor) || !seen._transitions.some(({ target }) => target)) return;
      // XState reports a transition after its actions, but the events that those emit belong to the new state.
      listener(stateOf(actor, seen.snapshot as AnyMachineSnapshot, seen._transitions), seqBefore);
    } else if (seen.type === '@xstate.event') {
      const { type } = seen.event;
      const snapshot: unknown = actor.getSnapshot();
      const from = seen.sourceRef as AnyActorRef | undefined;
      if (type === 'xstate.init') {
        if (isOurs(actor) && isMachineSnapshot(snapshot)) listener(stateOf(actor, snapshot), outbox.seq);
      } else if (isOurs(actor) && type !== 'publish' && type !== SETTLED && !/^xstate\.(promise|stop)/.test(type)) {
        const line = { at: Date.now(), from: nameOf(from), to: nameOf(actor), event: eventName(type) };
        listener({ type: 'actor_message', ...line }, outbox.seq);
      }
    } else if (seen.type !== '@xstate.snapshot') return;
    seqBefore = outbox.seq;
  };

  const driver = robot.actor.system.inspect((seen) => harmlessly(() => report(seen)));
  const stopRoots = onRoot((actor) => {
    watching?.unsubscribe();
    root = actor;
    watching = actor.system.inspect((seen) => harmlessly(() => report(seen)));
    // An embedded Task has no snapshot yet. It reports itself when it starts.
    harmlessly(() => reportTree(actor));
  });
  reportTree(robot.actor);
  return () => {
    stopRoots();
    watching?.unsubscribe();
    driver.unsubscribe();
  };
}
