/** A file of JSON lines that outlives a crash. It is appended to, and now and then written afresh from its owner's state. */
import { mkdir, open, readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { z } from 'zod';
import { jsonLines, parseJson } from '../text/json.ts';
import { writeFileAtomic } from './text-file.ts';

const MIN_LINES_TO_COMPACT = 5000;

export interface LineFormat<Entry> {
  version: number;
  entry: z.ZodType<Entry>;
  /** Brings the owner's state up to date. */
  apply: (entry: Entry) => void;
  /** The fewest entries that give that state. */
  state: () => Entry[];
}

export class LineLog<Entry extends object> {
  readonly #file?: string;
  readonly #format: LineFormat<Entry>;
  #unwritten: Entry[] = [];
  #batch?: Promise<void>;
  #tail: Promise<unknown> = Promise.resolve();
  /** Lines that may be appended before the file is written afresh. */
  #room = 0;

  /** With no file, it remembers only while the process lives. */
  constructor(file: string | undefined, format: LineFormat<Entry>) {
    this.#file = file;
    this.#format = format;
  }

  async load(): Promise<void> {
    if (!this.#file) return;
    const { version, entry, apply } = this.#format;
    await mkdir(dirname(this.#file), { recursive: true, mode: 0o700 });
    const saved = await readFile(this.#file, { encoding: 'utf8', flag: 'a+' });
    const [head, ...lines] = saved.split('\n').map(parseJson);
    if (saved.trim() && !z.object({ version: z.literal(version) }).safeParse(head).success)
      throw new Error(`it is not of version ${version}`);
    // A line that a crash tore was never acted on.
    for (const { data } of lines.map((line) => entry.safeParse(line))) if (data) apply(data);
    await this.#write();
  }

  /** It is applied at once. The promise resolves when a restart would know it too. Entries that arrive during one write share the next. */
  record(entry: Entry): Promise<void> {
    this.#format.apply(entry);
    this.#unwritten.push(entry);
    this.#batch ??= this.#tail.then(() => {
      this.#batch = undefined;
      return this.#write();
    });
    // A failed write may have left half a line, so the next one starts afresh.
    this.#tail = this.#batch.catch(() => (this.#room = 0));
    return this.#batch;
  }

  async flush(): Promise<void> {
    await this.#tail;
  }

  async #write(): Promise<void> {
    const lines = this.#unwritten.splice(0);
    if (!this.#file) return;
    const head = { version: this.#format.version };
    this.#room -= lines.length;
    if (this.#room > 0) return appendDurably(this.#file, head, lines);
    const all = [head, ...this.#format.state()];
    await writeFileAtomic(this.#file, jsonLines(all), { mode: 0o600 });
    this.#room = Math.max(all.length, MIN_LINES_TO_COMPACT);
  }
}

async function appendDurably(file: string, head: object, lines: object[]): Promise<void> {
  const handle = await open(file, 'a', 0o600);
  try {
    // The state folder may have been emptied since the start.
    await handle.writeFile(jsonLines((await handle.stat()).size === 0 ? [head, ...lines] : lines));
    await handle.datasync();
  } finally {
    await handle.close();
  }
}
