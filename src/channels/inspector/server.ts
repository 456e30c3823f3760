import { randomBytes } from 'node:crypto';
import type { Harness } from '../../runtime/harness.ts';
import type { Watched } from '../../runtime/recording/source.ts';
import { sameSecret } from '../same-secret.ts';
import type { ConsoleAccess } from './feed.ts';
import type { Authenticator } from './http.ts';
import type { Hub } from './hub.ts';
import type { AttachOptions } from './live-feed.ts';

export interface InspectorOptions {
  /** By default, a free one. The address is always 127.0.0.1. */
  port?: number;
}

export interface Inspector {
  /** The page, with its token. Whoever has it can read the runs, and pause and stop the robot. */
  readonly url: string;
  /** Shows a harness, or an embedded Task, from now on. Returns the function that ends that. */
  attach(target: Harness | { source: Watched }, options?: AttachOptions): () => void;
  /** Shows a run log, a counterexample from `thea model-check`, or a folder of them. */
  open(
    log: string,
    options?: { /** Only this robot's failures, and those of simulations, are listed. */ robotId?: string },
  ): Promise<void>;
  close(): Promise<void>;
}

/** Serves the inspector's page on loopback. */
export async function startInspector({ port = 0 }: InspectorOptions = {}): Promise<Inspector> {
  const { hub, url, close } = await serveConsole(port);
  return {
    url,
    attach: (target, options) => hub.attach(target, options),
    open: (log, options) => hub.open(log, options?.robotId),
    close,
  };
}

export async function serveConsole(
  port: number,
  { consoleAccess }: { consoleAccess?: ConsoleAccess } = {},
): Promise<{ hub: Hub; url: string; close: () => Promise<void> }> {
  const [{ Hub }, { consoleRoutes, listen }] = await Promise.all([import('./hub.ts'), import('./http.ts')]);
  const token = randomBytes(16).toString('hex');
  const hub = new Hub();
  const authenticator: Authenticator = {
    admits: (given) => (sameSecret(given, token) ? { consoleAccess } : undefined),
  };
  const listening = await listen(consoleRoutes(hub, authenticator), { hub, authenticator, port });
  return { hub, url: `${listening.origin}/?token=${token}`, close: () => listening.close() };
}
