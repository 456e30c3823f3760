import { once } from 'node:events';
import { Writable } from 'node:stream';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { DeploymentOptions } from '../../../runtime/deployment/deployment.ts';
import type { ChannelFlags } from '../../launch.ts';
import { claimStdout } from '../../terminal/launch.ts';
import { runServer } from '../launch.ts';
import { McpConnection } from './connection.ts';

/** Resolves to the exit code, once the agent has closed its end and the robot has been halted. */
export function runOnStdio(options: DeploymentOptions, flags: ChannelFlags): Promise<number> {
  const say = claimStdout();
  const output = new Writable({ write: (line: Buffer, _, done) => (say(line.toString().trimEnd()), done()) });
  return runServer(options, flags, async (service) => {
    const connection = new McpConnection(service, service.users.localAgent());
    const gone = once(process.stdin, 'close').catch(() => {});
    await connection.server.connect(new StdioServerTransport(process.stdin, output));
    await Promise.race([gone, once(process.stdin, 'end').catch(() => {}), connection.closed]);
    await connection.server.close();
  });
}
