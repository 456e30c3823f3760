/** Which values are secrets, how far each can be hidden, and what the operator is told of the rest. */
import type { Config, ServerConfig } from './schema.ts';
import { isSecretVariable, LOGIN_IN_URL } from './secret-patterns.ts';
import { type Env, fillVariables } from './server-variables.ts';

/** A shorter key of a model is a placeholder, such as the `EMPTY` that local servers take. */
const SHORTEST_KEY = 8;
const SHORTEST_WORD = 6;
const SHORTEST_MIXED = 4;
const WORD = /^(\p{Lu}?\p{Ll}{1,14}\d{0,2}|\p{Lu}{1,14}|\d{1,10})$/u;
/** A switch, or a variable that has not been filled in. */
const NO_SECRET = /^(.?|true|false|yes|no|on|off|none|null|\$\{.*\})$/i;

export interface Secret {
  /** What holds it, for a message. */
  source: string;
  value: string;
}

/** Where a secret can be replaced without eating ordinary text. `alone` is where it is no part of a longer name. */
export function reachOf(value: string): 'anywhere' | 'alone' | 'nowhere' {
  if (WORD.test(value))
    return value.length >= (/\D\d/.test(value) ? SHORTEST_MIXED : SHORTEST_WORD) ? 'alone' : 'nowhere';
  return value.length >= SHORTEST_KEY ? 'anywhere' : value.length >= SHORTEST_MIXED ? 'alone' : 'nowhere';
}

export const isWord = (value: string): boolean => WORD.test(value);
export const isKey = (value: string | undefined): value is string => (value?.length ?? 0) >= SHORTEST_KEY;

/** The keys, headers and addresses of a configuration, and each variable that is named like a secret or holds a login. */
export function secretsIn(config: Config | undefined, env: Env): Secret[] {
  const models = [config?.llm, config?.evaluation.llm].flatMap((llm) => [
    ...[llm?.api_key, env[llm?.api_key_env ?? '']].filter(isKey).map((value) => ({ source: "a model's key", value })),
    ...loginsIn('base_url', llm?.base_url),
  ]);
  return [
    ...secretsInVariables(env),
    ...models,
    ...loginsIn('robot.ros.url', config?.robot.ros?.url),
    ...(config?.servers ?? []).flatMap((server) => secretsOfServer(server, env)),
  ];
}

export function secretsOfServer(server: ServerConfig, env: Env): Secret[] {
  const { entry, secrets } = fillVariables(server, env);
  const source = `the server "${server.name}"`;
  // A short one may be any variable that a header uses, such as the robot's name.
  const sent = secrets.filter(isKey).map((value) => ({ source: `a header or the query of ${source}`, value }));
  return [...sent, ...loginsIn(source, entry.url), ...secretsInVariables(entry.env)];
}

function secretsInVariables(variables: Env): Secret[] {
  return Object.entries(variables).flatMap(([source, written]) => {
    const value = written?.trim() ?? '';
    if (!isSecretVariable(source)) return loginsIn(source, value);
    return NO_SECRET.test(value) || (/API_?KEY$/i.test(source) && !isKey(value)) ? [] : [{ source, value }];
  });
}

function loginsIn(holder: string, text: string | undefined): Secret[] {
  if (!text?.includes('@')) return [];
  const passwords = Array.from(text.matchAll(LOGIN_IN_URL), ([, password]) => decoded(password!));
  return passwords
    .filter((value) => !NO_SECRET.test(value))
    .map((value) => ({ source: `the login of ${holder}`, value }));
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
