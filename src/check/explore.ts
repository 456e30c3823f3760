import { messageOf } from '../protocols/errors.ts';
import type { Step } from './chart-model.ts';
import type { Input } from './environment.ts';
import type { Model } from './model.ts';
import type { PropertyName, Violation } from './properties.ts';
import { type Node, Search } from './search.ts';

export interface Counterexample extends Violation {
  inputs: Input[];
}

export interface Exploration {
  states: number;
  transitions: number;
  /** The shortest for each property that fails, in the order found. */
  counterexamples: Counterexample[];
  /** The chart transitions that were taken, and the shortest path that takes each. */
  taken: string[];
  witnesses: () => Input[][];
}

const LIMIT = { most: 5_000_000, advice: 'Lower the bounds.' };

/** A step that only leaves something undone is gone past, since what follows may break a promise of safety. */
const UNDONE: PropertyName[] = ['keeps_going', 'nothing_is_silent', 'endings_are_true', 'orphan_halts'];

/** Visits every state, breadth first. A state that breaks any other property is not gone past. */
export function explore<State>(model: Model<State>, { until }: { until?: PropertyName | 'any' } = {}): Exploration {
  type Place = { node: Node<State, Input>; rest: Input[] };
  const search = new Search<State, Input>(model.initial, (state) => model.keyOf(state), LIMIT);
  const found = new Map<PropertyName, Violation & Place>();
  const witnesses = new Map<string, Place>();
  const witnessed = new Set<Step>();
  /** Where answers, timers and the end of a pause lead while a Task runs. A cycle among these spends no budget. */
  const onward: number[][] = [];
  let transitions = 0;
  const fail = (violation: Violation, node: Place['node'], ...rest: Input[]): void => {
    if (!found.has(violation.property)) found.set(violation.property, { ...violation, node, rest });
  };
  const stopped = (): boolean => (until === 'any' ? found.size > 0 : found.has(until!));
  const pathsTo = (places: Place[]): Input[][] =>
    search.pathsTo(places.map(({ node }) => node)).map((path, index) => [...path, ...places[index]!.rest]);

  for (const node of search.nodes) {
    if (stopped()) break;
    const next: number[] = (onward[node.id] = []);
    const wrong = model.judge?.(node.state) ?? [];
    for (const violation of wrong) fail(violation, node);
    if (wrong.length) continue;
    const running = model.owesEnd(node.state);
    let bound = false;
    let input: Input;
    const watch = {
      step(step: Step): void {
        if (witnessed.has(step)) return;
        witnessed.add(step);
        for (const name of step.taken) if (!witnesses.has(name)) witnesses.set(name, { node, rest: [input] });
      },
    };
    for (input of model.inputs(node.state)) {
      transitions++;
      const { state, violations } = attempt(() => model.apply(node.state, input, watch));
      for (const violation of violations) fail(violation, node, input);
      const broken = violations.some(({ property }) => !UNDONE.includes(property));
      const to = broken ? undefined : state === node.state ? node : search.reach(node, input, state!);
      bound ||= input.kind === 'timer' || (input.kind === 'unpause' && to !== node);
      const goesOn = input.kind === 'unpause' ? to !== node : input.kind !== 'choice';
      if (running && to && goesOn && !next.includes(to.id)) next.push(to.id);
    }
    if (running && !bound) fail({ property: 'every_task_ends', message: 'a Task waits with no deadline' }, node);
  }

  const cycle = stopped() ? undefined : findCycle(onward)?.map((id) => search.nodes[id]!);
  if (cycle) {
    const loop = cycle.map(({ state }, index) => inputBetween(model, state, cycle[(index + 1) % cycle.length]!.state));
    const message = `the last ${loop.length} steps can repeat for ever, spending no budget`;
    fail({ property: 'every_task_ends', message }, cycle[0]!, ...loop);
  }
  const paths = pathsTo([...found.values()]);
  return {
    states: search.nodes.length,
    transitions,
    counterexamples: [...found.values()].map(({ property, message }, at) => ({
      property,
      message,
      inputs: paths[at]!,
    })),
    taken: [...witnesses.keys()],
    witnesses: () => pathsTo([...witnesses.values()]),
  };
}

/** A chart that throws has failed, and so has one whose facts are in no order that a ledger could read. */
export function attempt<State>(step: () => { state: State; violations: Violation[] }): {
  state?: State;
  violations: Violation[];
} {
  try {
    return step();
  } catch (error) {
    return { violations: [{ property: 'every_task_ends', message: `a step failed: ${messageOf(error)}` }] };
  }
}

function inputBetween<State>(model: Model<State>, from: State, to: State): Input {
  const leads = (input: Input): boolean => {
    const { state } = attempt(() => model.apply(from, input));
    return state !== undefined && model.keyOf(state) === model.keyOf(to);
  };
  return model.inputs(from).find((input) => input.kind !== 'choice' && leads(input))!;
}

/** A depth-first search with its own stack. The cycle starts at its node nearest to the start. */
function findCycle(onward: number[][]): number[] | undefined {
  const [UNSEEN, ON_PATH, CLEARED] = [0, 1, 2];
  const marks = new Uint8Array(onward.length);
  for (const start of onward.keys()) {
    const path = marks[start] === UNSEEN ? [{ id: start, next: 0 }] : [];
    for (let top = path[0]; top; top = path.at(-1)) {
      marks[top.id] = ON_PATH;
      const child = onward[top.id]![top.next++];
      if (child === undefined) marks[path.pop()!.id] = CLEARED;
      else if (marks[child] === UNSEEN) path.push({ id: child, next: 0 });
      else if (marks[child] === ON_PATH) {
        const cycle = path.slice(path.findIndex(({ id }) => id === child)).map(({ id }) => id);
        const nearest = cycle.indexOf(Math.min(...cycle));
        return [...cycle.slice(nearest), ...cycle.slice(0, nearest)];
      }
    }
  }
  return undefined;
}
