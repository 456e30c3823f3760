/** Servers as other MCP clients write them, turned into entries of `servers`. */
import type { ConfigProblem } from '../protocols/errors.ts';

type Entry = Record<string, unknown>;
type Path = ConfigProblem['path'];

export interface Pasted {
  entry: unknown;
  /** Where it was written, below `servers`. */
  at: Path;
}

/** The name that other clients give their section. At the top of a configuration it is a deployment's own. */
export const THEIR_SECTION = /^(mcp_?|context_)servers$/i;

export const SYNONYMS: Record<string, string> = {
  type: 'transport',
  transportType: 'transport',
  serverUrl: 'url',
  httpUrl: 'url',
  baseUrl: 'url',
  environment: 'env',
  disabledTools: 'hide',
  excludeTools: 'hide',
};
/** They label a server, or spare it another client's prompts. None of them shows that a Tool moves nothing. */
export const IGNORED = ['description', 'autoApprove', 'alwaysAllow', 'trust'];
/** The value of each that turns a server off. */
export const SWITCHES: Record<string, boolean> = { disabled: true, enabled: false, isActive: false };

const ALLOW_LIST = 'List the Tools that may run in controls.tools.allow, or the others in `hide`.';
const INSTEAD: Record<string, string> = {
  timeout: 'Clients differ on its unit. Write call_timeout_sec, in seconds.',
  envFile: "Put those variables in Thea's .env, and name them in `inherit_env`.",
  includeTools: ALLOW_LIST,
  tools: ALLOW_LIST,
  oauth: 'Thea cannot log in. Give a token: headers: { Authorization: "Bearer ${MY_TOKEN}" }.',
};

const isEntry = (value: unknown): value is Entry => typeof value === 'object' && !!value && !Array.isArray(value);

/** What to write in place of another client's key. */
export const insteadOf = (key: string): string | undefined => (Object.hasOwn(INSTEAD, key) ? INSTEAD[key] : undefined);

/** Such a section has always been a factory's to read, so Thea starts no program from it, and says so. */
export function unstartedServers(config: Entry): string[] {
  const listed = Array.isArray(config.servers) && config.servers.length > 0;
  const advice = (key: string): string =>
    listed ? `Move it into the list of \`servers\`, as \`- ${key}:\`.` : 'Rename that section to `servers`.';
  return Object.keys(config)
    .filter((key) => THEIR_SECTION.test(key))
    .map((key) => `The servers in \`${key}\` are not started. ${advice(key)}`);
}

/** From a list, a mapping by name, or another client's whole file, alone or in the list. The rest is left to the schema. */
export function pastedServers(written: unknown): Pasted[] {
  const found = Array.isArray(written)
    ? written.flatMap((item, index) => unwrap(item, [index]) ?? [{ entry: item, at: [index] }])
    : (unwrap(written, []) ?? (isEntry(written) && !isOneServer(written) ? byName(written, []) : undefined));
  return (found ?? (written == null ? [] : [{ entry: written, at: [] }]))
    .filter(({ entry }) => !isEntry(entry) || !Object.entries(SWITCHES).some(([key, off]) => entry[key] === off))
    .map(({ entry, at }) => ({ entry: isEntry(entry) ? respelt(entry) : entry, at }));
}

const isOneServer = ({ command, url }: Entry): boolean => typeof (command ?? url) === 'string';

function unwrap(file: unknown, at: Path): Pasted[] | undefined {
  if (!isEntry(file) || isOneServer(file)) return undefined;
  const key = Object.keys(file).find((each) => THEIR_SECTION.test(each) || each === 'servers');
  return key !== undefined && isEntry(file[key]) ? byName(file[key], [...at, key]) : undefined;
}

function byName(block: Entry, at: Path): Pasted[] {
  return Object.entries(block).map(([name, entry]) => ({
    entry: isEntry(entry) ? { ...withVariablesInArgs(entry), name } : entry,
    at: [...at, name],
  }));
}

/** In a list, `${NAME}` in an argument has always been left to the program, which may be a shell. */
function withVariablesInArgs(entry: Entry): Entry {
  const own = isEntry(entry.env) ? entry.env : {};
  const mark = (word: unknown): unknown =>
    typeof word === 'string'
      ? word.replace(/\$\{(\w+)(?=\}|:-)/g, (whole, name: string) => (name in own ? whole : `\${env:${name}`))
      : word;
  const marked = ['command', 'args', 'cwd'].filter((key) => key in entry);
  const each = (value: unknown): unknown => (Array.isArray(value) ? value.map(mark) : mark(value));
  return { ...entry, ...Object.fromEntries(marked.map((key) => [key, each(entry[key])])) };
}

function respelt(written: Entry): Entry {
  const ours = (key: string): string =>
    Object.hasOwn(SYNONYMS, key) && !(SYNONYMS[key]! in written) ? SYNONYMS[key]! : key;
  const entry = Object.fromEntries(
    Object.entries(written)
      .filter(([key, value]) => !IGNORED.includes(key) && !(key in SWITCHES && typeof value === 'boolean'))
      .map(([key, value]) => [ours(key), value]),
  );
  const { transport, command } = entry;
  if (typeof transport === 'string')
    entry.transport = transport
      .toLowerCase()
      .replace(/^(streamable[-_]?http|remote)$/, 'http')
      .replace(/^local$/, 'stdio');
  if (Array.isArray(command) && !entry.args) [entry.command, entry.args] = [command[0], command.slice(1)];
  return entry;
}
