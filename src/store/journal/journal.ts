/** One robot's journal on disk. Anyone may read it at any time; the caller keeps writers apart. */
import { randomBytes } from 'node:crypto';
import { constants } from 'node:fs';
import { chmod, type FileHandle, mkdir, open, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileNameOf } from '../../files/file-name.ts';
import { writeFileAtomic } from '../../files/text-file.ts';
import { ifPresent } from '../../protocols/errors.ts';
import { applyEntry, type Written } from '../../protocols/journal-state.ts';
import { type Head, HEAD, JOURNAL, linesOf, type Link, readHead, seal, START, unseal } from './chain.ts';

/** Files that only take up room, so that a full disk still has some for a hold and a latch. */
const RESERVE = { name: 'reserve', files: 16, bytes: 4096 };

export class DamagedJournal extends Error {
  override readonly name = 'DamagedJournal';
}

export class Journal {
  readonly dir: string;
  readonly path: string;

  constructor({ dir, id }: { dir: string; id: string }) {
    this.dir = resolve(dir, 'robots', fileNameOf(id));
    this.path = join(this.dir, JOURNAL);
  }

  /** Makes the robot's folder. Its mode is what keeps other users from the journal and from the sockets. */
  async prepare(): Promise<void> {
    await mkdir(this.dir, { recursive: true, mode: 0o700 });
    const { uid, mode } = await stat(this.dir);
    if (uid !== (process.geteuid?.() ?? uid))
      throw new Error(`${this.dir} belongs to user ${uid}; run Thea as that user`);
    if (mode & 0o077) await chmod(this.dir, 0o700);
  }

  /** Makes the reserve, unless it is there. A motion does not start without it. */
  async keepReserve(): Promise<void> {
    const file = (index: number): string => join(this.dir, RESERVE.name, String(index));
    if ((await ifPresent(stat(file(RESERVE.files - 1))))?.size) return;
    await mkdir(join(this.dir, RESERVE.name), { recursive: true });
    // Random bytes, which no file system can compress away.
    for (let index = 0; index < RESERVE.files; index++) await writeFile(file(index), randomBytes(RESERVE.bytes));
  }

  /** Frees the reserve. Resolves to whether there was one. */
  spendReserve(): Promise<boolean> {
    return rm(join(this.dir, RESERVE.name), { recursive: true }).then(
      () => true,
      () => false,
    );
  }

  /** Reads the head and what follows it, which is nothing unless a writer died between the two files. */
  async read(): Promise<Head> {
    // A head is written before the first entry, and after each later one. So this order is safe beside a writer.
    const begun = Boolean((await ifPresent(stat(this.path)))?.size);
    const head = await readHead(this.dir);
    if (head === 'missing' && !begun) return START;
    if (typeof head === 'string') throw this.#damaged(`its ${HEAD} is ${head}`);
    const file = await ifPresent(open(this.path, 'r'));
    try {
      await this.#checkLastLine(file, head);
      return await this.#catchUp(file, head);
    } finally {
      await file?.close();
    }
  }

  /** Adds entries after a head that was just read. They are all durable when it resolves, and absent if it rejects. */
  async write(from: Head, entries: Written[]): Promise<void> {
    let head = from;
    let text = '';
    for (const entry of entries) {
      const { text: line, hash } = seal({
        seq: head.seq + 1,
        time: new Date().toISOString(),
        ...entry,
        prev: head.tip,
      });
      head = next(head, entry, line, hash);
      text += line;
    }
    const file = await open(this.path, constants.O_RDWR | constants.O_CREAT | constants.O_APPEND, 0o600);
    try {
      if (from.seq === 0) await this.#writeHead(from);
      const { size } = await file.stat();
      if (size > from.bytes) await file.truncate(from.bytes);
      if (size < from.bytes) await file.appendFile(Buffer.from(from.line).subarray(size - from.bytes));
      try {
        await file.appendFile(text);
        await file.datasync();
        await this.#writeHead(head);
      } catch (error) {
        await file.truncate(from.bytes).catch(() => {});
        throw error;
      }
    } finally {
      await file.close().catch(() => {});
    }
  }

  /** Keeps a damaged journal under another name, so that a new one can begin. Returns that name. */
  async setAside(): Promise<string> {
    const prefix = `damaged-${new Date().toISOString().replaceAll(':', '')}`;
    for (const name of [JOURNAL, HEAD])
      await ifPresent(rename(join(this.dir, name), join(this.dir, `${prefix}.${name}`)));
    return `${prefix}.${JOURNAL}`;
  }

  #writeHead(head: Head): Promise<void> {
    return writeFileAtomic(join(this.dir, HEAD), seal(head).text, { mode: 0o600 });
  }

  /** The line that the head names must be in its place, whole or torn. */
  async #checkLastLine(file: FileHandle | undefined, head: Head): Promise<void> {
    if (head.seq === 0) return;
    const line = Buffer.from(head.line);
    const found = await file?.read(Buffer.alloc(line.length), 0, line.length, head.bytes - line.length);
    if (!found?.bytesRead || !found.buffer.subarray(0, found.bytesRead).equals(line.subarray(0, found.bytesRead)))
      throw this.#damaged(`entry ${head.seq} is not where it was written`);
  }

  async #catchUp(file: FileHandle | undefined, from: Head): Promise<Head> {
    let head = from;
    let torn = false;
    for await (const { text, whole } of linesOf(file, from.bytes)) {
      const link = whole ? unseal<Link>(text, this.path) : undefined;
      if (torn || (link && (link.seq !== head.seq + 1 || link.prev !== head.tip)))
        throw this.#damaged(`the chain breaks after entry ${head.seq}`);
      if (link) head = next(head, link, `${text}\n`, link.hash);
      else torn = true;
    }
    return head;
  }

  #damaged(how: string): DamagedJournal {
    return new DamagedJournal(
      `the journal ${this.path} is damaged: ${how} (\`thea audit\` says more, and \`thea recover\` sets it aside and begins a new one)`,
    );
  }
}

function next(head: Head, entry: Written, line: string, tip: string): Head {
  const bytes = head.bytes + Buffer.byteLength(line);
  return { seq: head.seq + 1, tip, bytes, line, standing: applyEntry(head.standing, entry) };
}
