/** Connections to ROS and to MCP servers that serve only to halt. It loads only the client that it needs. */
import type { Config, ServerConfig } from '../../protocols/config.ts';
import type { Driver } from '../../protocols/driver-parts.ts';
import { haltedServers } from '../mcp/roles.ts';
import type { Reach } from './messages.ts';

interface Reached {
  driver: Driver;
  close(): Promise<unknown>;
}

async function reachServer(entry: ServerConfig, config: Config): Promise<Reached> {
  const [{ McpServer }, { mcpDriver }] = await Promise.all([import('../mcp/server.ts'), import('../mcp/driver.ts')]);
  const server = new McpServer(entry, config);
  await server.open().catch(async (error: unknown) => {
    await server.close();
    throw error;
  });
  return { driver: mcpDriver(server, config)!, close: () => server.close() };
}

/** Each server that has a halt, and ROS. A keeper has been told the type of the brake; anyone else must `learn` it. */
export function reachEach(config: Config, { learn = false } = {}): Promise<Reached>[] {
  const { ros } = config.robot;
  const parts = haltedServers(config).map((entry) => reachServer(entry, config));
  if (ros?.odometry || ros?.joint_states)
    parts.push(import('../ros/reach.ts').then(({ reachRos }) => reachRos(config, learn)));
  return parts;
}

export const reach: Reach['reach'] = async ({ config }) => {
  const parts = await Promise.all(reachEach(config));
  return { drivers: parts.map(({ driver }) => driver), close: () => Promise.all(parts.map((part) => part.close())) };
};
