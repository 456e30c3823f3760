/** The state folder that a configuration file names. */
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { fileNameOf } from '../files/file-name.ts';
import { fromHome } from '../files/text-file.ts';
import type { Config } from '../protocols/index.ts';

export function defaultStateDir(): string {
  const base = process.env.XDG_STATE_HOME;
  return join(base && isAbsolute(base) ? base : join(homedir(), '.local', 'state'), 'thea-harness');
}

/** A relative one is taken from the folder of `file`, which is a real path. */
export function stateFolderOf({ state, paths }: Config, id: string, file?: string): string {
  if (!state.dir) return defaultStateDir();
  const from = (folder: string): string => resolve(folder, fromHome(paths.base_dir ?? '.'), fromHome(state.dir!));
  // Version 0.1.0 took a relative state.dir from the working folder, so one that is there is still used.
  const named = [from(file ? dirname(file) : '.'), from('.')];
  const holding = (...path: string[]): string | undefined => named.find((folder) => existsSync(join(folder, ...path)));
  return holding('robots', fileNameOf(id)) ?? holding('sessions') ?? named[0]!;
}
