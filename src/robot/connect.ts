import type { Config } from '../protocols/config.ts';
import { ConfigError, type ConfigProblem, messageOf } from '../protocols/errors.ts';
import { nearest } from '../protocols/parse-config.ts';
import type { HarnessParts } from '../protocols/parts.ts';
import { closeParts, combine, type Part } from './combine.ts';
import { keeperFor } from './keeper/plan.ts';
import { rolesOf } from './mcp/roles.ts';

/**
 * Starts the configuration's MCP servers, connects to ROS, and adds their Tools, sensors and halt to the given parts.
 * The result's `ownedResources` close them. If any fails, all are closed, and the ConfigError names each failure.
 */
export async function connect(config: Config, given: HarnessParts = {}): Promise<HarnessParts> {
  const { servers, robot } = config;
  const mistakes = mistakesIn(config);
  if (mistakes.length) throw new ConfigError(mistakes);
  const opening = servers.map(async (_, index) => (await import('./mcp/open.ts')).openServer(config, index));
  if (robot.ros) opening.push(import('./ros/open.ts').then(({ openRos }) => openRos(config)));
  const outcomes = await Promise.allSettled(opening);
  const parts = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : []));
  const failures = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? problemsOf(outcome.reason) : []));
  const problems = [...failures, ...clashes(parts)];
  const learnt = parts.reduce((known, part) => ({ ...known, ...part.learnt }), robot);
  if (!problems.length) return combine(given, parts, keeperFor({ ...config, robot: learnt }));
  await closeParts(parts);
  throw new ConfigError(problems);
}

function problemsOf(error: unknown): ConfigProblem[] {
  return error instanceof ConfigError ? error.problems : [{ path: [], message: messageOf(error) }];
}

function mistakesIn(config: Config): ConfigProblem[] {
  const { servers, robot } = config;
  const names = servers.map(({ name }) => name);
  const problems = names.flatMap((name, index): ConfigProblem[] =>
    names.indexOf(name) < index
      ? [{ path: ['servers', index, 'name'], message: `two servers are named "${name}". Rename one.` }]
      : [],
  );
  for (const { halt, heartbeat, positions } of servers.map((entry) => rolesOf(entry, config))) {
    if (heartbeat && !halt) problems.push({ path: heartbeat.path, message: 'a heartbeat needs a `halt` too.' });
    if (positions && !halt) problems.push({ path: positions.path, message: 'positions need a `halt` too.' });
  }
  const wanted = robot.mcp?.server;
  if (wanted === undefined || names.includes(wanted)) return problems;
  const hint = names.length ? `The nearest is "${nearest(wanted, names)}".` : 'Add it there.';
  const message = `no entry of \`servers\` is named "${wanted}". ${hint}`;
  return [...problems, { path: ['robot', 'mcp', 'server'], message }];
}

function clashes(parts: Part[]): ConfigProblem[] {
  const owners = new Map<string, string[]>();
  for (const { label, tools } of parts)
    for (const { name } of tools) owners.set(name, [...(owners.get(name) ?? []), label]);
  return [...owners]
    .filter(([, labels]) => labels.length > 1)
    .map(([name, labels]) => ({
      path: ['servers'],
      message: `${labels.join(' and ')} each have a Tool named "${name}". Rename one.`,
    }));
}
