/** Installs git's pre-commit hook. */
import { access, constants, lstat, readFile, realpath } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { writeFileAtomic } from '../files/text-file.ts';
import { ConfigError, messageOf } from '../protocols/errors.ts';
import { shellWord } from '../text/shell-word.ts';
import type { Atlas } from './atlas.ts';
import { coveredFiles, git } from './files.ts';
import { THIS_THEA } from './gates.ts';

const HEADER =
  '#!/bin/sh\n# Written by `thea doctor --install-hook`. Each line runs `thea verify --changed` for one atlas.\n';

/** `unrouted` says that the hook is itself a file which the atlas covers, and has no route for. */
export async function installHook(atlas: Atlas): Promise<{ path: string; changed: boolean; unrouted: boolean }> {
  const ask = async (cwd: string, ...args: string[]): Promise<string> => (await git(cwd, ...args)).replace(/\n$/, '');
  const top = await ask(atlas.dir, 'rev-parse', '--show-toplevel').catch((error: { stderr?: string }) => {
    throw new ConfigError(`A hook needs a git repository at ${atlas.dir}: ${error.stderr?.trim() || messageOf(error)}`);
  });
  const dir = await realpath(atlas.dir);
  const path = resolve(top, await ask(top, 'rev-parse', '--git-path', 'hooks'), 'pre-commit');
  // Worktrees share their hooks, so the folder is named from the top, where git runs them.
  const ending = ` pre-commit ${shellWord(`./${relative(top, dir)}`)} || exit 1`;
  const line = THIS_THEA + ending;
  const refuse = (why: string): ConfigError =>
    new ConfigError(`${why}. Nothing was changed. Add this line to it:\n${line}`);

  const old = (await lstat(path).catch(() => undefined)) && (await readFile(path, 'utf8').catch(() => ''));
  const lines = (old ?? HEADER).trimEnd().split('\n');
  const changed = !lines.includes(line);
  if (changed) {
    if (old !== undefined && !old.startsWith(HEADER)) throw refuse(`${path} is someone else's hook`);
    const setting = await ask(top, 'config', '--show-scope', 'core.hooksPath').catch(() => '');
    if (/^(global|system)\t[/~]/.test(setting)) throw refuse(`${path} would run in all of your repositories`);
    const text = [...lines.filter((each) => !each.endsWith(ending)), line, ''].join('\n');
    await writeFileAtomic(path, text, { mode: 0o755 }).catch((error: unknown) => {
      throw new ConfigError(`${path} cannot be written (${messageOf(error)}). Check core.hooksPath.`);
    });
  }
  await access(path, constants.X_OK).catch(() => {
    throw new ConfigError(`Git skips ${path}, which is not executable. Run: chmod +x ${shellWord(path)}`);
  });
  const covered = (await coveredFiles(dir)).find((file) => join(dir, file) === path);
  return { path, changed, unrouted: covered !== undefined && !atlas.gatesOf(covered) };
}
