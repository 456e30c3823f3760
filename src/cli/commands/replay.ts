import { Command } from 'commander';
import { exitSoon } from '../../channels/lifetime.ts';
import { shown } from '../../files/text-file.ts';
import type { ReplayFlags } from '../../lessons/replay.ts';
import { plain, safeJson } from '../../text/plain-text.ts';
import { withSettingsOptions } from '../launch-options.ts';

type Flags = ReplayFlags & { save?: string | true; json?: boolean };

async function run(file: string, { save, json, ...flags }: Flags): Promise<void> {
  const { asData, replayFile, replayLines } = await import('../../lessons/replay.ts');
  const print = json ? (await import('../../channels/terminal/launch.ts')).claimStdout() : console.log;
  const outcome = await replayFile(file, flags);
  if (!json) print(replayLines(outcome).join('\n'));
  const saved = save && (await (await import('../../lessons/save.ts')).saveCase(file, outcome, { ...flags, save }));
  if (json) print(safeJson({ ...asData(outcome), saved }));
  else if (saved)
    print(
      plain(
        `\nSaved ${shown(saved.case)}. It expects: ${saved.expects}\nIt is a lesson in ${shown(saved.atlas)}, so \`thea verify\` runs it.`,
      ),
    );
  process.exitCode = outcome.difference ? 1 : 0;
}

export function command(): Command {
  return withSettingsOptions(new Command('replay'))
    .description('run a recorded Task again under the present configuration, with no robot; exit 1 if it differs')
    .argument('<log>', 'a run log, or a saved case')
    .option('--hooks <module>', 'a file that exports `hooks`, and perhaps `rules`')
    .option('--live', 'ask the configured model, in place of the recorded decisions')
    .option('--provider <name>', 'with --live: in place of llm.provider (LLM_PROVIDER)')
    .option('--save [name]', 'keep what happens now as a case, and make it a gate of the atlas')
    .option('--json', 'print one JSON object')
    .action((file: string, flags: Flags) => run(file, flags).finally(exitSoon));
}
