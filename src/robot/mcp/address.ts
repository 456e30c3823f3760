/** The address of one entry of `servers`. */
import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import type { ServerConfig } from '../../config/schema.ts';
import { isSecretVariable } from '../../config/secret-patterns.ts';
import { fillVariables } from '../../config/server-variables.ts';
import { fromHome, resolvePath } from '../../files/text-file.ts';
import type { Address, Config } from '../../protocols/index.ts';
import { networkAddress, programAddress } from '../addresses.ts';

const MAX_SCRIPT_BYTES = 2 ** 22;
const INTERPRETER = /^(python[\d.]*|node|bash|sh|uvx?|npx)$/;

export function serverAddress(written: ServerConfig, { paths }: Config): Address[] {
  const { url, command, args, cwd, env, inherit_env } = fillVariables(written, process.env).entry;
  // Thea finds a server at any of these paths.
  if (url) return networkAddress(url, (path) => path.replace(/(\/(mcp|sse))?\/*$/, ''));
  if (!command) return [];
  const given = cwd ? resolvePath(cwd, paths.base_dir) : process.cwd();
  const folder = existsSync(given) ? realpathSync(given) : given;
  const [program = '', ...rest] = [
    ...(existsSync(resolve(folder, command)) ? [command] : command.split(/\s+/)),
    ...args,
  ];
  const words = INTERPRETER.test(basename(program)) ? rest : [program, ...rest];
  const script = words.find((word) => isScript(resolve(folder, fromHome(word))));
  const inherited = (Array.isArray(inherit_env) ? inherit_env : []).map((name) => [name, process.env[name]] as const);
  const variables = [...Object.entries(env), ...inherited].filter(([name]) => !isSecretVariable(name));
  const settings = [words.filter((word) => word !== script), variables.toSorted(([a], [b]) => (a < b ? -1 : 1))];
  const file = script && resolve(folder, fromHome(script));
  return [
    programAddress({ file, folder, name: basename(words.find((word) => !word.startsWith('-')) ?? program), settings }),
  ];
}

function isScript(path: string): boolean {
  try {
    const found = statSync(path);
    return found.isFile() && found.size <= MAX_SCRIPT_BYTES;
  } catch {
    // Most words of a command are no path at all.
    return false;
  }
}
