import { Command } from 'commander';
import { loadSettings, type SettingsOptions } from '../../runtime/settings.ts';
import { auditJournal } from '../../store/journal/audit.ts';
import { Journal } from '../../store/journal/journal.ts';
import { plain } from '../../text/plain-text.ts';
import { withSettingsOptions } from '../launch-options.ts';

export function command(): Command {
  return withSettingsOptions(new Command('audit'))
    .description("check the robot's journal, and name the first entry that was changed or removed")
    .action(async (options: SettingsOptions) => {
      const { journal: name, robotId } = await loadSettings(options);
      const journal = new Journal(name);
      const { entries, tip, fault, notes } = await auditJournal(journal);
      const verdict = fault
        ? `The journal ${journal.path} fails the audit: ${fault.problem}.`
        : entries
          ? `The journal ${journal.path} is intact: ${entries} ${entries === 1 ? 'entry' : 'entries'}, the last with hash ${tip}.`
          : `Robot "${robotId}" has no entries in ${journal.path}.`;
      console.log(plain([verdict, ...notes].join('\n')));
      process.exitCode = fault ? 1 : 0;
    });
}
