/** Which of a server's Tools are the robot's senses and its halt, rather than the model's. */
import type { Arguments, Config, ConfigProblem, ServerConfig } from '../../protocols/index.ts';

export interface Role {
  tool: string;
  arguments: Arguments;
  /** Where the configuration names it. */
  path: ConfigProblem['path'];
}

export type Roles = Partial<Record<Exclude<keyof NonNullable<Config['robot']['mcp']>, 'server'>, Role>>;

export function rolesOf(entry: ServerConfig, { servers, robot }: Config): Roles {
  const { server, ...ofRobot } = robot.mcp ?? {};
  const named = (given: object, at: ConfigProblem['path']): [string, Role][] =>
    Object.entries(given).flatMap(([role, use]: [string, ServerConfig['halt']]) =>
      use ? [[role, { ...(typeof use === 'string' ? { tool: use, arguments: {} } : use), path: [...at, role] }]] : [],
    );
  return Object.fromEntries([
    ...named({ halt: entry.halt, positions: entry.positions }, ['servers', servers.indexOf(entry)]),
    ...(server === entry.name ? named(ofRobot, ['robot', 'mcp']) : []),
  ]);
}

/** The servers that a stop must reach. */
export const haltedServers = (config: Config): ServerConfig[] =>
  config.servers.filter((entry) => !entry.read_only && rolesOf(entry, config).halt);
