/** What must outlive the process: which messages have been taken, and which users are still owed an ending. */
import { z } from 'zod';
import { LineLog } from '../../files/line-log.ts';
import { ConfigError, messageOf } from '../../protocols/index.ts';

const VERSION = 1;
/** Lark's last redelivery comes after about 7 hours. The bound is a count, since a wrong clock would empty the record. */
const MAX_SEEN = 20_000;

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

const entry = z.union([z.object({ seen: z.string() }), z.object({ task: z.string(), owed: owed.nullable() })]);
type Entry = z.output<typeof entry>;

export class Inbox {
  /** By the id of the message that began the Task. */
  readonly owed = new Map<string, Owed>();
  readonly #seen = new Set<string>();
  readonly #log: LineLog<Entry>;

  private constructor(file?: string) {
    this.#log = new LineLog(file, {
      version: VERSION,
      entry,
      apply: (line) => this.#apply(line),
      state: () => [
        ...Array.from(this.#seen, (seen) => ({ seen })),
        ...Array.from(this.owed, ([task, debt]) => ({ task, owed: debt })),
      ],
    });
  }

  /** With no file, it remembers only while the process lives. */
  static async open(file?: string): Promise<Inbox> {
    const inbox = new Inbox(file);
    await inbox.#log.load().catch((error: unknown) => {
      throw new ConfigError(
        `The record of Lark messages, ${file}, cannot be used: ${messageOf(error)}. Repair it, or set another state.dir.`,
      );
    });
    return inbox;
  }

  has(id: string): boolean {
    return this.#seen.has(id);
  }

  /** `has` knows it at once. The promise resolves when a restart would know it too. */
  take(id: string): Promise<void> {
    return this.#log.record({ seen: id });
  }

  /** `null` once the user has been told how the Task ended. */
  owe(task: string, debt: Owed | null): void {
    // The next message finds the same fault, and is refused for it.
    this.#log.record({ task, owed: debt }).catch(() => {});
  }

  flush(): Promise<void> {
    return this.#log.flush();
  }

  #apply(line: Entry): void {
    if ('seen' in line) this.#seen.add(line.seen);
    else if (line.owed) this.owed.set(line.task, line.owed);
    else this.owed.delete(line.task);
    if (this.#seen.size > MAX_SEEN) this.#seen.delete(this.#seen.values().next().value!);
  }
}
