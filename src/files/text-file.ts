/** Text files as people really save them. */
import { isUtf8 } from 'node:buffer';
import { constants, existsSync } from 'node:fs';
import { mkdir, open } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, relative, resolve } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { codeOf, ConfigError, messageOf } from '../protocols/errors.ts';

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file. Check the path',
  ENOTDIR: 'a part of this path is not a folder. Check the path',
  EACCES: 'this user may not read it. Check its permissions',
  ELOOP: 'it is a loop of symbolic links',
};

/** Expands `~`. A relative path is under `baseDir` if it exists there, or nowhere; else under the working folder. */
export function resolvePath(path: string, baseDir?: string): string {
  const expand = (raw: string): string => raw.replace(/^~(?=$|[\\/])/, () => homedir());
  const here = resolve(expand(path));
  if (!baseDir) return here;
  const based = resolve(expand(baseDir), expand(path));
  return existsSync(based) || !existsSync(here) ? based : here;
}

/** Resolves only a path that starts with `~`, so a relative path or a bare command stays as it is. */
export const fromHome = (path: string): string => (path.startsWith('~') ? resolvePath(path) : path);

/** UTF-8, or UTF-16 with a byte-order mark, returned with LF line ends and no byte-order mark. Any failure is a ConfigError naming the file. */
export async function readTextFile(path: string, options: { maxBytes: number }): Promise<string> {
  return decodeText(await readBytes(path, options), path).replace(/\r\n?/g, '\n');
}

export async function readBytes(path: string, { maxBytes }: { maxBytes: number }): Promise<Buffer> {
  try {
    // Without O_NONBLOCK, opening a named pipe would wait for ever.
    const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const info = await file.stat();
      if (!info.isFile()) throw new Error(`it is ${info.isDirectory() ? 'a folder, ' : ''}not a plain file`);
      if (info.size > maxBytes) throw new Error(`it has ${info.size} bytes, and the limit is ${maxBytes}. Shorten it`);
      return await file.readFile();
    } finally {
      await file.close();
    }
  } catch (error) {
    const cause = CAUSES[codeOf(error)] ?? messageOf(error);
    throw new ConfigError(`${path}: ${cause}.`, { cause: error });
  }
}

/** The text with its own line ends. */
export function decodeText(bytes: Buffer, path: string): string {
  const text = legacyHookDecode(bytes);
  const bad = text.indexOf(isUtf8(bytes) ? '\0' : '\uFFFD');
  if (bad < 0) return text;
  const line = text.slice(0, bad).split(/\r\n?|\n/).length;
  throw new ConfigError(`${path}:${line}: this is not UTF-8 or UTF-16 text. Save the file as UTF-8.`);
}

/** A reader sees the old file or the new one, also after a crash. It keeps a symbolic link, and the file's mode. */
export async function writeFileAtomic(
  path: string,
  content: string | Buffer,
  options: { mode?: number } = {},
): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await (await import('./atomic.ts')).atomic(path, content, { ...options });
}

/** A path as people would type it: short when it is inside the working folder. */
export function shown(file: string): string {
  const near = relative('.', file);
  return near && !near.startsWith('..') ? near : file;
}
