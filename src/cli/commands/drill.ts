import { Command, Option } from 'commander';
import { exitSoon } from '../../channels/lifetime.ts';
import type { DrillFlags } from '../drill.ts';
import { withDeploymentOptions, withSeedOption } from '../launch-options.ts';

export function command(): Command {
  return withSeedOption(withDeploymentOptions(new Command('drill')))
    .description('start one motion with no model, and measure whether a halt stops it, and whether silence does')
    .argument('<tool>', 'a motion Tool')
    .argument('[key=value...]', 'its arguments; choose a slow motion that lasts at least 5 s')
    .addOption(new Option('--only <drill>', 'run one of the two').choices(['halt', 'watchdog']))
    .option('-y, --yes', 'do not ask: everyone is clear of the robot')
    .option('--json', 'print one JSON object')
    .action(async (tool: string, pairs: string[], flags: DrillFlags) => {
      const { runDrill } = await import('../drill.ts');
      process.exitCode = await runDrill(tool, pairs, flags).finally(exitSoon);
    });
}
