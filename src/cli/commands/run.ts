import { Command } from 'commander';
import { exitSoon } from '../../channels/lifetime.ts';
import { CHANNELS } from '../../channels/openers.ts';
import {
  type LaunchFlags,
  resolveLaunch,
  withDeploymentOptions,
  withTaskOptions,
  withWebhookOptions,
} from '../launch-options.ts';

const EPILOGUE = `
Modes:
  cli         talk to the configured model in this terminal
  channel     serve it on Feishu/Lark
  simulation  give it the built-in world, or a factory's simulator
  robot       give it the robot of the configuration, or of a factory

Exit codes: 0 completed (achieved or unverified), 1 aborted,
2 usage or configuration, 3 completed but not achieved, 130 interrupted.

With no key and no robot, start with: thea demo`;

async function launch(flags: LaunchFlags): Promise<number> {
  if (flags.check) return (await import('../preflight.ts')).preflight(flags);
  const { loadSettings, located } = await import('../settings.ts');
  const settings = await loadSettings({ ...flags, claim: (flags.mode ?? process.env.THEA_MODE) !== 'simulation' });
  const { mode, channel, factory, transport } = resolveLaunch(flags);
  if (mode === 'robot' && settings.config.robot.require_verified)
    await (await import('../../rulebook/verify.ts')).requireVerified(settings);
  // A person who is watching must have time to step in.
  const watched = channel !== 'terminal' || (flags.instruction === undefined && process.stdin.isTTY);
  const { config, stateDir } = settings;
  const { seed, inspect } = flags;
  const history = flags.resume ? 'resume' : 'save';
  const options = { config, stateDir, mode, factory, seed, history, realTime: inspect || watched } as const;
  try {
    return await CHANNELS[channel]!.serve(options, { ...flags, transport });
  } catch (error) {
    throw located(error, settings);
  }
}

export function command(): Command {
  return withWebhookOptions(withTaskOptions(withDeploymentOptions(new Command('run'))))
    .description('Thea lets a language model drive a robot.')
    .option('--resume', 'reopen the last conversation; it starts no Task')
    .option('--check', 'list what is wrong with the set-up, and move nothing')
    .addHelpText('after', EPILOGUE)
    .action(async (flags: LaunchFlags) => {
      process.exitCode = await launch(flags).finally(exitSoon);
    });
}
