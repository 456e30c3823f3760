import { Command } from 'commander';
import { exitSoon } from '../../channels/lifetime.ts';
import type { CalibrateFlags } from '../by-hand/calibrate.ts';
import { withDeploymentOptions, withPortOption } from '../launch-options.ts';

const EPILOGUE = `
Exit codes: 0 kept, 1 refused, 2 usage or configuration, 130 interrupted.`;

export function command(): Command {
  return withPortOption(withDeploymentOptions(new Command('calibrate')), "the console's port, if clicks are needed")
    .description('find where a camera is, by showing the arm to it')
    .argument('<camera>', "its picture's name, as `thea look` shows it")
    .option('-y, --yes', 'do not ask: the table is clear, and so is everyone')
    .option('--json', 'print one JSON object')
    .addHelpText('after', EPILOGUE)
    .action(async (camera: string, flags: CalibrateFlags) => {
      const { runCalibrate } = await import('../by-hand/calibrate.ts');
      process.exitCode = await runCalibrate(camera, flags).finally(exitSoon);
    });
}
