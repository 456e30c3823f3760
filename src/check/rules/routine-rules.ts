/** At which step a rule or the sandbox would refuse a routine. */
import { type Call, callsOf } from '../../actors/routines/check-steps.ts';
import { requiredInputs, wordsIn } from '../../actors/routines/schema.ts';
import { type Belief, beliefAfter, forbiddenBy } from '../../actors/rules/belief.ts';
import { conditionOf } from '../../actors/rules/robot-rules.ts';
import type { Rule } from '../../actors/rules/rule.ts';
import { checkBounds, isAllowed, valueAt } from '../../actors/safety/controls.ts';
import type { Arguments, Config, Routine, Tool } from '../../protocols/index.ts';

/** It stands for an input whose value is not known yet. */
const OPEN = 'object_0';
const REF = /_\d+$/;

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
  config: Config,
): Promise<RoutineReport> {
  const values = Object.fromEntries(requiredInputs(routine).map((name) => [name, OPEN]));
  const calls = isAllowed(routine.name, config, undefined)
    ? await validated(callsOf({ routine, values, saved: true }, tools))
    : 'it is not on the allow-list';
  if (typeof calls === 'string') return { name: routine.name, problem: calls, refusals: [] };
  const refusals = calls.flatMap((call) => outOfBounds(call, config));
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

/** With their Tools' defaults filled in. Or what is wrong with one whose arguments are all in the file. */
async function validated(calls: Call[] | string): Promise<Call[] | string> {
  if (typeof calls === 'string') return calls;
  for (const call of calls) {
    const checked = await call.tool.validate(structuredClone(call.input));
    if (!('problem' in checked)) call.input = checked.value;
    else if (!wordsIn(call.input).includes(OPEN))
      return `step ${call.path.join('.')}, ${call.tool.name}: ${checked.problem}`;
  }
  return calls;
}

function outOfBounds({ tool, input, path }: Call, config: Config): Refusal[] {
  const broken = checkBounds(tool, input, config, new Map());
  if (!broken || !('block' in broken) || broken.kind !== 'sandbox_violation') return [];
  const bounded = Object.keys(config.controls.sandbox[tool.name]!).map((key) => valueAt(input, key));
  const refusal = { step: path.join('.'), tool: tool.name, rule: 'the sandbox' };
  return wordsIn(bounded).some((word) => REF.test(word))
    ? [{ ...refusal, says: 'It bounds these arguments.', only: 'by what an input or a ref stands for' }]
    : [{ ...refusal, says: broken.block }];
}

/** A condition is worked out only if it reads nothing but arguments that the file gives. */
async function refuses(rule: Rule, belief: Belief, name: string, args: Arguments): Promise<boolean | string> {
  const open: string[] = [];
  for (const { when } of forbiddenBy(rule, belief).filter(({ tool }) => tool === name)) {
    if (when === undefined) return true;
    const condition = await conditionOf(when);
    const read = wordsIn(Object.keys(args).flatMap((key) => (when.includes(key) ? [args[key]] : [])));
    // Which id is behind a ref is known only in a scene.
    const quotesId = [...when.matchAll(/(['"])(.*?)\1/g)].some(([, , text]) => !REF.test(text!));
    try {
      if (/\b(scene|tip)\b/.test(when) || read.includes(OPEN)) open.push(when);
      else if (condition({ args, scene: undefined }, new Map())) return true;
      else if (quotesId && read.some((word) => REF.test(word))) open.push(when);
    } catch {
      open.push(when);
    }
  }
  return open.length > 0 && `when ${open.join(', or ')}`;
}
