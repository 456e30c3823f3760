import { z } from 'zod';
import { ConfigError, type ConfigProblem } from '../protocols/errors.ts';
import { isMapping } from '../text/json.ts';
import { misspelt, nearest } from '../text/nearest.ts';
import { insteadOf, pastedServers } from './pasted-servers.ts';
import { type Config, configSchema } from './schema.ts';
import { INSTEAD_OF_FAILURES } from './server-config.ts';

const MAX_DEPTH = 32;
const NOT_A_SERVER =
  'expected a server, such as { command: npx, args: [...] } or { url: ... }. Only config.yaml can name a JSON file here.';

/** Checks a configuration and fills in its defaults. Parsing its own result changes nothing. */
export function parseConfig(input: unknown): Config {
  const raw = input ?? {};
  if (!isMapping(raw)) throw new ConfigError('The configuration must be a mapping of sections, such as `llm:`.');
  const problems: ConfigProblem[] = [];
  const known = Object.keys(configSchema.shape);
  const entries = Object.entries(raw).map(([key, value]) => {
    if (key === 'servers') value = pastedServers(value).map(({ entry }) => entry);
    if (known.includes(key)) return [key, withoutEmpty(value, [key]) ?? undefined];
    const meant = misspelt(key, known);
    if (meant) problems.push({ path: [key], message: `unknown section. Did you mean "${meant}"?` });
    return [key, value];
  });
  const parsed = configSchema.safeParse(Object.fromEntries(entries));
  problems.push(...(parsed.error ? problemsOf(configSchema, parsed.error) : []));
  if (!parsed.success || problems.length) throw new ConfigError(problems);
  return parsed.data;
}

/**
 * YAML reads a key with nothing after it as null, which people mean as "not set". That holds for our own keys only:
 * a Tool that is listed with no post-condition, or a user with no list, is a mistake that must not pass for no limit.
 */
function withoutEmpty(value: unknown, path: string[]): unknown {
  if (path.length > MAX_DEPTH)
    throw new ConfigError([{ path: path.slice(0, 3), message: `nested more than ${MAX_DEPTH} levels deep` }]);
  if (Array.isArray(value)) return value.map((item, index) => withoutEmpty(item, [...path, String(index)]));
  if (!isMapping(value)) return value;
  const set = Object.entries(value).filter(
    ([key, item]) => item !== undefined && (item !== null || !keysAt(configSchema, path).includes(key)),
  );
  return Object.fromEntries(set.map(([key, item]) => [key, withoutEmpty(item, [...path, key])]));
}

/** What a schema found wrong, with the nearest known key for each unknown one. */
export function problemsOf(schema: z.ZodType, { issues }: z.ZodError): ConfigProblem[] {
  return issues.flatMap((issue) => {
    const path = issue.path as (string | number)[];
    const ofServer = path[0] === 'servers' && path.length === 2;
    if (issue.code !== 'unrecognized_keys') return [{ path, message: ofServer ? NOT_A_SERVER : issue.message }];
    return issue.keys.map((key) => {
      if (ofServer && key === 'failures') return { path: [...path, key], message: INSTEAD_OF_FAILURES };
      const instead = ofServer && insteadOf(key);
      if (instead) return { path: [...path, key], message: `this is another client's key. ${instead}` };
      const meant = nearest(key, keysAt(schema, path));
      return { path: [...path, key], message: `unknown key.${meant ? ` The nearest known key is "${meant}".` : ''}` };
    });
  });
}

function keysAt(schema: unknown, path: (string | number)[]): string[] {
  const [step, ...rest] = path;
  if (schema instanceof z.ZodObject)
    return step === undefined ? Object.keys(schema.shape) : keysAt(schema.shape[step], rest);
  if (schema instanceof z.ZodArray) return keysAt(schema.element, rest);
  if (schema instanceof z.ZodRecord) return keysAt(schema.valueType, rest);
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault)
    return keysAt(schema.unwrap(), path);
  return [];
}
