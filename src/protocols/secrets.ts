/** The one redactor. Events, histories, the journal, logs and messages all pass through it. */
import type { Config, ServerConfig } from './config.ts';
import { type Env, fillVariables, isSecretName } from './server-variables.ts';

export const REDACTED = '[redacted]';
/** Anything shorter, such as the `EMPTY` that local servers take for a key, would eat ordinary words. */
const SHORTEST_SECRET = 8;
const SHORTEST_OF_LARK = 4;
const MAX_HANDED_OUT = 1000;
const LOGIN_IN_URL = /\/\/[^\s/@:]*:[^\s/@]+@/g;
/** Programs go by these, and Thea alone fills them in. */
const KEPT = new Set(['type', 'status', 'task_id', 'task_status', 'termination_reason', 'effect', 'proof']);

/** Takes secrets out of a text, or out of every text in plain data. What holds none is returned as it is. */
export type Redact = <T>(value: T) => T;

/** What this process has given to servers, or takes from its users. A session's own configuration lacks the servers that it shares with others. */
const handedOut = new Set<string>();

export const rememberSecretsOf = (server: ServerConfig, env: Env): void => rememberSecrets(secretsOf(server, env));

export function rememberSecrets(secrets: string[]): void {
  for (const secret of secrets) handedOut.add(secret);
  for (const oldest of handedOut) if (handedOut.size > MAX_HANDED_OUT) handedOut.delete(oldest);
}

function secretsOf(server: ServerConfig, env: Env): string[] {
  const { entry, secrets } = fillVariables(server, env);
  return [...secrets.filter((secret) => secret.length >= SHORTEST_SECRET), ...namedAsSecrets(entry.env)];
}

function namedAsSecrets(variables: Env): string[] {
  return Object.keys(variables).flatMap((name) => {
    const value = isSecretName(name) ? (variables[name]?.trim() ?? '') : '';
    if (/^\$\{.*\}$/.test(value)) return [];
    return value.length >= (name.startsWith('LARK_') ? SHORTEST_OF_LARK : SHORTEST_SECRET) ? [value] : [];
  });
}

/** For the given secrets, the keys and headers in the configuration, and every variable that is named like a secret. */
export function redactor(
  config?: Config,
  given: readonly (string | undefined)[] = [],
  env: Env = (globalThis as { process?: { env: Env } }).process?.env ?? {},
): Redact {
  const keys = [config?.llm, config?.evaluation.llm].flatMap((llm) => [llm?.api_key, env[llm?.api_key_env ?? '']]);
  const found = [
    ...namedAsSecrets(env),
    ...handedOut,
    ...(config?.servers ?? []).flatMap((server) => secretsOf(server, env)),
    ...[...given, ...keys].filter((key): key is string => (key?.length ?? 0) >= SHORTEST_SECRET),
  ];
  // A result reaches the model as JSON text, where a quote in a secret is escaped.
  const spellings = found.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]);
  const secrets = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  const clean = (text: string): string => {
    for (const secret of secrets) if (text.includes(secret)) text = text.replaceAll(secret, REDACTED);
    return text.includes('@') ? text.replaceAll(LOGIN_IN_URL, `//${REDACTED}@`) : text;
  };
  return (value) => walk(value, clean, true) as typeof value;
}

function walk(value: unknown, clean: (text: string) => string, top = false): unknown {
  if (typeof value === 'string') return clean(value);
  if (typeof value !== 'object' || value === null) return value;
  const list = Array.isArray(value);
  if (!list && Object.getPrototypeOf(value) !== Object.prototype) return value;
  let changed: Record<string, unknown> | undefined;
  for (const key in value) {
    const item = (value as Record<string, unknown>)[key];
    const cleaned = top && KEPT.has(key) ? item : walk(item, clean);
    const name = list ? key : clean(key);
    if (Object.is(cleaned, item) && name === key) continue;
    changed ??= (list ? [...value] : { ...value }) as Record<string, unknown>;
    if (name !== key) delete changed[key];
    changed[name] = cleaned;
  }
  return changed ?? value;
}
