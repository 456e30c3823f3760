import { Command } from 'commander';
import { exitSoon } from '../../channels/lifetime.ts';
import { type LaunchFlags, withRobotOptions } from '../launch-options.ts';

export function command(): Command {
  return withRobotOptions(new Command('rules'))
    .description("show each rule's state or, on your word, set it")
    .argument('[rule=state...]', 'what you have seen for yourself')
    .action(async (pairs: string[], flags: LaunchFlags) => {
      const { showRules } = await import('../rule-states.ts');
      await showRules(pairs, flags).finally(exitSoon);
    });
}
