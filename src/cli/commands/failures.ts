import { Command } from 'commander';
import type { SettingsOptions } from '../../runtime/settings.ts';
import { safeJson } from '../../text/plain-text.ts';
import { withSettingsOptions } from '../launch-options.ts';

export function command(): Command {
  return withSettingsOptions(new Command('failures'))
    .description('group the failures in the run logs by shape, and say which a saved case guards')
    .argument('[folder]', "of run logs, such as a study's (default: this robot's runs)")
    .option('--all', 'also list the rarer shapes')
    .option('--json', 'print one JSON object')
    .action(async (folder: string | undefined, flags: SettingsOptions & { all?: boolean; json?: boolean }) => {
      const { failureLines, findFailures } = await import('../../lessons/failures.ts');
      const overview = await findFailures(folder, flags);
      console.log(flags.json ? safeJson(overview) : failureLines(overview, flags.all).join('\n'));
    });
}
