/** The state folder that a configuration file names. */
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { fromHome } from '../files/text-file.ts';
import type { Config } from './schema.ts';

export function defaultStateDir(): string {
  const base = process.env.XDG_STATE_HOME;
  return join(base && isAbsolute(base) ? base : join(homedir(), '.local', 'state'), 'thea-harness');
}

/** A relative one is taken from the folder of `file`, which is a real path. */
export function stateFolderOf({ state, paths }: Config, file?: string): string {
  if (!state.dir) return defaultStateDir();
  return resolve(file ? dirname(file) : '.', fromHome(paths.base_dir ?? '.'), fromHome(state.dir));
}
