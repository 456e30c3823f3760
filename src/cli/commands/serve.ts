import { Command } from 'commander';
import { exitSoon } from '../../channels/lifetime.ts';
import {
  type LaunchFlags,
  withBudgetOptions,
  withPortOption,
  withRobotOptions,
  withSeedOption,
} from '../launch-options.ts';
import { launch } from '../launch.ts';

export function command(): Command {
  const serve = withBudgetOptions(withSeedOption(withRobotOptions(new Command('serve'))))
    .description('serve the robot over HTTP: an API, a door for MCP agents, and the console')
    .option('--host <address>', 'default: 127.0.0.1; another needs service.users');
  return withPortOption(serve, 'default: 8780; 0 takes a free one')
    .option('--check', 'list what is wrong with the set-up, and move nothing')
    .action(async (flags: LaunchFlags) => {
      process.exitCode = await launch({ ...flags, channel: 'server' }).finally(exitSoon);
    });
}
