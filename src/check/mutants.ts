/** Every one-edit change to the charts that a rule can make, and a seeded draw from them. */
import { hash } from 'node:crypto';
import { type AnyStateNode, not } from 'xstate';
import type { Fault } from './plant.ts';
import { type ChartName, nodesOf, PRODUCTION } from './slots.ts';

export type Mutant = Pick<Fault, 'name' | 'edits'>;

type Transition = { target?: string; guard?: unknown; actions?: unknown };
type Change = [words: string, path: string, value: unknown];

const listOf = <T>(value: T | readonly T[] | undefined): T[] => (value === undefined ? [] : ([value].flat() as T[]));
const without = <T>(list: T[], index: number): T[] | undefined =>
  list.length > 1 ? list.toSpliced(index, 1) : undefined;

function nameOf(action: unknown): string {
  const { type = action, params } = action as { type?: unknown; params?: { type?: string } };
  const detail = typeof params === 'string' ? params : params?.type;
  return [typeof type === 'string' ? type.replace('xstate.', '') : 'inline', detail].filter(Boolean).join(' ');
}

const lotOf = (seed: number, name: string): number => hash('sha256', `${seed} ${name}`, 'buffer').readUIntBE(0, 6);

/** The seed also picks where each transition is retargeted: to another state beside its target. */
export function allMutants(seed: number): Mutant[] {
  return (Object.keys(PRODUCTION) as ChartName[]).flatMap((chart) =>
    nodesOf(PRODUCTION[chart].root).flatMap((node) =>
      changesTo(node, seed).map(([words, path, value]) => ({
        name: `${node.id}${words}`,
        edits: { [chart]: { [[...node.path, path].join('.')]: value } },
      })),
    ),
  );
}

export function drawMutants(count: number, seed: number): Mutant[] {
  const lots = allMutants(seed).map((mutant) => ({ mutant, lot: lotOf(seed, mutant.name) }));
  return lots
    .sort((a, b) => a.lot - b.lot)
    .slice(0, count)
    .map(({ mutant }) => mutant);
}

function changesTo(node: AnyStateNode, seed: number): Change[] {
  const { entry, exit, on = {}, after = {}, always, invoke } = node.config;
  const changes = Object.entries({ entry, exit }).flatMap(([key, actions]) =>
    listOf<unknown>(actions).map((action, index, all): Change => [
      `: drop ${key} action ${index + 1}, ${nameOf(action)}`,
      key,
      without(all, index),
    ]),
  );
  const add = (
    words: string,
    path: string,
    given: unknown,
    real: readonly { target?: readonly AnyStateNode[] }[] = [],
  ): void => {
    const list = listOf(given as string | Transition).map((each) =>
      typeof each === 'string' ? { target: each } : each,
    );
    const timed = path.startsWith('after.');
    if (timed) changes.push([` ${words}: drop the timer`, path, undefined]);
    for (const [index, transition] of list.entries()) {
      const change = (what: string, value: unknown): void =>
        void changes.push([` ${words}${list.length > 1 ? ` #${index + 1}` : ''}: ${what}`, path, value]);
      const edit = (what: string, fields: Transition): void =>
        change(what, list.with(index, { ...transition, ...fields }));
      if (!timed || list.length > 1) change('drop the transition', without(list, index));
      for (const [at, action] of listOf(transition.actions).entries())
        edit(`drop action ${at + 1}, ${nameOf(action)}`, { actions: without(listOf(transition.actions), at) });
      if (transition.guard) {
        edit('drop the guard', { guard: undefined });
        edit('negate the guard', { guard: not(transition.guard as string) });
      }
      const target = real[index]?.target?.[0];
      const others = (Object.values(target?.parent?.states ?? {}) as AnyStateNode[]).filter(
        (state) => state !== target,
      );
      const other = others[lotOf(seed, `${node.id} ${path} ${index}`) % others.length];
      if (other) edit(`go to ${other.key} in place of ${target!.key}`, { target: `#${other.id}` });
    }
  };
  for (const [event, given] of Object.entries(on))
    add(`on ${event}`, `on.${event}`, given, node.transitions.get(event));
  for (const [delay, given] of Object.entries(after as object))
    add(`after ${delay}`, `after.${delay}`, given, node.transitions.get(`xstate.after.${delay}.${node.id}`));
  add('always', 'always', always, node.always);
  for (const [index, { id, onDone, onError }] of listOf(
    invoke as { id: string; onDone?: unknown; onError?: unknown },
  ).entries()) {
    const path = Array.isArray(invoke) ? `invoke.${index}` : 'invoke';
    add(`when ${id} is done`, `${path}.onDone`, onDone, node.transitions.get(`xstate.done.actor.${id}`));
    add(`when ${id} throws`, `${path}.onError`, onError, node.transitions.get(`xstate.error.actor.${id}`));
  }
  return changes;
}
