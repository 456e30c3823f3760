import { Command } from 'commander';
import { exitSoon } from '../../channels/lifetime.ts';
import type { LookFlags } from '../by-hand/look.ts';
import { withRobotOptions, withSeedOption } from '../launch-options.ts';

export function command(): Command {
  return withSeedOption(withRobotOptions(new Command('look')))
    .description('show what every sensor returns, and save the pictures')
    .option('--out <folder>', 'where the pictures go', 'thea-look')
    .option('--json', 'print one JSON object')
    .action(async (flags: LookFlags) => {
      const { runLook } = await import('../by-hand/look.ts');
      process.exitCode = await runLook(flags).finally(exitSoon);
    });
}
