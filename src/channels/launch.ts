/** What the launcher gives a channel, and asks of it. */
import type { Config, Mode } from '../protocols/index.ts';
import type { DeploymentOptions } from '../runtime/deployment/deployment.ts';

export interface TaskFlags {
  instruction?: string;
  goal?: string;
  maxTurns?: number;
  failureBudget?: number;
  seed?: number;
  json?: boolean;
  inspect?: boolean;
}

export interface ChannelFlags extends TaskFlags {
  host?: string;
  port?: number;
  /** After `instruction` has ended. */
  stayOpen?: boolean;
}

export interface Launch {
  mode: Mode;
  channel: string;
  factory?: string;
  transport: 'ws' | 'webhook';
}

export interface ChannelOpener {
  label: string;
  where(launch: Launch): string;
  /** What would keep it from starting. It uses no network. */
  problems?: (launch: Launch, config?: Config) => Promise<string[] | undefined>;
  /** Those of the configuration that only it reads. */
  sections?: string[];
  /** Serves a deployment until the process is asked to end, and resolves to the exit code. */
  serve: (options: DeploymentOptions, flags: ChannelFlags & Partial<Launch>) => Promise<number>;
}
