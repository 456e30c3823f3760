/** What must outlive the process: which messages have been taken, and which users are still owed an ending. */
import { mkdir, open, readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { z } from 'zod';
import { writeFileAtomic } from '../../files/text-file.ts';
import { ConfigError, messageOf } from '../../protocols/index.ts';
import { jsonLines, parseJson } from '../../text/json.ts';

const VERSION = 1;
/** Lark's last redelivery comes after about 7 hours. */
const REMEMBER_MS = 24 * 3_600_000;
const MIN_LINES_TO_COMPACT = 5000;

const owed = z.object({
  chat_id: z.string(),
  topic: z.string().optional(),
  language: z.enum(['en', 'zh']),
  instruction: z.string(),
  card_id: z.string().optional(),
  /** Set once the Task has ended. */
  report: z.string().optional(),
});
export type Owed = z.output<typeof owed>;

const entry = z.union([
  z.object({ seen: z.string(), at: z.number() }),
  z.object({ task: z.string(), owed: owed.nullable() }),
]);
type Entry = z.output<typeof entry>;

export class Inbox {
  /** By the id of the message that began the Task. */
  readonly owed = new Map<string, Owed>();
  readonly #seen = new Map<string, number>();
  readonly #file?: string;
  #unwritten: Entry[] = [];
  #batch?: Promise<void>;
  #tail: Promise<unknown> = Promise.resolve();
  /** Lines that may be appended before the file is written afresh. */
  #room = 0;

  private constructor(file?: string) {
    this.#file = file;
  }

  /** With no file, it remembers only while the process lives. */
  static async open(file?: string): Promise<Inbox> {
    const inbox = new Inbox(file);
    if (!file) return inbox;
    try {
      await mkdir(dirname(file), { recursive: true, mode: 0o700 });
      const saved = await readFile(file, { encoding: 'utf8', flag: 'a+' });
      const [head, ...lines] = saved.split('\n').map(parseJson);
      if (saved.trim() && !z.object({ version: z.literal(VERSION) }).safeParse(head).success)
        throw new Error(`it is not of version ${VERSION}`);
      // A line that a crash tore was never acted on.
      for (const { data } of lines.map((line) => entry.safeParse(line))) if (data) inbox.#apply(data);
      await inbox.#write();
    } catch (error) {
      throw new ConfigError(
        `The record of Lark messages, ${file}, cannot be used: ${messageOf(error)}. Repair it, or set another state.dir.`,
      );
    }
    return inbox;
  }

  has(id: string): boolean {
    return this.#seen.has(id);
  }

  /** `has` knows it at once. The promise resolves when a restart would know it too. */
  take(id: string): Promise<void> {
    return this.#record({ seen: id, at: Date.now() });
  }

  /** `null` once the user has been told how the Task ended. */
  owe(task: string, debt: Owed | null): void {
    // The next message finds the same fault, and is refused for it.
    this.#record({ task, owed: debt }).catch(() => {});
  }

  async flush(): Promise<void> {
    await this.#tail;
  }

  #apply(line: Entry): void {
    if ('seen' in line) this.#seen.set(line.seen, line.at);
    else if (line.owed) this.owed.set(line.task, line.owed);
    else this.owed.delete(line.task);
  }

  /** Entries that arrive during one write share the next. */
  #record(line: Entry): Promise<void> {
    this.#apply(line);
    this.#unwritten.push(line);
    this.#batch ??= this.#tail.then(() => {
      this.#batch = undefined;
      return this.#write();
    });
    // A failed write may have left half a line, so the next one starts afresh.
    this.#tail = this.#batch.catch(() => (this.#room = 0));
    return this.#batch;
  }

  async #write(): Promise<void> {
    const lines = this.#unwritten.splice(0);
    for (const [id, at] of this.#seen) {
      if (at > Date.now() - REMEMBER_MS) break;
      this.#seen.delete(id);
    }
    if (!this.#file) return;
    this.#room -= lines.length;
    if (this.#room > 0) return appendDurably(this.#file, lines);
    const all = [
      { version: VERSION },
      ...Array.from(this.#seen, ([seen, at]) => ({ seen, at })),
      ...Array.from(this.owed, ([task, debt]) => ({ task, owed: debt })),
    ];
    await writeFileAtomic(this.#file, jsonLines(all), { mode: 0o600 });
    this.#room = Math.max(all.length, MIN_LINES_TO_COMPACT);
  }
}

async function appendDurably(file: string, lines: object[]): Promise<void> {
  const handle = await open(file, 'a', 0o600);
  try {
    // The state folder may have been emptied since the start.
    const head = (await handle.stat()).size === 0 ? [{ version: VERSION }] : [];
    await handle.writeFile(jsonLines([...head, ...lines]));
    await handle.datasync();
  } finally {
    await handle.close();
  }
}
