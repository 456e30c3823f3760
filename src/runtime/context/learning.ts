/** Memory's lessons from completed Tasks. They are drawn after `done`, one Task at a time, so that nobody waits for them. */
import { metered } from '../../actors/model/ask.ts';
import { within } from '../../actors/timing.ts';
import type { CompletedTask, MemoryProtocol, ModelProtocol, Usage } from '../../protocols/index.ts';
import { messageOf } from '../../protocols/index.ts';

const MAX_WAITING = 8;
const MAX_REMEMBERED = 200;

export interface Learnt {
  of_task: string;
  success: boolean;
  added?: number;
  error?: string;
  /** By each call of the model. */
  spent: (Usage | undefined)[];
}

export interface Lesson {
  id: string;
  userId: string | undefined;
  instruction: string;
  /** No call failed, and the user said nothing more. */
  clean: boolean;
  task: CompletedTask;
  /** Why Memory could not be read. */
  problem?: string;
}

export class Learning {
  readonly #parts: { memory?: MemoryProtocol; model?: ModelProtocol };
  readonly #timeoutMs: number;
  /** The instructions that Memory has learnt from, each with its user. */
  readonly #taught: string[] = [];
  #untold: Learnt[] = [];
  #waiting = 0;
  #queue = Promise.resolve();

  constructor(parts: { memory?: MemoryProtocol; model?: ModelProtocol }, timeoutMs: number) {
    this.#parts = parts;
    this.#timeoutMs = timeoutMs;
  }

  add(lesson: Lesson): void {
    const spent: Learnt['spent'] = [];
    const fail = (error: string): void => this.#tell({ of_task: lesson.id, success: false, error, spent });
    if (lesson.problem) return fail(`Memory could not be read, so that Task ran without it: ${lesson.problem}`);
    if (!this.#parts.memory?.consolidate || !this.#parts.model) return;
    if (this.#waiting >= MAX_WAITING) return fail(`${MAX_WAITING} earlier Tasks were still waiting for their lessons.`);
    this.#waiting++;
    this.#queue = this.#queue
      .then(() => this.#learn(lesson, spent))
      .catch((error: unknown) => fail(messageOf(error)))
      .finally(() => this.#waiting--);
  }

  /** How it has gone since this was last asked. */
  take(): Learnt[] {
    return this.#untold.splice(0);
  }

  /** Each lesson has its own deadline, and all that wait have one such between them. */
  async close(): Promise<Learnt[]> {
    await within(this.#timeoutMs, null, () => this.#queue).catch(() => {});
    return this.take();
  }

  async #learn({ id, userId, instruction, clean, task }: Lesson, spent: Learnt['spent']): Promise<void> {
    const key = JSON.stringify([userId, instruction.trim().toLowerCase()]);
    if (clean && this.#taught.includes(key)) return;
    const count = (usage: Usage | undefined): void => void spent.push(usage);
    const model: ModelProtocol = { call: (request, options) => metered(this.#parts.model!, request, options, count) };
    const outcome = await within(this.#timeoutMs, null, (signal) =>
      this.#parts.memory!.consolidate!(task, { model, signal, userId }),
    );
    if (this.#taught.push(key) > MAX_REMEMBERED) this.#taught.shift();
    this.#tell({ of_task: id, success: true, added: outcome?.added ?? 0, spent });
  }

  #tell(learnt: Learnt): void {
    this.#untold = [...this.#untold.slice(-MAX_WAITING), learnt];
  }
}
