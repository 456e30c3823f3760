import { Command, Option } from 'commander';
import { exitSoon } from '../../channels/lifetime.ts';
import type { DrillFlags } from '../drill.ts';
import { withDeploymentOptions, withSeedOption } from '../launch-options.ts';

export function command(): Command {
  return withSeedOption(withDeploymentOptions(new Command('drill')))
    .description("measure whether a halt stops a motion, and whether silence does, or prove an arm's workspace")
    .argument('[tool]', 'a motion Tool; the drill of the workspace takes none')
    .argument('[key=value...]', 'its arguments; choose a slow motion that lasts at least 5 s')
    .addOption(new Option('--only <drill>', 'run this one alone').choices(['halt', 'watchdog', 'workspace']))
    .option('-y, --yes', 'do not ask: everyone is clear of the robot')
    .option('--json', 'print one JSON object')
    .action(async (tool: string | undefined, pairs: string[], flags: DrillFlags) => {
      const { runDrill } = await import('../drill.ts');
      process.exitCode = await runDrill(tool, pairs, flags).finally(exitSoon);
    });
}
