import { Deployment, type DeploymentOptions, openDeployment } from '../runtime/deployment/deployment.ts';

/** Runs work on a deployment, with the inspector beside it if `inspect` is set, and then closes both. With `steered`, the page speaks for the user too. */
export async function withDeployment<T>(
  options: DeploymentOptions,
  { inspect, port, steered }: { inspect?: boolean; port?: number; steered?: boolean },
  work: (deployment: Deployment, inspectorUrl?: string) => Promise<T>,
): Promise<T> {
  const inspector = inspect ? await (await import('./inspector/index.ts')).startInspector({ port }) : undefined;
  try {
    const onSession: DeploymentOptions['onSession'] = (harness, shown) => {
      const feed = { ...shown, harness, steered };
      inspector?.attach(harness, feed);
    };
    const deployment = await openDeployment({ ...options, onSession });
    return await work(deployment, inspector?.url).finally(() => deployment.close());
  } finally {
    await inspector?.close();
  }
}
