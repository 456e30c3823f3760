import { Command } from 'commander';
import { type LaunchFlags, withDeploymentOptions } from '../launch-options.ts';
import { exitSoon } from '../../channels/lifetime.ts';

export function command(): Command {
  return withDeploymentOptions(new Command('doctor'))
    .description('list what is wrong with the set-up, and move nothing (the same as --check)')
    .action(async (flags: LaunchFlags) => {
      const { preflight } = await import('../preflight.ts');
      process.exitCode = await preflight(flags).finally(exitSoon);
    });
}
