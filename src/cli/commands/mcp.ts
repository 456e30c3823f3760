import { Command } from 'commander';
import { exitSoon } from '../../channels/lifetime.ts';
import { serveAgent } from '../../channels/openers.ts';
import {
  type LaunchFlags,
  withBudgetOptions,
  withPortOption,
  withRobotOptions,
  withSeedOption,
} from '../launch-options.ts';
import { launch } from '../launch.ts';

export function command(): Command {
  const mcp = withBudgetOptions(withSeedOption(withRobotOptions(new Command('mcp'))))
    .description('give the robot to an agent, as an MCP server on stdio')
    .option('--rulebook', 'give a coding agent the rulebook instead: read-only, and with no robot')
    .option('--inspect', 'also serve the console; it is served anyway if a call needs approval');
  return withPortOption(mcp, "the console's port (default: a free one)").action(
    async (flags: LaunchFlags & { rulebook?: boolean }, { parent }: Command) => {
      if (flags.rulebook) {
        const { serveRulebook } = await import('../../lessons/rulebook-server.ts');
        return serveRulebook({ config: flags.config, env: flags.env }, parent!.version()!).finally(exitSoon);
      }
      process.exitCode = await launch({ ...flags, channel: 'server' }, serveAgent).finally(exitSoon);
    },
  );
}
