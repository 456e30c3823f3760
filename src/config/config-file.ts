/** `config.yaml` as a file: the line of each problem that `parseConfig` finds. */
import { ConfigError, type ConfigProblem } from '../protocols/errors.ts';
import { misplacedKeys } from './misplaced-keys.ts';
import { parseConfig } from './parse-config.ts';
import type { Config } from './schema.ts';
import { listServers } from './server-files.ts';
import { parseYamlFile } from './yaml-file.ts';

const MAX_PASSES = 8;

export interface ConfigFile {
  /** What is left of the file without its mistakes, so that a preflight can go on and find the rest. */
  config: Config;
  problems: ConfigProblem[];
  sections: string[];
  /** Only what the file says, with no defaults. */
  written: Record<string, unknown>;
  /** A problem as `file:line: key: message`. */
  describe: (problem: ConfigProblem) => string;
}

/** Throws if the text is not YAML. A wrong key or value is returned in `problems`. `own` are a suite's keys. */
export function parseConfigFile(text: string, file: string, own: readonly string[] = []): ConfigFile {
  const yaml = parseYamlFile(text, file, 'llm');
  const { raw, inOrder } = yaml;
  const sections = Object.keys(raw);
  const { describe, problems: unread } = listServers(yaml, file);
  for (const { path } of attempt(raw).problems) respell(raw, path);
  let { config, problems: left } = attempt(raw);
  const problems = [...unread, ...inOrder([...left, ...misplacedKeys(raw, own)])];
  for (let pass = 0; !config && pass < MAX_PASSES; pass++) {
    for (const { path } of left.toReversed()) remove(raw, path);
    ({ config, problems: left } = attempt(raw));
  }
  return { config: config ?? parseConfig({}), problems, sections, written: raw, describe };
}

function attempt(raw: unknown): { config?: Config; problems: ConfigProblem[] } {
  try {
    return { config: parseConfig(raw), problems: [] };
  } catch (error) {
    if (error instanceof ConfigError) return { problems: error.problems };
    throw error;
  }
}

type Path = ConfigProblem['path'];

function parentOf(raw: unknown, path: Path): Record<string, unknown> | undefined {
  const parent = path.slice(0, -1).reduce((value, step) => (value as Record<string, unknown>)?.[step], raw);
  return typeof parent === 'object' && parent !== null ? (parent as Record<string, unknown>) : undefined;
}

/**
 * Python's YAML reads `yes`, `off` and `200_000` as values, and people put quotes round numbers. Only what the schema
 * has refused is read that way, so a relation called `on` stays a word.
 */
function respell(raw: unknown, path: Path): void {
  const parent = parentOf(raw, path);
  const key = path.at(-1) ?? '';
  const value = parent?.[key];
  if (!parent || typeof value !== 'string') return;
  const word = value.trim().toLowerCase();
  if (/^(true|yes|on|false|no|off)$/.test(word)) parent[key] = /^(true|yes|on)$/.test(word);
  else if (/^-?\d+(_\d+)*(\.\d+)?$/.test(word)) parent[key] = Number(word.replaceAll('_', ''));
}

/** Takes out a wrong value, or the entry that lacks a required one. */
function remove(raw: unknown, path: Path): void {
  const parent = parentOf(raw, path);
  const key = path.at(-1);
  if (key === undefined) return;
  if (!parent || !Object.hasOwn(parent, key)) remove(raw, path.slice(0, -1));
  else if (Array.isArray(parent)) parent.splice(Number(key), 1);
  else delete parent[key];
}
