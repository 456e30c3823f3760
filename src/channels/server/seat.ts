/** One session of the server. Each request is a Task of its own, and they run in the order in which they came. */
import { messageOf, type TheaEvent } from '../../protocols/index.ts';
import { type Harness, sessionOf } from '../../runtime/harness.ts';
import type { Seating } from '../queue/queue.ts';
import type { Ending, SeatPort } from '../queue/user-machine.ts';
import type { Job } from './job.ts';
import { aborted } from './task-book.ts';

const DROPPED: Record<Ending, string> = {
  cancel: 'It was cancelled before it started.',
  stop: 'The robot was stopped before it started.',
  close: 'Thea was shut down before it started.',
  error: 'Its session failed',
};

export function drop(job: Job, why: Ending, error?: unknown): void {
  const message = why === 'error' ? `${DROPPED.error}: ${messageOf(error ?? 'it has ended')}` : DROPPED[why];
  if (!job.ended) job.conclude(aborted(why === 'error' ? 'harness_error' : 'cancelled', message));
}

export class Seat implements SeatPort {
  readonly userId: string;
  readonly listening = false;
  harness?: Harness;
  running?: { job: Job; onDone: () => void };
  readonly #seating: Seating;
  readonly #create: () => Promise<Harness>;
  readonly #paused: () => boolean;
  #waiting: Job[] = [];
  #closed?: Promise<void>;

  constructor(seating: Seating, create: () => Promise<Harness>, paused: () => boolean) {
    this.userId = seating.userId;
    this.#seating = seating;
    this.#create = create;
    this.#paused = paused;
  }

  get hasWaiting(): boolean {
    return (this.#waiting = this.#waiting.filter((job) => !job.ended)).length > 0;
  }

  get broken(): boolean {
    return this.harness?.actor.getSnapshot().status !== 'active';
  }

  async open(): Promise<void> {
    await this.#seating.after;
    const harness = await this.#create();
    if (this.#closed) return harness.close();
    this.harness = harness;
    harness.onEvent((event) => this.#hear(event));
    await this.#seating.enrol(harness);
  }

  keep(job: Job): void {
    this.#waiting.push(job);
  }

  join(job: Job): void {
    this.keep(job);
  }

  showPlace(place: number): void {
    if (this.hasWaiting) this.#waiting[0]!.place = place;
  }

  start(onDone: () => void): void {
    if (!this.hasWaiting) return queueMicrotask(onDone);
    const job = this.#waiting.shift()!;
    const { instruction, decider, limits } = job.plan!;
    const harness = this.harness!;
    this.running = { job, onDone };
    Object.assign(job, { started: true, place: null });
    // An agent keeps its own history.
    if (decider) harness.history.replace([]);
    sessionOf(harness).booking = { id: job.id, decider, limits };
    // A pause belongs to the Task that it was sent to, or to an agent.
    harness.send({ type: this.#paused() ? 'pause' : 'continue' });
    harness.send({ type: 'instruction', ...instruction });
  }

  end(why: Ending, error?: unknown): void {
    for (const job of this.#waiting.splice(0)) drop(job, why, error);
    if (this.running) this.harness!.send({ type: 'cancel' });
  }

  async reset(): Promise<void> {
    await this.harness!.reset();
  }

  /** It never rejects: one session's trouble is not the server's. */
  close(error?: unknown): Promise<void> {
    if (this.#closed) return this.#closed;
    const release = async (): Promise<void> => {
      this.end(error === undefined ? 'close' : 'error', error);
      await (this.harness?.close() ?? this.#seating.after);
    };
    this.#closed = release()
      .catch(() => {})
      .finally(() => this.running && drop(this.running.job, 'error', error));
    this.#seating.onClosing(this.#closed);
    return this.#closed;
  }

  #hear(event: TheaEvent): void {
    const { job, onDone } = this.running ?? {};
    if (event.task_id !== job?.id) return;
    if (event.type === 'done') this.running = undefined;
    job.hear(event);
    if (event.type === 'done') onDone!();
  }
}
