import { Command } from 'commander';
import { exitSoon } from '../../channels/lifetime.ts';
import { type LaunchFlags, withRobotOptions, withPortOption, withSeedOption } from '../launch-options.ts';

const EPILOGUE = `
Exit codes: 0 success, 1 aborted, 2 usage or configuration,
3 failed or refused, 130 interrupted.`;

export function command(): Command {
  return withPortOption(withSeedOption(withRobotOptions(new Command('call'))), "the inspector's port")
    .description('run one Tool with no model, under the same limits, approval, journal and verdict')
    .argument('<tool>', 'its name')
    .argument('[key=value...]', 'its arguments')
    .option('--json', 'write only events to stdout, one JSON object a line')
    .option('--inspect', 'show the charts and the cameras in a browser')
    .addHelpText('after', EPILOGUE)
    .action(async (tool: string, pairs: string[], flags: LaunchFlags) => {
      const { runCall } = await import('../by-hand/call.ts');
      process.exitCode = await runCall(tool, pairs, flags).finally(exitSoon);
    });
}
