/**
 * Whether a call that one rule forbids can start. Two callers, in one process or two, each take any story of the charts
 * with any Tool, for ever. Thea's own code keeps the rule's journal; beside it runs the rule's true state.
 */
import { beliefOf, forbiddenBy } from '../../actors/rules/belief.ts';
import { type Rule, ROBOT_EVENTS, stateAfter, TOOL_EVENTS } from '../../actors/rules/rule.ts';
import type { RuleHistory } from '../../protocols/index.ts';
import { hear, overtakes } from '../../protocols/rule-history.ts';
import { Interned } from '../interned.ts';
import { Search } from '../search.ts';
import type { Beat, Story } from './stories.ts';

export interface Callable {
  name: string;
  story: Story;
}

interface Caller {
  tool: string;
  story: Story;
  /** The count at which it was let through, and the conditions that were worked out then. */
  checkedAt?: number;
  asked?: (string | undefined)[];
  written?: true;
  started?: true;
}

interface State {
  heard: RuleHistory;
  truth: string;
  /** What a person did during the open call. The rule hears it after that call. */
  later?: string;
  callers: [Caller?, Caller?];
}

const NAMES = ['A', 'B'] as const;
const LIMIT = { most: 1_000_000, advice: 'Split the rule into smaller ones.' };

/** Returns the shortest trace to a forbidden start, if there is one. Only a test gives another `assertMayMove`. */
export function checkBinding(
  rule: Rule,
  tools: Callable[],
  assertMayMove = overtakes,
): { states: number; trace?: string[] } {
  const marked = (states: string[]): RuleHistory => ({
    count: 0,
    items: [],
    rules: { [rule.name]: { print: rule.print, states, at: 0 } },
  });
  const beliefs = new Interned<string[]>();
  const believed = (heard: RuleHistory): string[] =>
    beliefs.get(JSON.stringify([heard.rules[rule.name]!.states, heard.items]), () => beliefOf(rule, heard));
  /** With no call open, only the rule's states matter, and whether a check is still good. */
  const settled = ({ heard, truth, later, callers }: State): State => ({
    heard: marked(believed(heard)),
    truth: later ? stateAfter(rule, truth, later) : truth,
    callers: callers.map((each) =>
      each?.checkedAt === undefined ? each : { ...each, checkedAt: each.checkedAt === heard.count ? 0 : -1 },
    ) as State['callers'],
  });

  /** The states that a beat leads to, or the words for what it violates. */
  function after(state: State, who: 0 | 1, caller: Caller, beat: Beat): State[] | string {
    const { heard, truth } = state;
    const { tool, checkedAt } = caller;
    const by = NAMES[who];
    const having = (fields: Partial<Caller> | undefined, rest?: Partial<State>): State => ({
      ...state,
      ...rest,
      callers: state.callers.with(who, fields && { ...caller, ...fields }) as State['callers'],
    });
    const conditions = (states: string[]): (string | undefined)[] =>
      forbiddenBy(rule, states).flatMap((entry) => (entry.tool === tool ? [entry.when] : []));
    if (beat.is === 'checked') {
      const asked = conditions(believed(heard));
      return asked.includes(undefined) ? [] : [having({ checkedAt: heard.count, asked })];
    }
    if (beat.is === 'written') {
      const entry = { type: 'call', call_id: by, name: tool, checked_at: checkedAt!, by } as const;
      return assertMayMove(heard, entry)
        ? []
        : [having({ written: true, checkedAt: undefined }, { heard: hear(heard, entry)! })];
    }
    if (beat.is === 'started')
      return conditions([truth]).every((when) => caller.asked?.includes(when))
        ? [having({ started: true, asked: undefined })]
        : `${tool} started, though the rule's true state is ${truth}, which forbids it`;
    if (beat.is !== 'over' || !caller.written) return [having(undefined)];
    const told = beat.told ? hear(heard, { type: 'outcome', call_id: by, outcome: beat.told, by })! : heard;
    const started = stateAfter(rule, truth, `${tool}.started`);
    const ended = (what: string): string => stateAfter(rule, started, `${tool}.${what}`);
    const known = beat.told !== 'unknown' && beat.really;
    const truths = !caller.started ? [truth] : known ? [ended(known)] : [started, ...TOOL_EVENTS.slice(1).map(ended)];
    return truths.map((each) => settled(having(undefined, { heard: told, truth: each })));
  }

  /** The callers are alike, so their order is left out. */
  const keyOf = ({ heard, truth, later, callers }: State): string => {
    const each = callers.map(
      (caller) => caller && [caller.tool, caller.story.id, caller.checkedAt, caller.asked?.length, caller.asked].join(),
    );
    return JSON.stringify([
      heard.rules[rule.name]!.states,
      heard.items.map(({ name }) => name),
      truth,
      later,
      each.sort((a = '', b = '') => (a < b ? -1 : 1)),
    ]);
  };
  const initial: State = { heard: marked([rule.initial]), truth: rule.initial, callers: [undefined, undefined] };
  const search = new Search<State, string>(initial, keyOf, LIMIT);
  const starts = oneOfEachKind(rule, tools).map(({ name, story }): Caller => ({ tool: name, story }));
  for (const node of search.nodes) {
    const { state } = node;
    for (const who of [0, 1] as const)
      for (const caller of state.callers[who] ? [state.callers[who]] : starts)
        for (const { beat, story } of caller.story.next.values()) {
          const next = after(state, who, { ...caller, story }, beat);
          const words = `${NAMES[who]}: ${inWords(caller.tool, beat)}`;
          if (typeof next === 'string')
            return { states: search.nodes.length, trace: [...search.pathsTo([node])[0]!, words, `so ${next}`] };
          for (const each of next) search.reach(node, words, each);
        }
    for (const event of state.later ? [] : ROBOT_EVENTS) {
      const heard = hear(state.heard, { type: event === 'robot.resumed' ? 'resumed' : 'recovered', by: 'A' })!;
      const next = { ...state, heard, later: event };
      search.reach(
        node,
        `a person causes ${event}`,
        state.callers.some((each) => each?.written) ? next : settled(next),
      );
    }
  }
  return { states: search.nodes.length };
}

/** Tools that this rule cannot tell apart need only one of them tried. */
function oneOfEachKind(rule: Rule, tools: Callable[]): Callable[] {
  const kindOf = ({ name, story }: Callable): string =>
    JSON.stringify([
      story.id,
      [...rule.states].map(([state, { forbid }]) => [
        TOOL_EVENTS.map((what) => stateAfter(rule, state, `${name}.${what}`)),
        forbid.flatMap(({ tool, when = '' }) => (tool === name ? when : [])),
      ]),
    ]);
  return [...new Map(tools.map((tool) => [kindOf(tool), tool])).values()];
}

function inWords(tool: string, beat: Beat): string {
  if (beat.is === 'over')
    return beat.told ? `the call of ${tool} ends, as ${beat.told}` : `the process dies during ${tool}`;
  return {
    checked: `the rules let ${tool} through`,
    written: `the start of ${tool} is written down`,
    started: `${tool} starts`,
  }[beat.is];
}
