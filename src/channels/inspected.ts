import { Deployment, type DeploymentOptions, openDeployment } from '../runtime/deployment/deployment.ts';

/** Runs work on a deployment, with the inspector beside it if `inspect` is set, and then closes both. */
export async function withDeployment<T>(
  options: DeploymentOptions,
  { inspect, port }: { inspect?: boolean; port?: number },
  work: (deployment: Deployment, inspectorUrl?: string) => Promise<T>,
): Promise<T> {
  const inspector = inspect ? await (await import('./inspector/index.ts')).startInspector({ port }) : undefined;
  try {
    const deployment = await openDeployment({ ...options, onSession: inspector?.attach.bind(inspector) });
    return await work(deployment, inspector?.url).finally(() => deployment.close());
  } finally {
    await inspector?.close();
  }
}
