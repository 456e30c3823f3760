import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate';
import type { Chart, ChartEdge, ChartState } from './format.ts';

export interface Described {
  chart: Chart;
  /** The index in `chart.edges` of each transition that has a target. */
  indexes: Map<AnyTransitionDefinition, number>;
}

const described = new WeakMap<AnyStateMachine, Described>();

/** What there is to draw of a machine, read from the object that runs. */
export function describeChart(machine: AnyStateMachine): Described {
  const known = described.get(machine);
  if (known) return known;
  const states: ChartState[] = [];
  const edges: ChartEdge[] = [];
  const indexes = new Map<AnyTransitionDefinition, number>();
  const visit = (node: AnyStateNode): void => {
    const from = node.path.join('.');
    if (node.parent)
      states.push({
        path: from,
        description: node.description,
        initial: node.parent.initial.target[0] === node,
        final: node.type === 'final',
        invokes: node.invoke.map(({ id }) => id),
      });
    for (const choices of [...node.transitions.values(), node.always ?? []])
      choices.forEach((transition, position) => {
        const to = transition.target?.[0]?.path.join('.');
        if (to === undefined) return;
        const guard = guardName(transition.guard) ?? (position > 0 ? 'else' : undefined);
        indexes.set(transition, edges.push({ from, to, event: eventName(transition.eventType), guard }) - 1);
      });
    Object.values(node.states).forEach(visit);
  };
  visit(machine.root);
  described.set(machine, { chart: { id: machine.id, states, edges }, indexes });
  return described.get(machine)!;
}

/** XState's own event types in a word: `done`, `error`, `after toolTimeout`. An eventless transition has none. */
export function eventName(type: string): string {
  const [, kind, delay] = /^xstate\.(done|error|after)\.([^.]+)/.exec(type) ?? [];
  return kind === 'after' ? `after ${delay}` : (kind ?? type);
}

export function guardName(guard: unknown): string | undefined {
  if (guard === undefined || typeof guard === 'string') return guard;
  if (typeof guard === 'function') {
    // XState's `and`, `or` and `not`. A bundler may have renamed them.
    const parts = (guard as { guards?: unknown[] }).guards?.map(guardName);
    if (!parts) return guard.name || 'guard';
    return parts.length === 1 ? `not ${parts[0]}` : parts.join(guard.name.startsWith('or') ? ' or ' : ' and ');
  }
  const { type, params } = guard as { type: string; params?: unknown };
  return ['string', 'boolean', 'number'].includes(typeof params) ? `${type} ${String(params)}` : type;
}
