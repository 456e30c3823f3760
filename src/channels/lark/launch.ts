/** Serves a deployment on Lark until the process is asked to end. */
import { ConfigError } from '../../protocols/index.ts';
import type { DeploymentOptions } from '../../runtime/deployment/deployment.ts';
import { withDeployment } from '../inspected.ts';
import type { ChannelFlags, Launch } from '../launch.ts';
import { Lifetime, report } from '../lifetime.ts';
import { watchRobot } from '../robot-watch.ts';
import { larkProblems, larkUserTools, startLark } from './index.ts';

/** Resolves to the exit code. */
export async function runOnLark(
  options: DeploymentOptions,
  { transport, host, port, inspect }: ChannelFlags & Partial<Launch>,
): Promise<number> {
  const { env } = process;
  const problems = larkProblems(env, transport);
  if (problems.length) throw new ConfigError(problems.join('\n'));
  const lifetime = new Lifetime();
  const served = { ...options, history: 'none', userTools: larkUserTools(env), log: report } as const;
  const page = { inspect, port: transport === 'webhook' ? undefined : port };
  const watched = new WeakSet<object>();
  return withDeployment(served, page, async (deployment, inspectorUrl) => {
    if (lifetime.exitCode !== undefined) return lifetime.exitCode;
    if (inspectorUrl) report(`the inspector is at ${inspectorUrl}`);
    const channel = await startLark({
      async createSession(context) {
        const harness = await deployment.createSession(context);
        if (watched.has(harness.robot)) return harness;
        watched.add(harness.robot);
        harness.warnings.forEach(report);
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
  });
}
