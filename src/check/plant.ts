import { type AnyStateMachine, createMachine } from 'xstate';
import { isMapping } from '../text/json.ts';
import type { Bounds } from './environment.ts';
import type { PropertyName } from './properties.ts';
import { type ChartName, type Charts, PRODUCTION } from './slots.ts';

/** New values by dotted path in a chart's definition (`undefined` removes), or under `guards.` and `actions.`. */
type Edit = Record<string, unknown>;

export interface Fault {
  name: string;
  /** The property that should catch it. */
  property: PropertyName;
  edits: Partial<Record<ChartName, Edit>>;
  /** For a fault that does harm only through what another chart then does: the charts involved. */
  spans?: ChartName[];
  bounds?: Partial<Bounds>;
}

type Table = Record<PropertyName, Record<string, Fault['edits'] & Pick<Fault, 'spans' | 'bounds'>>>;

export const faultsOf = (table: Table): Fault[] =>
  (Object.keys(table) as PropertyName[]).flatMap((property) =>
    Object.entries(table[property]).map(([name, { spans, bounds, ...edits }]) => ({
      name,
      property,
      spans,
      bounds,
      edits,
    })),
  );

export const boundsOf = ({ bounds }: Fault): Bounds => ({ sessions: 1, turns: 2, segments: 2, extras: [], ...bounds });

/** The production charts with one fault. They are left as they were. */
export function plant({ edits }: Pick<Fault, 'edits'>): Charts {
  const charts = { ...PRODUCTION };
  for (const [name, edit] of Object.entries(edits) as [ChartName, Edit][])
    charts[name] = edited(PRODUCTION[name], edit);
  return charts;
}

function edited({ config, implementations, id }: AnyStateMachine, edit: Edit): AnyStateMachine {
  const stale = (what: string): Error =>
    new Error(`A planted fault names "${what}", which the ${id} chart no longer has.`);
  const copy = clone({ ...config, guards: implementations.guards, actions: implementations.actions }) as Edit;
  for (const [path, value] of Object.entries(edit)) {
    const keys = path.split('.');
    const last = keys.pop()!;
    let node = copy;
    for (const key of keys) {
      const next = (node.states as Record<string, unknown> | undefined)?.[key] ?? node[key];
      if (typeof next !== 'object' || next === null) throw stale(path);
      node = next as Record<string, unknown>;
    }
    if ((node === copy.guards || node === copy.actions) && !node[last]) throw stale(path);
    if (value === undefined) delete node[last];
    else node[last] = value;
  }
  const { guards, actions, ...definition } = copy;
  return createMachine(definition as never, { ...implementations, guards, actions } as never);
}

function clone(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(clone);
  return isMapping(value) ? Object.fromEntries(Object.entries(value).map(([key, each]) => [key, clone(each)])) : value;
}
