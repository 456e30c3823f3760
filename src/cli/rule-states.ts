/** `thea rules`: the way out of a doubt that no event of the rule can end. */
import { beliefOf, forbiddenBy } from '../actors/rules/belief.ts';
import type { Rule } from '../actors/rules/rule.ts';
import { ConfigError, type RuleMark } from '../protocols/index.ts';
import { type FileStore, fileStore } from '../store/journal/file-store.ts';
import { plainLine } from '../text/plain-text.ts';
import type { LaunchFlags } from './launch-options.ts';
import { withReadOnlySession } from './read-only-session.ts';

export function showRules(pairs: string[], flags: LaunchFlags): Promise<void> {
  return withReadOnlySession(flags, async ({ robot: { rules }, config }, { journal }, simulated) => {
    if (!rules.any) throw new ConfigError('This robot has no rules. Write one in controls.rules.');
    if (simulated && pairs.length)
      throw new ConfigError('Each simulation starts its rules afresh, so there is nothing to set.');
    if (config.controls.effects === 'dry_run' && pairs.length)
      throw new ConfigError("A dry run never changes a rule's state. Use the robot's own configuration.");
    const store = fileStore(journal);
    try {
      if (pairs.length) await set(store, rules.all, pairs);
      const heard = simulated ? undefined : await store.readHeard();
      for (const rule of rules.all) {
        const belief = beliefOf(rule, heard);
        const forbidden = forbiddenBy(rule, belief).map(({ tool, when }) => (when ? `${tool} when ${when}` : tool));
        const lines = [rule.says, `State: ${belief.join(' or ')}`, `Forbids: ${forbidden.join('; ') || 'nothing'}`];
        console.log(`${plainLine(rule.name)}: ${lines.map((line) => plainLine(line, 2000)).join('\n  ')}`);
      }
    } finally {
      await store.close();
    }
  });
}

async function set(store: FileStore, rules: Rule[], pairs: string[]): Promise<void> {
  const at = (await store.readHeard())?.count ?? 0;
  const marks = pairs.map((pair): [string, RuleMark] => {
    const [, name, state = ''] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    const rule = rules.find((each) => each.name === name);
    if (!rule)
      throw new ConfigError(
        `"${pair}" names no rule. Write rule=state, for: ${rules.map((each) => each.name).join(', ')}.`,
      );
    if (!rule.states.has(state))
      throw new ConfigError(`The states that ${name} can reach are: ${[...rule.states.keys()].join(', ')}.`);
    return [rule.name, { print: rule.print, states: [state], at }];
  });
  const { owner, open_intents } = await store.survey();
  if (owner !== undefined || open_intents?.length)
    throw new Error('A motion may be under way, so nothing was changed. Let its Task end, or run `thea recover`.');
  await store.append({ type: 'rules', rules: Object.fromEntries(marks) });
}
