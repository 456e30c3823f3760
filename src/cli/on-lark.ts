/** Serves a deployment on Lark until the process is asked to end. */
import { larkProblems, larkUserTools, startLark } from '../channels/lark/index.ts';
import { watchRobot } from '../channels/terminal/robot-watch.ts';
import { ConfigError } from '../protocols/errors.ts';
import { type DeploymentOptions, openDeployment } from './deployment.ts';
import type { Launch, LaunchFlags } from './launch-options.ts';
import { Lifetime, report } from './lifetime.ts';

/** Resolves to the exit code. */
export async function runOnLark(
  options: Omit<DeploymentOptions, 'log'>,
  { transport, host = '127.0.0.1', port = 8765 }: Pick<Launch, 'transport'> & LaunchFlags,
): Promise<number> {
  const { env } = process;
  const problems = larkProblems(env, transport);
  if (problems.length) throw new ConfigError(problems.join('\n'));
  const lifetime = new Lifetime();
  const deployment = await openDeployment({ ...options, history: 'none', userTools: larkUserTools(env), log: report });
  const watched = new WeakSet<object>();
  try {
    if (lifetime.exitCode !== undefined) return lifetime.exitCode;
    if (deployment.inspectorUrl) report(`the inspector is at ${deployment.inspectorUrl}`);
    const channel = await startLark({
      async createSession(context) {
        const harness = await deployment.createSession(context);
        if (watched.has(harness.robot)) return harness;
        watched.add(harness.robot);
        harness.warnings?.forEach(report);
        watchRobot(harness.robot, ({ message }) => report(message));
        return harness;
      },
      env,
      transport,
      host,
      port,
      stateDir: options.stateDir,
      log: report,
    });
    report(`serving ${options.mode} mode on Lark. Ctrl-C halts the robot and exits.`);
    await lifetime.ending;
    // The halt must not wait for the network.
    deployment.cancelAll();
    await lifetime.haltMoved();
    await channel.close();
    return lifetime.exitCode!;
  } finally {
    await deployment.close();
  }
}
