import { parseConfig } from '../../config/parse-config.ts';
import type { Config, ConfigInput, ConfigProblem, HarnessParts, Part } from '../../protocols/index.ts';
import { ConfigError, messageOf } from '../../protocols/index.ts';
import { closeParts, combine } from '../../robot/combine.ts';
import { fileJournal } from '../../store/journal/file-store.ts';
import { identified } from '../identity/identify.ts';
import { currentOpening } from '../opening.ts';
import { keeperFor } from './keeper-plan.ts';
import { namesRealParts, TRANSPORTS } from './openers.ts';

/**
 * Starts the configuration's MCP servers, connects to ROS, and adds their Tools, sensors and halt to the given parts.
 * The result's `ownedResources` close them. If any fails, all are closed, and the ConfigError names each failure.
 */
export async function connect(input: ConfigInput | Config, given: HarnessParts = {}): Promise<HarnessParts> {
  const config = parseConfig(input);
  const named = TRANSPORTS.filter((each) => each.named(config));
  const mistakes = named.flatMap((each) => each.problems?.(config) ?? []);
  if (mistakes.length) throw new ConfigError(mistakes);
  // A program that passes these parts on with another configuration is still bound by the robot's hold and latch.
  const known = currentOpening().access === 'drive' && namesRealParts(config) ? await identified(config) : config;
  const journal = known.robot.id !== undefined &&
    known.state.dir !== undefined && { journal: () => fileJournal(known) };
  const opening = named.flatMap((each) => each.open({ ...config, safety: known.safety }));
  const outcomes = await Promise.allSettled(opening);
  const parts = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : []));
  const failures = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? problemsOf(outcome.reason) : []));
  const problems = [...failures, ...clashes(parts)];
  const learnt = parts.reduce((known, part) => part.learnt?.(known) ?? known, config);
  if (!problems.length) return combine({ ...journal, ...given }, parts, keeperFor(learnt));
  await closeParts(parts);
  throw new ConfigError(problems);
}

function problemsOf(error: unknown): ConfigProblem[] {
  return error instanceof ConfigError ? error.problems : [{ path: [], message: messageOf(error) }];
}

function clashes(parts: Part[]): ConfigProblem[] {
  const owners = new Map<string, string[]>();
  for (const { label, tools } of parts)
    for (const { name } of tools) owners.set(name, [...(owners.get(name) ?? []), label]);
  const shared = [...owners].filter(([, labels]) => labels.length > 1);
  return shared.map(([name, labels]) => ({
    path: ['servers'],
    message: `${labels.join(' and ')} each have a Tool named "${name}". Rename one, or give a server a \`prefix\`.`,
  }));
}
