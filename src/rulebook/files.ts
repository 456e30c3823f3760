/** The files that an atlas covers. Git itself says which are ignored, also outside a repository. */
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { lstat, mkdtemp, readlink, realpath, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ConfigError, isMissing, messageOf } from '../protocols/errors.ts';

/** Where `thea verify` keeps what has passed. */
export const RECORD_DIR = '.thea';
const LIST = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];

export async function git(cwd: string, ...args: string[]): Promise<string> {
  // Inside a git hook these name the hook's repository, by a path that is wrong from any other folder.
  const { GIT_DIR: _dir, GIT_WORK_TREE: _tree, GIT_INDEX_FILE: _index, ...env } = process.env;
  return (await promisify(execFile)('git', args, { cwd, env, maxBuffer: 1 << 28, timeout: 120_000 })).stdout;
}

async function listed(dir: string): Promise<string[]> {
  // A folder that its repository ignores would list as empty, and so pass with nothing checked.
  const status = await git(dir, 'check-ignore', '-q', '.').then(
    () => 0,
    ({ code }: { code: unknown }) => code,
  );
  if (status === 1) return (await git(dir, ...LIST)).split('\0');
  const scratch = await mkdtemp(join(tmpdir(), 'thea-git-'));
  try {
    await git(scratch, 'init', '-q', '--bare', '--template=');
    return (await git(dir, `--git-dir=${scratch}`, '--work-tree=.', ...LIST)).split('\0');
  } catch (error) {
    const cause = isMissing(error) ? 'git is not installed' : messageOf(error);
    throw new ConfigError(`The files under ${dir} cannot be listed: ${cause}.`);
  } finally {
    await rm(scratch, { recursive: true });
  }
}

/** Every file under the folder that git does not ignore, those of nested repositories too, sorted. */
export async function coveredFiles(dir: string): Promise<string[]> {
  const files: string[] = [];
  for (const entry of new Set(await listed(dir))) {
    const name = entry.replace(/\/$/, '');
    if (!name || name === '.' || name.split('/').includes(RECORD_DIR)) continue;
    const info = await lstat(join(dir, name)).catch(() => undefined);
    if (info?.isDirectory()) for (const inner of await coveredFiles(join(dir, name))) files.push(`${name}/${inner}`);
    else if (info) files.push(name);
  }
  return [...new Set(files)].sort();
}

/** A hash of the content. For a symbolic link it covers where that points, and all the files of a linked folder. */
export async function contentHash(path: string, seen = new Set<string>()): Promise<string> {
  const hash = createHash('sha256').update(await readlink(path).catch(() => ''));
  const info = await stat(path).catch(() => undefined);
  if (info?.isFile()) for await (const chunk of createReadStream(path)) hash.update(chunk as Buffer);
  const folder = info?.isDirectory() && (await realpath(path));
  if (folder && !seen.has(folder)) {
    seen.add(folder);
    for (const file of await coveredFiles(folder)) hash.update(file + (await contentHash(join(folder, file), seen)));
  }
  return hash.digest('hex');
}
