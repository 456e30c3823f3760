/** `${NAME}` in an entry of `servers`. Each process fills it in for itself, so that no configuration holds a token. */
import type { ServerConfig } from './schema.ts';
import { isSecretParameter } from './secret-patterns.ts';

export type Env = Record<string, string | undefined>;

const MARKED = /\$\{(env:)(\w+)(?::-([^}]*))?\}/g;
/** `${NAME}`, `${env:NAME}`, `${NAME:-fallback}`, a last word `$NAME`, and VS Code's `${input:id}`. */
const ANY = /\$\{(env:)?(\w+|input:[\w-]+)(?::-([^}]*))?\}|(?<=^|\s)\$([A-Z_][A-Z\d_]*)$/g;

export interface Filled {
  entry: ServerConfig;
  /** What had no value, and is left as it was written. */
  unset: { key: string; name: string }[];
  /** The variables that go into its headers or the query of its address. */
  secretNames: string[];
  secrets: string[];
}

export function keysInQuery(url = ''): string[] {
  const query = [...new URLSearchParams(url.split('?')[1])];
  return query.flatMap(([name, value]) => (isSecretParameter(name) && !value.includes('${') ? [value] : []));
}

export function fillVariables(written: ServerConfig, env: Env): Filled {
  const unset: Filled['unset'] = [];
  const secretNames: string[] = [];
  const fill = (key: string, text: string, form = ANY): string =>
    text.replace(form, (whole, _marked, braced?: string, fallback?: string, bare?: string) => {
      const name = braced ?? bare!;
      if (key === 'headers' || (key === 'url' && text.slice(0, text.indexOf(whole)).includes('?')))
        secretNames.push(name);
      // To a program, empty can mean something. An empty token never does.
      const value = key === 'env' ? env[name] || (fallback ?? env[name]) : env[name]?.trim() || fallback;
      if (value === undefined) unset.push({ key, name });
      return value ?? whole;
    });
  const fillAll = (key: string, values: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, fill(key, value)]));
  const entry = {
    ...written,
    command: written.command && fill('command', written.command, MARKED),
    args: written.args.map((word) => fill('args', word, MARKED)),
    cwd: written.cwd && fill('cwd', written.cwd, MARKED),
    env: fillAll('env', written.env),
    url: written.url && fill('url', written.url),
    headers: fillAll('headers', written.headers),
  };
  const secrets = [
    ...secretNames.map((name) => env[name] ?? ''),
    ...keysInQuery(entry.url),
    // A server that refuses a token may quote it without its scheme.
    ...Object.entries(entry.headers).flatMap(([name, value]) =>
      isSecretParameter(name) && !value.includes('${') ? [value.trim().replace(/^[A-Za-z]+ +/, '')] : [],
    ),
  ];
  return { entry, unset, secretNames, secrets: secrets.map((each) => each.trim()) };
}
