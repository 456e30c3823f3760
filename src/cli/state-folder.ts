/** One configuration file is one robot, from any folder and under any XDG_STATE_HOME. So it has one state folder. */
import { existsSync, mkdirSync, readlinkSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { fromHome } from '../files/text-file.ts';
import type { Config } from '../protocols/index.ts';
import { readHead } from '../store/journal/chain.ts';
import { fileNameOf } from '../files/file-name.ts';
import { keyOf, listed, realPath, running, runtimeDir } from '../store/journal/registry.ts';

export function defaultStateDir(): string {
  const base = process.env.XDG_STATE_HOME;
  return join(base && isAbsolute(base) ? base : join(homedir(), '.local', 'state'), 'thea-harness');
}

/**
 * The folder that this file used last, while that is still there or in use; else the one that it names. With `claim`,
 * the answer is remembered, as a link in the runtime folder.
 */
export async function stateFolderOf(
  { state, paths }: Config,
  id: string,
  configFile?: string,
  claim = false,
): Promise<string> {
  const robotIn = (folder: string): string => join(folder, 'robots', fileNameOf(id));
  const from = (folder: string): string => resolve(folder, fromHome(paths.base_dir ?? '.'), fromHome(state.dir!));
  const file = configFile && realpathSync(configFile);
  // Version 0.1.0 took a relative state.dir from the working folder, so one that is there is still used.
  const named = state.dir ? [from(file ? dirname(file) : '.'), from('.')] : [defaultStateDir()];
  const used = (folder: string): boolean => existsSync(join(folder, 'sessions'));
  const own = named.find((folder) => existsSync(robotIn(folder))) ?? named.find(used) ?? named[0]!;
  if (!file || (state.dir && from('/a') === from('/b/c'))) return own;

  const troubled = async (folder: string): Promise<boolean> => {
    const head = await readHead(robotIn(folder));
    if (typeof head === 'string') return head === 'changed';
    const { held, latched, open, halting } = head.standing;
    return held !== undefined || latched !== undefined || open.length + halting.length > 0;
  };
  try {
    const link = join(runtimeDir({ create: claim }), 'state-folders-v1', keyOf(file, id, state.dir, paths.base_dir));
    const last = linked(link);
    if (last && (await running(listed().filter((each) => each.id === id && each.state_dir === realPath(last)))).length)
      return last;
    const known = [...(last && existsSync(robotIn(last)) ? [last] : []), own, ...named];
    // A hold or a latch is never left behind in another folder.
    const troubles = await Promise.all(known.map(troubled));
    const chosen = known[Math.max(0, troubles.indexOf(true))]!;
    if (!claim || chosen === last) return chosen;
    for (const folder of [robotIn(chosen), dirname(link)]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (last && linked(link) === last) rmSync(link, { force: true });
    try {
      symlinkSync(chosen, link);
    } catch {
      // Another start came first.
    }
    return linked(link) ?? chosen;
  } catch {
    // The start says so if it cannot register, and a motion is refused if the journal cannot be written.
    return own;
  }
}

function linked(link: string): string | undefined {
  try {
    return readlinkSync(link);
  } catch {
    return undefined;
  }
}
