import type { StateValue } from 'xstate';
import type { TheaEvent } from '../protocols/index.ts';
import { type Charts, nodesOf, PRODUCTION, SEATS, transitionsOf } from './cast.ts';
import type { Bounds } from './environment.ts';
import { type Counterexample, type Exploration, explore } from './explore.ts';
import { FAULTS } from './faults.ts';
import type { Outcome } from './observer.ts';
import { boundsOf, plant } from './plant.ts';
import { PROPERTIES, type PropertyName } from './properties.ts';
import { Rehearsal } from './replay.ts';

/** A deep single session, a shallow pair, and one run for each thing that would multiply those two. */
export const DEFAULT_BOUNDS: Bounds[] = [
  { sessions: 1, turns: 3, segments: 3, extras: ['options', 'faults'] },
  { sessions: 2, turns: 1, segments: 2, extras: [] },
  { sessions: 1, turns: 2, segments: 2, extras: ['debugger'] },
  { sessions: 1, turns: 2, segments: 2, extras: ['crashes', 'faults'] },
  { sessions: 1, turns: 2, segments: 2, extras: ['motions', 'options'] },
  { sessions: 1, turns: 4, segments: 1, extras: ['goals'] },
];

export interface TraceStep {
  words: string;
  states: Record<string, { chart: string; value: StateValue }>;
  /** They hold only the fields that the properties read. */
  events: TheaEvent[];
}

/** `trace` is the shortest way to the violation, in words; its last line says what was violated. */
interface Traced {
  trace?: string[];
  steps?: TraceStep[];
}

export interface Report {
  states: number;
  transitions: number;
  bounds: (Bounds & { states: number; transitions: number })[];
  properties: ({ name: PropertyName; holds: boolean } & Traced)[];
  planted: ({ name: string; caught: boolean; property: PropertyName | null; spans: string[] } & Traced)[];
  /** States and transitions of the charts that nothing reaches within these bounds. */
  unreached: string[];
  /** The paths run on real actors, and the chart transitions that those took, of all that there are. */
  replay: { paths: number; covered: number; total: number };
}

/** Checks the charts at each of these bounds, and then replays a path through every transition on real actors. */
export async function checkCharts(
  allBounds: Bounds[],
  { charts = PRODUCTION, onRun }: { charts?: Charts; onRun?: (run: Report['bounds'][number]) => void } = {},
): Promise<Report> {
  const bounds: Report['bounds'] = [];
  const failures = new Map<PropertyName, Traced>();
  const covered = new Set<string>();
  let paths = 0;
  for (const each of allBounds) {
    const { system, states, transitions, counterexamples, witnesses } = explore(charts, each);
    bounds.push({ ...each, states, transitions });
    onRun?.(bounds.at(-1)!);
    for (const found of counterexamples) {
      const known = failures.get(found.property)?.steps?.length ?? Infinity;
      if (found.inputs.length < known) failures.set(found.property, traceOf(system, found));
    }
    const stage = new Rehearsal(charts, each);
    for (const path of witnesses.values()) await stage.replay(system, path);
    paths += witnesses.size;
    for (const name of stage.taken) covered.add(name);
  }
  const all = Object.values(charts).flatMap((chart) => [...transitionsOf(chart).values()]);
  const names = Object.keys(PROPERTIES) as PropertyName[];
  return {
    states: bounds.reduce((sum, run) => sum + run.states, 0),
    transitions: bounds.reduce((sum, run) => sum + run.transitions, 0),
    bounds,
    properties: names.map((name) => ({ name, holds: !failures.has(name), ...failures.get(name) })),
    planted: [],
    unreached: [...unreachedStates(charts, covered), ...all.filter((name) => !covered.has(name))],
    replay: { paths, covered: all.filter((name) => covered.has(name)).length, total: all.length },
  };
}

function unreachedStates(charts: Charts, covered: Set<string>): string[] {
  return Object.values(charts).flatMap((chart) => {
    const targets = [...transitionsOf(chart)].flatMap(([{ target }, name]) =>
      covered.has(name) ? (target ?? []) : [],
    );
    const reached = new Set([chart.root, ...targets]);
    for (const node of reached)
      if (node.type === 'compound') for (const first of node.initial.target) reached.add(first);
    for (const node of reached) if (node.parent) reached.add(node.parent);
    return nodesOf(chart.root).flatMap((node) => (reached.has(node) ? [] : [`state ${node.id}`]));
  });
}

/** Plants each fault in turn, and explores until the first violation. */
export function checkPlanted(onFault?: (result: Report['planted'][number]) => void): Report['planted'] {
  return FAULTS.map((fault) => {
    const { system, counterexamples } = explore(plant(fault), boundsOf(fault), { stopAtFirst: true });
    const found = counterexamples.find(({ property }) => property === fault.property) ?? counterexamples[0];
    const result = {
      name: fault.name,
      caught: found !== undefined,
      property: found?.property ?? null,
      spans: fault.spans ?? Object.keys(fault.edits),
      ...(found ? traceOf(system, found) : { trace: [] }),
    };
    onFault?.(result);
    return result;
  });
}

function traceOf(system: Exploration['system'], { inputs, message }: Counterexample): Required<Traced> {
  const time = new Date().toISOString();
  let state = system.initial;
  let seq = 0;
  const steps = inputs.map((input): TraceStep => {
    const events: TheaEvent[] = [];
    const outcome = ({ signals }: Outcome): void =>
      void events.push(...signals.map((signal) => ({ ...signal, seq: ++seq, time }) as TheaEvent));
    state = system.apply(state, input, { outcome }).state;
    const states = state.locals.flatMap((local, index) =>
      local
        ? [
            [
              SEATS[index]!.name,
              { chart: local.snapshot.machine.id, value: local.snapshot.value as StateValue },
            ] as const,
          ]
        : [],
    );
    return { words: input.words, states: Object.fromEntries(states), events };
  });
  return { steps, trace: [...inputs.map(({ words }) => words), `so ${message}`] };
}
