/** The states that a rule may be in. It has several after something unknown, and each of them binds. */
import type { RuleHistory } from '../../protocols/index.ts';
import { type Forbid, type Rule, stateAfter } from './rule.ts';

export type Belief = string[];

/** An `unknown` call may have succeeded, failed or done neither. One with no outcome may not even have started. */
export function beliefAfter(rule: Rule, belief: Belief, { name, call, outcome }: RuleHistory['items'][number]): Belief {
  const next = belief.flatMap((state) => {
    if (call === undefined) return stateAfter(rule, state, name);
    const started = stateAfter(rule, state, `${name}.started`);
    const ended = (what: string): string => stateAfter(rule, started, `${name}.${what}`);
    if (outcome === 'none') return state;
    if (outcome === 'success' || outcome === 'failure') return ended(outcome);
    return [...(outcome ? [] : [state]), started, ...['success', 'failure', 'unknown'].map(ended)];
  });
  return [...new Set(next)].sort();
}

/** A rule that is new to the robot is in its initial state. One that has changed, or has missed something, may be in any. */
export function beliefOf(rule: Rule, heard: RuleHistory | undefined): Belief {
  const mark = heard && Object.hasOwn(heard.rules, rule.name) ? heard.rules[rule.name] : undefined;
  const any = [...rule.states.keys()].sort();
  if (!heard || !mark) return heard?.lost ? any : [rule.initial];
  const skipped = heard.items.length - (heard.count - mark.at);
  if (mark.print !== rule.print || skipped < 0) return any;
  return heard.items.slice(skipped).reduce((belief, item) => beliefAfter(rule, belief, item), mark.states);
}

export function forbiddenBy({ states }: Rule, belief: Belief): Forbid[] {
  const all = belief.flatMap((state) => states.get(state)!.forbid);
  return [...new Map(all.map((entry) => [`${entry.tool}\n${entry.when ?? ''}`, entry])).values()];
}
