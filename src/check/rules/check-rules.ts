/** A deployment's own rules and Tools, composed with the charts. */
import type { Rule } from '../../actors/rules/rule.ts';
import type { CallPlan } from '../../protocols/index.ts';
import { type Charts, PRODUCTION } from '../slots.ts';
import { checkBinding } from './binding.ts';
import { checkWays, type DeadEnd } from './dead-ends.ts';
import { storiesOf } from './stories.ts';

export interface RulesReport {
  states: number;
  /** `holds`: no call that it forbids can start. `binds`: it can come to forbid one. */
  rules: { name: string; says: string; holds: boolean; binds: boolean; trace?: string[] }[];
  dead_ends: DeadEnd[];
}

/** `tools` are those that the rules hear of. */
export function checkRules(
  rules: Rule[],
  tools: { name: string; plan: CallPlan }[],
  charts: Charts = PRODUCTION,
): RulesReport {
  const kinds = tools.map(({ plan: { effect, evaluated, segmented, maxSegments, needsApproval, reviewed } }) =>
    JSON.stringify({
      effect,
      evaluated,
      segmented,
      maxSegments: Math.min(2, maxSegments),
      timeoutMs: 1,
      needsApproval,
      reviewed,
    }),
  );
  const distinct = [...new Set(kinds)];
  const told = storiesOf(
    charts,
    distinct.map((kind) => JSON.parse(kind) as CallPlan),
  );
  const callable = tools.map(({ name }, at) => ({ name, story: told.stories[distinct.indexOf(kinds[at]!)]! }));
  const ways = checkWays(
    rules,
    tools.map(({ name }) => name),
  );
  const bindings = rules.map((rule) => checkBinding(rule, callable));
  return {
    states: bindings.reduce((sum, { states }) => sum + states, told.states + ways.states),
    rules: rules.map(({ name, says }, at) => {
      const { trace } = bindings[at]!;
      return { name, says, holds: !trace, binds: !ways.neverBind.includes(name), trace };
    }),
    dead_ends: ways.deadEnds,
  };
}
