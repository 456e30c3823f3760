/** A breadth-first search, and the shortest paths through what it has found. */
import { getShortestPaths } from '@xstate/graph';
import { fromTransition } from 'xstate';

export interface Node<State, Label> {
  id: number;
  state: State;
  /** The steps by which other states were first reached from here. */
  edges: Edge<State, Label>[];
}

type Edge<State, Label> = { type: 'step'; label: Label; to: Node<State, Label> };

type Limit = { most: number; advice: string };

export class Search<State, Label> {
  /** In the order found, so a loop over it visits those that it adds too. */
  readonly nodes: Node<State, Label>[] = [];
  readonly #byKey = new Map<string, Node<State, Label>>();
  readonly #keyOf: (state: State) => string;
  readonly #limit: Limit;

  constructor(initial: State, keyOf: (state: State) => string, limit: Limit) {
    this.#keyOf = keyOf;
    this.#limit = limit;
    this.#add(keyOf(initial), initial);
  }

  reach(from: Node<State, Label>, label: Label, state: State): Node<State, Label> {
    const key = this.#keyOf(state);
    let to = this.#byKey.get(key);
    if (!to) from.edges.push({ type: 'step', label, to: (to = this.#add(key, state)) });
    return to;
  }

  pathsTo(wanted: Node<State, Label>[]): Label[][] {
    const ends = new Set(wanted);
    // A state is found after the one that it was reached from, so no later one is on these paths.
    const last = wanted.reduce((most, { id }) => Math.max(most, id), 0);
    const paths = getShortestPaths(
      fromTransition((_: Node<State, Label>, { to }: Edge<State, Label>) => to, this.nodes[0]!),
      {
        events: ({ context }) => context.edges.filter(({ to }) => to.id <= last),
        serializeState: ({ context }) => String(context.id),
        serializeEvent: ({ to }) => String(to.id),
        toState: ({ context }) => ends.has(context),
        stopWhen: () => false,
      },
    );
    const byEnd = new Map(
      paths.map(({ state, steps }) => [state.context, steps.slice(1).map(({ event }) => event.label)]),
    );
    return wanted.map((node) => byEnd.get(node)!);
  }

  #add(key: string, state: State): Node<State, Label> {
    const node = { id: this.nodes.length, state, edges: [] };
    const { most, advice } = this.#limit;
    if (this.nodes.push(node) > most) throw new RangeError(`There are more than ${most} states. ${advice}`);
    this.#byKey.set(key, node);
    return node;
  }
}
