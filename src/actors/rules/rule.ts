/** A rule as a finite table, worked out once from its XState machine. No action of that machine is ever run. */
import {
  type AnyMachineSnapshot,
  type AnyStateMachine,
  type AnyStateNode,
  initialTransition,
  transition,
} from 'xstate';
import { forbid } from '../../config/rules-config.ts';
import { ConfigError, firstIssue, messageOf } from '../../protocols/errors.ts';
import { isMapping } from '../../text/json.ts';
import { misspelt } from '../../text/nearest.ts';

export const TOOL_EVENTS = ['started', 'success', 'failure', 'unknown'];
export const ROBOT_EVENTS = ['robot.resumed', 'robot.recovered'];
/** Stands for every Tool that the rule does not name. */
const OTHER = '(another Tool)';
const MAX_STATES = 1000;

export interface Forbid {
  tool: string;
  when?: string;
}

export interface RuleState {
  /** The paths of its active nodes. */
  paths: string[];
  forbid: Forbid[];
  /** By event, where that changes the state. */
  next: Record<string, string>;
}

export interface Rule {
  name: string;
  says: string;
  /** Where it was written. */
  path: string[];
  /** Differs for rules that differ in anything but their sentence. */
  print: string;
  initial: string;
  states: Map<string, RuleState>;
  /** The Tools whose events it names, and every event as it was written. */
  listensTo: Set<string>;
  events: string[];
  /** The machine's own states, to draw. */
  nodes: { name: string; forbid: Forbid[]; on: [event: string, target: string][] }[];
}

const nodesUnder = (node: AnyStateNode): AnyStateNode[] => [
  node,
  ...Object.values(node.states).flatMap((child) => nodesUnder(child as AnyStateNode)),
];

export const toolOf = (event: string): string => event.slice(0, Math.max(0, event.lastIndexOf('.')));

export function compileRule(name: string, machine: AnyStateMachine, path: string[]): Rule {
  const fail = (message: string): never => {
    throw new ConfigError([{ path, message }]);
  };
  if (typeof machine?.transition !== 'function' || !machine.root) fail('it must be an XState machine.');
  const says: unknown = (machine.root.meta as { says?: unknown } | undefined)?.says ?? machine.root.description;
  if (typeof says !== 'string' || !says.trim()) fail('its machine needs a `description`: the rule in one sentence.');
  const nodes = nodesUnder(machine.root);
  if (nodes.some((node) => node.invoke.length || node.after.length || node.type === 'history'))
    fail('only events may change a rule, so it can have no `invoke`, `after` or history state.');
  const actions = nodes.flatMap((node) => [
    ...node.entry,
    ...node.exit,
    ...[...[...node.transitions.values()].flat(), ...(node.always ?? [])].flatMap((each) => each.actions),
  ]) as (string | { type: string } | (() => void))[];
  for (const action of actions) {
    const named = typeof action === 'object' ? action.type : action;
    if (typeof named === 'string' && !machine.implementations.actions[named])
      fail(`its machine has no action "${named}".`);
  }
  const forbidsOf = ({ meta, id }: AnyStateNode): Forbid[] => {
    const typo = Object.keys(isMapping(meta) ? meta : {}).find((key) => key !== 'forbid' && misspelt(key, ['forbid']));
    const { data, error } = forbid.safeParse((meta as { forbid?: unknown } | undefined)?.forbid);
    if (typo ?? error)
      fail(`the meta of ${id} ${typo ? `has \`${typo}\`. Write \`forbid\`` : `is wrong: ${firstIssue(error!)}`}.`);
    return data!.map((entry) => (typeof entry === 'string' ? { tool: entry } : entry));
  };
  const forbids = new Map(nodes.map((node) => [node, forbidsOf(node)]));
  const events = [...new Set(nodes.flatMap((node) => [...node.transitions.keys()]))].filter(
    (event) => !event.startsWith('xstate.'),
  );
  const listensTo = new Set(events.filter((event) => event !== '*' && toolOf(event) !== 'robot').map(toolOf));
  const alphabet = [
    ...ROBOT_EVENTS,
    ...[...listensTo, OTHER].sort().flatMap((tool) => TOOL_EVENTS.map((what) => `${tool}.${what}`)),
  ];
  let states: Rule['states'];
  try {
    states = tabulate(machine, alphabet, forbids);
  } catch (error) {
    return fail(`${messageOf(error)}.`);
  }
  const drawn = nodes.map((node) => ({
    name: node.path.join('.'),
    forbid: forbids.get(node)!,
    on: [...node.transitions, ['always', node.always ?? []] as const].flatMap(([event, list]) =>
      list.flatMap(({ target = [] }) => target.map((next): [string, string] => [event, next.path.join('.')])),
    ),
  }));
  const [initial] = states.keys();
  return {
    name,
    says: says as string,
    path,
    print: printOf(JSON.stringify([...states])),
    initial: initial!,
    states,
    listensTo,
    events,
    nodes: drawn,
  };
}

/** A guard that read more than the type would always find nothing there. */
const bare = (type: string): { type: string } =>
  new Proxy(
    { type },
    {
      get(event, key) {
        if (typeof key === 'symbol' || key in event) return event[key as 'type'];
        throw new TypeError(
          `it reads \`event.${key}\`, but a rule's events have only a type. Use a condition for arguments`,
        );
      },
    },
  );

function tabulate(machine: AnyStateMachine, alphabet: string[], forbids: Map<AnyStateNode, Forbid[]>): Rule['states'] {
  const found = new Map<string, AnyMachineSnapshot>();
  const keyOf = (snapshot: AnyMachineSnapshot): string => {
    const { value, context, status, error } = snapshot as AnyMachineSnapshot & { context?: object };
    if (status === 'error') throw error;
    const data = JSON.stringify(context ?? {}, (_, each: unknown) => {
      if (each instanceof Set || each instanceof Map) throw new TypeError('its context must be plain JSON');
      return each;
    });
    const key = `${typeof value === 'string' ? value : JSON.stringify(value)}${data === '{}' ? '' : ` ${data}`}`;
    if (!found.has(key) && found.set(key, snapshot).size > MAX_STATES)
      throw new RangeError(`it has more than ${MAX_STATES} states. Give each counter a bound`);
    return key;
  };
  keyOf(initialTransition(machine)[0] as AnyMachineSnapshot);
  const states: Rule['states'] = new Map();
  for (const [key, snapshot] of found) {
    const steps = (snapshot.status === 'active' ? alphabet : []).map(
      (type) => [type, keyOf(transition(machine, snapshot, bare(type))[0] as AnyMachineSnapshot)] as const,
    );
    states.set(key, {
      paths: snapshot._nodes.map((node) => node.path.join('.')).sort(),
      forbid: snapshot._nodes.toSorted((a, b) => a.order - b.order).flatMap((node) => forbids.get(node)!),
      next: Object.fromEntries(steps.filter(([, next]) => next !== key)),
    });
  }
  return states;
}

/** 64-bit FNV-1a, since the charts must load in a browser, whose own hashes are asynchronous. */
function printOf(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (let at = 0; at < text.length; at++)
    hash = BigInt.asUintN(64, (hash ^ BigInt(text.charCodeAt(at))) * 0x100000001b3n);
  return hash.toString(16);
}

export function stateAfter({ states, listensTo }: Rule, state: string, event: string): string {
  const tool = toolOf(event);
  const heard = listensTo.has(tool) || ROBOT_EVENTS.includes(event) ? event : OTHER + event.slice(tool.length);
  return states.get(state)!.next[heard] ?? state;
}
