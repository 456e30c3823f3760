/** Whether a server that has listed its Tools fits what the configuration asks of it. */
import { within } from '../../actors/timing.ts';
import { jsonSchemaValidator } from '../../actors/tools/json-schema.ts';
import { strayArgument } from '../../actors/tools/stray-arguments.ts';
import { type Config, type ConfigProblem, messageOf } from '../../protocols/index.ts';
import { nearest } from '../../text/nearest.ts';
import { conditionProblems } from '../success-condition.ts';
import { JUDGE_ARGUMENTS } from './judge.ts';
import { haltedServers, type Role, type Roles } from './roles.ts';
import type { McpServer } from './server.ts';

export async function misfits(server: McpServer, roles: Roles, config: Config): Promise<ConfigProblem[]> {
  const { entry, label } = server;
  const path = ['servers', config.servers.indexOf(entry)];
  const { halt, heartbeat, positions } = roles;
  const conditions = Object.entries(entry.success ?? {});
  const problems = [
    ...Object.keys(entry.effects).flatMap((name) => unlisted(server, name, [...path, 'effects', name])),
    ...conditions.flatMap(([name]) => unlisted(server, name, [...path, 'success', name])),
    ...(
      await Promise.all(conditions.map(([name, text]) => conditionProblems(text, [...path, 'success', name])))
    ).flat(),
    ...(halt ? await conditionProblems(halt.success, [...halt.path, 'success']) : []),
    ...(entry.hide ?? []).flatMap((name) => unlisted(server, name, [...path, 'hide'])),
    ...(await Promise.all(Object.entries(roles).map(([name, role]) => unfit(server, name, role)))).flat(),
  ];
  if (heartbeat && !halt) problems.push({ path: heartbeat.path, message: 'a heartbeat needs a `halt` too.' });
  if (positions && !halt && !server.tool(positions.tool)?._meta?.['thea/role'])
    problems.push({ path: positions.path, message: 'positions need a `halt` too.' });
  // `thea stop` goes by the configuration, since it cannot start every server to ask.
  if (halt && !entry.read_only && !haltedServers(config).includes(entry)) {
    const advice = config.robot.mcp ? '' : `robot: { mcp: { server: ${entry.name} } }, or `;
    const message = `${label} is a robot, which \`thea stop\` must know. Write ${advice}halt: ${halt.tool} in its entry.`;
    problems.push({ path, message });
  }
  const watchdogSec = heartbeat && server.tool(heartbeat.tool)?._meta?.['thea/watchdog_sec'];
  if (watchdogSec && config.robot.heartbeat_sec > watchdogSec / 2) {
    const message = `${label} halts after ${watchdogSec} s with no heartbeat. Set it to ${watchdogSec / 2} or less.`;
    problems.push({ path: ['robot', 'heartbeat_sec'], message });
  }
  if (roles.workspace && config.safety.workspace)
    await within(entry.startup_timeout_sec * 1000, null, (signal) =>
      server.ask(roles.workspace!.tool, {}, signal),
    ).catch((error: unknown) => {
      const why = messageOf(error).replace(/^.*? failed: /, '');
      problems.push({ path: ['safety', 'workspace'], message: `${label} cannot enforce it: ${why}.` });
    });
  return problems;
}

function unlisted(server: McpServer, name: string, path: ConfigProblem['path']): ConfigProblem[] {
  const known = server.tools.map((tool) => tool.name);
  if (known.includes(name)) return [];
  const hint = known.length ? ` The nearest is "${nearest(name, known)}".` : '';
  return [{ path, message: `${server.label} has no Tool named "${name}".${hint}` }];
}

/** A halt that wants an argument would otherwise be found out in an emergency. */
async function unfit(
  server: McpServer,
  role: string,
  { tool, arguments: given, path }: Role,
): Promise<ConfigProblem[]> {
  const listed = server.tool(tool);
  if (!listed) return unlisted(server, tool, path);
  const schema = listed.inputSchema ?? {};
  const refuse = (words: string): ConfigProblem[] => [{ path, message: `Tool "${tool}" of ${server.label} ${words}.` }];
  const keys =
    { evidence: ['run_id'], evaluate: JUDGE_ARGUMENTS, reset: ['task', 'seed', 'policy'] }[role] ?? Object.keys(given);
  const wanted = Array.isArray(schema.required) ? schema.required.filter((key) => !keys.includes(key)) : [];
  const gets = keys.length ? `only ${keys.join(', ')}` : 'no argument';
  const advice = role === 'halt' ? `. Write halt: { tool: ${tool}, arguments: { ${wanted[0]}: ... } }` : '';
  if (wanted.length) return refuse(`requires ${wanted.join(', ')}, but gets ${gets}${advice}`);
  if (!Object.keys(given).length) return [];
  const checked = await jsonSchemaValidator(schema)(given);
  const problem = 'problem' in checked ? checked.problem : strayArgument(schema, given);
  return problem ? refuse(`would refuse these arguments: ${problem}`) : [];
}
