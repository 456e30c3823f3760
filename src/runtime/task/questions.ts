import type { Answer, EventBody, Question } from '../../protocols/index.ts';

/** The one question that a Task may have open. */
export class Questions {
  readonly #taskId: string;
  readonly #emit: (event: EventBody) => void;
  #asked = 0;
  #open?: { id: string; settle: (answer: Answer) => void };

  constructor(taskId: string, emit: (event: EventBody) => void) {
    this.#taskId = taskId;
    this.#emit = emit;
  }

  ask(question: Question, timeoutMs: number, signal: AbortSignal): Promise<Answer> {
    return new Promise((resolve) => {
      signal.throwIfAborted();
      this.close('superseded');
      const id = `${this.#taskId}_q${++this.#asked}`;
      const onAbort = (): void => this.close('dismissed');
      const timer = setTimeout(() => this.close('timeout'), timeoutMs);
      signal.addEventListener('abort', onAbort);
      const settle = (answer: Answer): void => {
        clearTimeout(timer);
        signal.removeEventListener('abort', onAbort);
        this.#open = undefined;
        this.#emit({ type: 'question_resolved', id, text: answer.text });
        resolve(answer);
      };
      this.#open = { id, settle };
      this.#emit({ type: 'question', id, ...question });
    });
  }

  /** Whether it was taken as an answer. One to an earlier question is dropped. */
  answer(id: string | undefined, text: string | null): boolean {
    if (!this.#open || (id !== undefined && id !== this.#open.id)) return false;
    if (typeof text === 'string') this.#open.settle({ text });
    else this.close('dismissed');
    return typeof text === 'string';
  }

  close(why: 'timeout' | 'dismissed' | 'superseded'): void {
    this.#open?.settle({ text: null, why });
  }
}
