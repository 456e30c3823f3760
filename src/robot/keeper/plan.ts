import type { Config } from '../../protocols/config.ts';
import type { KeeperPlan } from '../../protocols/driver-parts.ts';
import { haltedServers } from '../mcp/roles.ts';
import { built, KeeperProcess } from './client.ts';
import type { Orders } from './messages.ts';

/** The configuration without what only Thea can reach: a new copy of a stdio server is not the one that moves. */
export function withinReach(config: Config, servers = config.servers): Config {
  const reached = servers.filter(({ url }) => url);
  const mcp = reached.some(({ name }) => name === config.robot.mcp?.server) ? config.robot.mcp : undefined;
  return { ...config, servers: reached, robot: { ...config.robot, mcp } };
}

/** For ROS and for MCP servers over HTTP, unless `robot.keeper` is false. */
export function keeperFor(given: Config): KeeperPlan | undefined {
  const { servers, robot, safety, paths } = withinReach(given, haltedServers(given));
  if (robot.keeper === false || !(servers.length || robot.ros?.odometry || robot.ros?.joint_states)) return undefined;
  // It is told of no model and no key.
  return planOf({ reach: built('robot/keeper/reach.js').href, config: { servers, robot, safety, paths } as Config });
}

export function planOf(orders: Orders): KeeperPlan {
  return { key: JSON.stringify(orders), open: (on) => new KeeperProcess(orders, on) };
}
