/** One server's halt, positions and heartbeat. */
import { within } from '../../actors/timing.ts';
import type { ServerConfig } from '../../config/schema.ts';
import { type Driver, INSIDE } from '../../protocols/driver-parts.ts';
import { messageOf } from '../../protocols/errors.ts';
import type { Config, Positions, Reached, ToolResult } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import { haltDeadlineMs } from '../halt-deadline.ts';
import { returnedIn } from './results.ts';
import { type Role, rolesOf } from './roles.ts';
import { McpServer } from './server.ts';

const SENSE_TIMEOUT_MS = 2000;
/** Halts are repeated, so ones that never answer must not pile up. */
const LATE_HALT_MS = 30_000;

export function mcpDriver(server: McpServer, config: Config): Driver | undefined {
  const { halt, positions, heartbeat } = rolesOf(server.entry, config, server.tools);
  if (!halt || server.entry.read_only) return undefined;
  const deadlineMs = haltDeadlineMs(config);
  const ask = (role: Role, timeoutMs: number, asked?: 'halt'): Promise<ToolResult> =>
    within(timeoutMs, null, (signal) => server.ask(role.tool, role.arguments, signal, asked));

  const driver: Driver = {
    /** A halt that is late is no longer awaited, but it is not cancelled yet: the robot should still stop. */
    async halt() {
      const answer = ask(halt, deadlineMs + LATE_HALT_MS, 'halt');
      const {
        success: _,
        unconfirmed,
        ...values
      } = await within(deadlineMs, null, () => answer).catch((error: unknown) => {
        const why = messageOf(error);
        throw new Error(why.includes(server.label) ? why : `${halt.tool} of ${server.label} gave no answer in time`);
      });
      if (!unconfirmed) return true;
      const words = JSON.stringify(returnedIn(values));
      // Alone, words such as "ok" would pass for a yes.
      return server.conditionOf(halt.tool) === undefined
        ? words
        : `${words}, for which its \`success\` cannot be worked out`;
    },
  };
  const read = positions && (async (): Promise<Positions> => positionsIn(await ask(positions, SENSE_TIMEOUT_MS)));
  if (read) driver.positions = read;
  if (heartbeat) driver.heartbeat = () => ask(heartbeat, SENSE_TIMEOUT_MS);
  const outlivesThea = heartbeat && server.tool(heartbeat.tool)?._meta?.['thea/watchdog_sec'] !== undefined;
  const doubt = (): string | undefined =>
    server.unanswered &&
    `${server.unanswered} of ${server.label} never answered, and may still be running. Its halt should end it`;
  driver[INSIDE] = {
    witnesses: [{ label: server.label, positions: read, ownServer: !server.entry.url, outlivesThea, doubt }],
  };
  return driver;
}

/** Whoever reads them checks that they are numbers. */
function positionsIn(result: ToolResult): Positions {
  const { success: _, ...values } = result;
  const inner = values.positions ?? values.result;
  return (isMapping(inner) || Array.isArray(inner) ? inner : values) as Positions;
}

export async function reachServer(entry: ServerConfig, config: Config, label?: string): Promise<Reached> {
  const server = new McpServer(entry, config, label);
  await server.open().catch((error: unknown) => server.close().then(() => Promise.reject(error)));
  const driver = mcpDriver(server, config);
  return { drivers: driver ? [driver] : [], close: () => server.close() };
}
