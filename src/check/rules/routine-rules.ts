/** At which step a rule would refuse a routine. */
import { callsOf } from '../../actors/routines/check-steps.ts';
import { requiredInputs } from '../../actors/routines/schema.ts';
import { type Belief, beliefAfter, forbiddenBy } from '../../actors/rules/belief.ts';
import { conditionOf } from '../../actors/rules/robot-rules.ts';
import type { Rule } from '../../actors/rules/rule.ts';
import type { Arguments, Routine, Tool } from '../../protocols/index.ts';

export interface Refusal {
  /** Such as `2`, or `2.1` inside another routine. */
  step: string;
  tool: string;
  rule: string;
  says: string;
  /** What it depends on. With none, the step is refused in every run that gets that far. */
  only?: string;
}

export interface RoutineReport {
  name: string;
  /** Why it cannot run at all. */
  problem?: string;
  refusals: Refusal[];
}

/** Each rule starts in its initial state. `hears` says which Tools the rules hear of. */
export async function checkRoutine(
  routine: Routine,
  rules: readonly Rule[],
  tools: readonly Tool[],
  hears: (tool: Tool) => boolean,
): Promise<RoutineReport> {
  const values = Object.fromEntries(requiredInputs(routine).map((name) => [name, 'object_0']));
  const calls = callsOf({ routine, values, saved: true }, tools);
  if (typeof calls === 'string') return { name: routine.name, problem: calls, refusals: [] };
  const refusals: Refusal[] = [];
  for (const rule of rules) {
    const after = (belief: Belief, name: string, outcome: 'success' | 'failure'): Belief =>
      beliefAfter(rule, belief, { name, call: name, outcome });
    // Where every step succeeds at once, and where some need their retries.
    let [direct, possible] = [[rule.initial], [rule.initial]];
    for (const { tool, input, retries, path } of calls.filter((call) => hears(call.tool))) {
      for (let retry = 0; retry < retries; retry++)
        possible = [...new Set([...possible, ...after(possible, tool.name, 'failure')])];
      const [now, retried] = await Promise.all([direct, possible].map((each) => refuses(rule, each, tool.name, input)));
      const only = now === true ? undefined : now || (retried && 'after a failed try');
      if (only !== false)
        refusals.push({ step: path.join('.'), tool: tool.name, rule: rule.name, says: rule.says, only });
      if (now === true) break;
      [direct, possible] = [after(direct, tool.name, 'success'), after(possible, tool.name, 'success')];
    }
  }
  refusals.sort((a, b) => a.step.localeCompare(b.step, 'en', { numeric: true }));
  return { name: routine.name, refusals };
}

/** A condition is worked out only if it reads nothing but arguments that the file gives. */
async function refuses(rule: Rule, belief: Belief, name: string, args: Arguments): Promise<boolean | string> {
  const open: string[] = [];
  for (const { when } of forbiddenBy(rule, belief).filter(({ tool }) => tool === name)) {
    if (when === undefined) return true;
    const condition = await conditionOf(when);
    const read = Object.entries(args).filter(([key]) => when.includes(key));
    try {
      if (/\b(scene|tip)\b/.test(when) || JSON.stringify(read).includes('object_0')) open.push(when);
      else if (condition({ args, scene: undefined }, new Map())) return true;
    } catch {
      open.push(when);
    }
  }
  return open.length > 0 && `when ${open.join(', or ')}`;
}
