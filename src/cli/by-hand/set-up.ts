/** The deployment of a command in which a person, not a model, decides. */
import { report } from '../../channels/lifetime.ts';
import { withNoModel } from '../../runtime/deployment/connection.ts';
import type { DeploymentOptions } from '../../runtime/deployment/deployment.ts';
import { loadSettings, located, type Settings } from '../../runtime/settings.ts';
import { type LaunchFlags, resolveLaunch } from '../launch-options.ts';

export interface SetUp {
  settings: Settings;
  options: DeploymentOptions;
  /** Throws an error again, with the line of the configuration that it is about. */
  locate: (error: unknown) => never;
}

export async function setUp(flags: LaunchFlags, { moves }: { moves: boolean }): Promise<SetUp> {
  const settings = await loadSettings({ ...flags, claim: 'limits' });
  const { mode, factory } = resolveLaunch({ ...flags, channel: 'terminal' });
  if (moves && mode === 'robot' && settings.config.robot.require_verified)
    await (await import('../../rulebook/verify.ts')).requireVerified(settings);
  const { config, stateDir } = settings;
  return {
    settings,
    options: {
      config: withNoModel(config),
      modelOptional: true,
      stateDir,
      mode,
      factory,
      seed: flags.seed,
      history: 'none',
      warnings: settings.identity?.notes,
      log: report,
    },
    locate: (error) => {
      throw located(error, settings);
    },
  };
}
