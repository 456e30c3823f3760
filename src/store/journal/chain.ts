/** The two file formats of a journal: its hash-chained lines, and the head that says where they must reach. */
import { createHash } from 'node:crypto';
import { type FileHandle, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ConfigError, ifPresent } from '../../protocols/errors.ts';
import { CLEAR, type JournalState, type Written } from '../../protocols/journal-state.ts';

export const JOURNAL = 'journal.jsonl';
export const HEAD = 'head.json';

const VERSION = 1;
const SEAL = /,"hash":"([0-9a-f]{64})"}$/;
const CHUNK_BYTES = 1 << 16;
const NEWLINE = 0x0a;

export type Link = Written & { seq: number; time: string; prev: string; hash: string };

/** The end of a journal, and what it adds up to, so that nobody has to read what comes before. */
export interface Head {
  seq: number;
  /** The hash of the last entry. */
  tip: string;
  bytes: number;
  /** The last line itself, from which a torn one is mended. */
  line: string;
  standing: JournalState;
}

export const START: Head = { seq: 0, tip: '', bytes: 0, line: '', standing: CLEAR };

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');

/** JSON whose last key is the hash of the same JSON without it. */
export function seal(value: object): { text: string; hash: string } {
  const body = JSON.stringify({ version: VERSION, ...value });
  const hash = sha256(body);
  return { text: `${body.slice(0, -1)},"hash":"${hash}"}\n`, hash };
}

/** Nothing, unless the text is exactly as it was sealed. */
export function unseal<T>(text: string, path: string): T | undefined {
  const found = SEAL.exec(text);
  if (!found || sha256(`${text.slice(0, found.index)}}`) !== found[1]) return undefined;
  const value = JSON.parse(text) as T & { version: number };
  if (value.version === VERSION) return value;
  throw new ConfigError(`${path} has version ${value.version}, and this Thea reads version ${VERSION}. Update Thea.`);
}

export async function readHead(dir: string): Promise<Head | 'missing' | 'changed'> {
  const path = join(dir, HEAD);
  const text = await ifPresent(readFile(path, 'utf8'));
  if (text === undefined) return 'missing';
  const head = unseal<Head>(text.trimEnd(), path);
  return head
    ? { seq: head.seq, tip: head.tip, bytes: head.bytes, line: head.line, standing: head.standing }
    : 'changed';
}

/** The lines from an offset on, each with the offset after it. Only the last can lack its line end. */
export async function* linesOf(
  file: FileHandle | undefined,
  from: number,
): AsyncGenerator<{ text: string; end: number; whole: boolean }> {
  let pieces: Buffer[] = [];
  let offset = from;
  while (file) {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(CHUNK_BYTES), 0, CHUNK_BYTES, offset);
    if (!bytesRead) break;
    const chunk = buffer.subarray(0, bytesRead);
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
      yield {
        text: Buffer.concat([...pieces, chunk.subarray(start, end)]).toString(),
        end: offset + end + 1,
        whole: true,
      };
      pieces = [];
    }
    if (start < bytesRead) pieces.push(chunk.subarray(start));
    offset += bytesRead;
  }
  if (pieces.length) yield { text: Buffer.concat(pieces).toString(), end: offset, whole: false };
}
