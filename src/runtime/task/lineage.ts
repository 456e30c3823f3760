/** The one place that uses XState's private fields. `test/embedding` fails if a new XState changes them. */
import type { AnyActorRef } from 'xstate';

type Inside = AnyActorRef & { _parent?: Inside; observers: Set<unknown> };
type DeathListener = (cause: unknown) => void;

/** By the actor's observers, which React replaces when it restarts an actor. */
const listeners = new WeakMap<object, Set<DeathListener>>();

export const parentOf = (actor: AnyActorRef): AnyActorRef | undefined => (actor as Inside)._parent;

export function isUnder(actor: AnyActorRef, ancestor: AnyActorRef | undefined): boolean {
  const parent = parentOf(actor);
  return parent !== undefined && (parent === ancestor || isUnder(parent, ancestor));
}

/**
 * Calls back when any ancestor errors, stops or finishes. XState leaves the children of an actor that threw
 * running, so being stopped by one's parent is not enough. Returns the function that ends the watch.
 */
export function watchAncestors(actor: AnyActorRef, onDeath: DeathListener): () => void {
  const sets: Set<DeathListener>[] = [];
  for (let ancestor = parentOf(actor); ancestor; ancestor = parentOf(ancestor))
    sets.push(listenersOf(ancestor as Inside).add(onDeath));
  return () => sets.forEach((set) => set.delete(onDeath));
}

function listenersOf(actor: Inside): Set<DeathListener> {
  const known = listeners.get(actor.observers);
  if (known) return known;
  const set = new Set<DeathListener>();
  listeners.set(actor.observers, set);
  actor.subscribe({
    complete: () => set.forEach((listener) => listener('an actor above the Task was stopped')),
    error: (error) => {
      set.forEach((listener) => listener(error));
      // XState reports a root's error only when nobody subscribes. This subscription must not hide it.
      if (!actor._parent && actor.observers.size === 1) throw error;
    },
  });
  return set;
}
