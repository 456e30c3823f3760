import { sleep, within } from '../actors/timing.ts';
import { messageOf } from '../protocols/index.ts';
import { errorResult, type Result } from './attempt.ts';
import { unpackLog } from './log-archive.ts';
import { deliverySchema, type Redis } from './redis.ts';
import type { Study } from './results-folder.ts';
import type { Job, Runner } from './study.ts';

const POLL_MS = 250;
const COUNT_WORKERS_MS = 2000;
const REDIS_TIMEOUT_MS = 120_000;
/** What a study that is never resumed leaves in Redis goes after this long. */
const KEPT = { age: 7 * 24 * 3600 };

/**
 * Puts a study's episodes on the queue, a few ahead of the workers. A job's id is its episode and attempt, and its
 * result stays in Redis until it is on disk, so a study that is killed and resumed finds the job and adds no second.
 */
export class QueueRunner implements Runner {
  readonly #redis: Redis;
  readonly #study: Study;
  readonly #say: (message: string) => void;
  readonly #least: number;
  #workers: number | undefined;
  #countedAt = -Infinity;

  constructor(redis: Redis, study: Study, options: { least: number; say: (message: string) => void }) {
    this.#redis = redis;
    this.#study = study;
    this.#say = options.say;
    this.#least = options.least;
  }

  get capacity(): number {
    return Math.max(this.#least, 2 * (this.#workers ?? 1));
  }

  async run(job: Job, { signal, pausing }: Parameters<Runner['run']>[1]): Promise<Result | undefined> {
    const { queue } = this.#redis;
    const { suite, variants } = this.#study;
    const jobId = this.#idOf(job);
    const ask = <T>(work: () => Promise<T>): Promise<T> => this.#ask(signal, work);
    for (;;) {
      await this.#countWorkers(signal);
      const state = await ask(() => queue.getJobState(jobId));
      const ended = ['completed', 'failed'].includes(state) && (await ask(() => queue.getJob(jobId)));
      if (ended) {
        if (state === 'failed') return errorResult(`No worker finished this episode: ${ended.failedReason}`);
        const { result, files } = deliverySchema.parse(ended.returnvalue);
        return { ...result, log: await unpackLog(files, job.logDir) };
      }
      // BullMQ refuses to remove a job that a worker has taken meanwhile.
      if (pausing.aborted && (state === 'unknown' || (await ask(() => queue.remove(jobId))))) return undefined;
      // It is new, or Redis has lost it.
      if (state === 'unknown') {
        const data = { plan: { suite, variants }, episode: job.episode };
        await ask(() => queue.add('episode', data, { jobId, removeOnComplete: KEPT, removeOnFail: KEPT }));
      }
      await sleep(POLL_MS, signal);
    }
  }

  release(job: Job): Promise<unknown> {
    return this.#ask(new AbortController().signal, () => this.#redis.queue.remove(this.#idOf(job)));
  }

  #idOf({ episode, attempt }: Job): string {
    return `${this.#study.id}-${episode.episode}-${attempt}`;
  }

  async #countWorkers(signal: AbortSignal): Promise<void> {
    if (performance.now() - this.#countedAt < COUNT_WORKERS_MS) return;
    this.#countedAt = performance.now();
    const { queue, address } = this.#redis;
    const workers = await this.#ask(signal, () => queue.getWorkersCount());
    if (workers !== this.#workers)
      this.#say(workers ? `Workers: ${workers}.` : `No worker yet. Start one: thea worker --queue ${address}`);
    this.#workers = workers;
  }

  #ask<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    return within(REDIS_TIMEOUT_MS, signal, work).catch((error: unknown) => {
      throw new Error(`Redis at ${this.#redis.address} failed: ${messageOf(error)}. Run the study again to resume it.`);
    });
  }
}
