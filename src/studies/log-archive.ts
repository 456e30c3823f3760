/** An episode's log and pictures, on their way from a worker to the study's folder. */
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { imagesOf } from '../store/run-log/folder.ts';

/** Gzipped and in base64, by path. */
export type Parcel = Record<string, string>;

const MAX_PARCEL_CHARS = 64 * 2 ** 20;
const MAX_FILE_BYTES = 2 ** 30;
const LOG = /^[\w-]+\.jsonl$/;
const PICTURE = /^[\w-]+\.images\/[\w-]+\.\w+$/;

/** Pictures past the cap are left out. */
export async function packLog(log: string): Promise<Parcel> {
  const pictures = await readdir(imagesOf(log)).catch(() => []);
  const parcel: Parcel = {};
  let chars = 0;
  for (const name of [basename(log), ...pictures.map((picture) => `${basename(imagesOf(log))}/${picture}`)]) {
    const packed = (await promisify(gzip)(await readFile(join(dirname(log), name)))).toString('base64');
    if ((chars += packed.length) > MAX_PARCEL_CHARS) break;
    parcel[name] = packed;
  }
  return parcel;
}

/** Resolves to the log's path. A name that is not a log's or a picture's is not written. */
export async function unpackLog(parcel: Parcel, dir: string): Promise<string | null> {
  const names = Object.keys(parcel).filter((name) => LOG.test(name) || PICTURE.test(name));
  for (const name of names) {
    const bytes = await promisify(gunzip)(Buffer.from(parcel[name]!, 'base64'), { maxOutputLength: MAX_FILE_BYTES });
    await mkdir(dirname(join(dir, name)), { recursive: true, mode: 0o700 });
    await writeFile(join(dir, name), bytes, { mode: 0o600 });
  }
  const log = names.find((name) => LOG.test(name));
  return log ? join(dir, log) : null;
}
