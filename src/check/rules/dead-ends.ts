/** What the rules allow together: whether a Tool can be forbidden for ever, and whether a rule ever forbids anything. */
import { type Belief, beliefAfter, forbiddenBy } from '../../actors/rules/belief.ts';
import { ROBOT_EVENTS, type Rule } from '../../actors/rules/rule.ts';
import type { RuleHistory } from '../../protocols/index.ts';
import { Interned } from '../interned.ts';
import { Search } from '../search.ts';

export interface DeadEnd {
  tool: string;
  /** Those that forbid it there. */
  rules: string[];
  trace: string[];
}

type Move = { words: string; item: RuleHistory['items'][number] };

/** One rule's states, and what follows them, by the number of the move. */
interface Place {
  id: number;
  rule: Rule;
  belief: Belief;
  banned: Set<string>;
  next: Place[];
}

const LIMIT = { most: 500_000, advice: 'Check fewer rules at a time, or give them fewer states.' };
const OUTCOMES = [
  ['success', 'succeeds'],
  ['failure', 'fails'],
  ['unknown', 'throws, is halted or times out'],
  [undefined, 'is cut off by a crash'],
] as const;

const forbidsOf = ({ states }: Rule): string[] =>
  [...states.values()].flatMap(({ forbid }) => forbid.map(({ tool }) => tool));

/** `tools` are those that may be called, and that the rules hear of. A condition may be false, so only a plain `forbid` closes a way. */
export function checkWays(
  rules: Rule[],
  tools: string[],
): { states: number; deadEnds: DeadEnd[]; neverBind: string[] } {
  const found = groupsOf(rules, tools).map((group) => checkGroup(group, tools));
  return {
    states: found.reduce((sum, { states }) => sum + states, 0),
    deadEnds: found.flatMap(({ deadEnds }) => deadEnds),
    neverBind: found.flatMap(({ neverBind }) => neverBind),
  };
}

/** Two rules bear on each other only if one forbids a Tool that the other forbids or hears. */
function groupsOf(rules: Rule[], tools: string[]): Rule[][] {
  const touched = (rule: Rule): string[] =>
    rule.events.includes('*') ? tools : [...rule.listensTo, ...forbidsOf(rule)];
  const bears = (a: Rule, b: Rule): boolean => forbidsOf(a).some((tool) => touched(b).includes(tool));
  const left = new Set(rules);
  return Array.from(left, (first) => {
    const group = new Set([first]);
    for (const rule of group) for (const other of left) if (bears(rule, other) || bears(other, rule)) group.add(other);
    for (const rule of group) left.delete(rule);
    return [...group];
  });
}

function checkGroup(rules: Rule[], tools: string[]): ReturnType<typeof checkWays> {
  const moves: Move[] = [
    ...OUTCOMES.flatMap(([outcome, words]) =>
      tools.map((name) => ({ words: `${name} ${words}`, item: { name, call: '', outcome } })),
    ),
    ...ROBOT_EVENTS.map((name) => ({ words: `a person causes ${name}`, item: { name } })),
  ];
  const places = new Interned<Place>();
  const placeOf = (rule: Rule, belief: Belief): Place =>
    places.get(JSON.stringify([rule.name, belief]), (id) => {
      const banned = forbiddenBy(rule, belief).flatMap(({ tool, when }) => (when === undefined ? tool : []));
      return { id, rule, belief, banned: new Set(banned), next: [] };
    });
  const bans = (state: Place[], tool: string): boolean => state.some(({ banned }) => banned.has(tool));
  const initial = rules.map((rule) => placeOf(rule, [rule.initial]));
  const search = new Search<Place[], string>(initial, (state) => state.map(({ id }) => id).join(), LIMIT);
  const from: number[][] = [];
  for (const node of search.nodes) {
    const reached = new Set<number>();
    for (const [at, { words, item }] of moves.entries()) {
      if (bans(node.state, item.name)) continue;
      const next = node.state.map(
        (place) => (place.next[at] ??= placeOf(place.rule, beliefAfter(place.rule, place.belief, item))),
      );
      if (next.some((place, index) => place !== node.state[index])) reached.add(search.reach(node, words, next).id);
    }
    for (const id of reached) (from[id] ??= []).push(node.id);
  }

  const deadEnds = tools.flatMap((tool): DeadEnd[] => {
    const hopeful = new Set(search.nodes.flatMap(({ id, state }) => (bans(state, tool) ? [] : id)));
    for (const id of hopeful) for (const earlier of from[id] ?? []) hopeful.add(earlier);
    const stuck = search.nodes.find(({ id }) => !hopeful.has(id));
    if (!stuck) return [];
    const binding = stuck.state.filter(({ banned }) => banned.has(tool));
    const where = binding.map(({ rule, belief }) => `${rule.name} is in ${belief.join(' or ')}`).join(', and ');
    const last = `so ${where}, and ${tool} can never be allowed${stuck.id ? ' again' : ''}`;
    return [{ tool, rules: binding.map(({ rule }) => rule.name), trace: [...search.pathsTo([stuck])[0]!, last] }];
  });
  const binds = (rule: Rule, at: number): boolean =>
    search.nodes.some(({ state }) => forbiddenBy(rule, state[at]!.belief).length > 0);
  return {
    states: search.nodes.length,
    deadEnds,
    neverBind: rules.filter((rule, at) => !binds(rule, at)).map(({ name }) => name),
  };
}
