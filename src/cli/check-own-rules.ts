/** `thea model-check --config`. */
import { isAllowed } from '../actors/safety/controls.ts';
import { planCall } from '../actors/tools/plan.ts';
import { checkRules } from '../check/rules/check-rules.ts';
import { checkRoutine, type RoutineReport } from '../check/rules/routine-rules.ts';
import { ConfigError } from '../protocols/index.ts';
import { counted, plainLine } from '../text/plain-text.ts';
import type { LaunchFlags } from './launch-options.ts';
import { numbered } from './numbered-trace.ts';
import { withReadOnlySession } from './read-only-session.ts';

/** Resolves to whether every rule holds, with no dead end, and no routine is sure to be refused. */
export async function checkOwnRules({ json, ...flags }: LaunchFlags & { json?: boolean }): Promise<boolean> {
  const { rules, tools, routines } = await withReadOnlySession(flags, async (session) => {
    const { robot, tools: all, config, parts } = session;
    const heard = [...all].filter((tool) => robot.rules.hear(tool) && isAllowed(tool.name, config, undefined));
    const plans = heard.map((tool) => ({
      name: tool.name,
      plan: planCall({ ...tool, timeoutMs: 1 }, {}, config, parts),
    }));
    const usable = [...all].filter(({ name, byHand }) => !byHand && isAllowed(name, config, undefined));
    const checked = session.routines.offered.map((routine) =>
      checkRoutine(routine, robot.rules.all, usable, (tool) => robot.rules.hear(tool), config),
    );
    const unread = [...session.routines.problems].map(([name, problem]): RoutineReport => ({
      name,
      problem,
      refusals: [],
    }));
    return { rules: robot.rules.all, tools: plans, routines: [...(await Promise.all(checked)), ...unread] };
  });
  if (!rules.length && !routines.length)
    throw new ConfigError('This robot has no rules, so there is nothing to check. Write one in controls.rules.');
  const report = checkRules(rules, tools);
  const say = (line: string, trace?: string[]): void => {
    if (!json)
      console.log(
        [plainLine(line, 2000), trace && numbered(trace.map((step) => plainLine(step, 2000)))]
          .filter(Boolean)
          .join('\n'),
      );
  };
  say(
    `${counted(rules.length, 'rule')} and the ${counted(tools.length, 'Tool')} that they hear of: ${counted(report.states, 'state')}`,
  );
  for (const { name, says, holds, binds, trace } of report.rules) {
    say(`${!holds ? 'FAILS' : binds ? 'holds' : 'NEVER BINDS'} ${name}: ${says}`, trace);
    if (!binds) say('No state that it can reach forbids anything.');
  }
  for (const { tool, trace } of report.dead_ends) say(`DEAD END ${tool}`, trace);
  const passed = report.rules.every(({ holds }) => holds) && !report.dead_ends.length;
  if (passed) say('No forbidden call can start, and there is no dead end.');
  const conditional = rules.filter(({ nodes }) => nodes.some(({ forbid }) => forbid.some(({ when }) => when)));
  if (conditional.length)
    say(
      `The conditions of ${conditional.map(({ name }) => name).join(', ')} were not worked out. Try them with a dry run.`,
    );
  for (const routine of routines) for (const line of linesOf(routine)) say(line);
  if (json) console.log(JSON.stringify({ ...report, routines }));
  return passed && routines.every(({ problem, refusals }) => !problem && refusals.every(({ only }) => only));
}

function linesOf({ name, problem, refusals }: RoutineReport): string[] {
  if (problem) return [`CANNOT RUN routine ${name}: ${problem}`];
  if (!refusals.length) return [`passes routine ${name}: from their initial states, no rule refuses a step.`];
  return refusals.map(({ step, tool, rule, says, only }) => {
    const what = `routine ${name}, at step ${step} (${tool}), by ${rule}`;
    return only ? `may be refused ${what}, ${only}: ${says}` : `REFUSED ${what}: ${says}`;
  });
}
