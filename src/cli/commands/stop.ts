import { Command } from 'commander';
import type { StopFlags } from '../../runtime/stop/stop-robots.ts';
import { withSettingsOptions } from '../launch-options.ts';

export function command(): Command {
  return withSettingsOptions(new Command('stop'))
    .description('halt the robot, cancel every Task on it, and hold it until /resume or `thea recover`')
    .option('--harness-factory <module:export>', 'gives the driver when no Thea is running (LARK_HARNESS_FACTORY)')
    .option('--all', 'also stop every other robot that this user is running')
    .action(async (flags: StopFlags) => {
      // A closed pipe must not cut a stop short.
      process.stdout.on('error', () => {});
      const code = await (await import('../../runtime/stop/stop-robots.ts')).stopRobots(flags);
      // A factory may have left a connection open.
      process.stdout.write('', () => process.exit(code));
    });
}
