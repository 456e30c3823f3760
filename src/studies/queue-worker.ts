import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Job } from 'bullmq';
import type { z } from 'zod';
import { within } from '../actors/timing.ts';
import { ConfigError, messageOf } from '../protocols/index.ts';
import { packLog } from './log-archive.ts';
import { ProcessPool } from './process-pool.ts';
import { type deliverySchema, type EpisodeJob, QUEUE, type Redis } from './redis.ts';

export interface WorkerOptions {
  processes: number;
  /** The episode of a worker that has been silent for this long goes to another. */
  leaseMs: number;
  signal: AbortSignal;
  say: (message: string) => void;
}

/** An episode that has taken down this many workers, and one more, is an error. */
const MAX_LOST_WORKERS = 2;
const CLOSE_TIMEOUT_MS = 15_000;

/** Runs episodes until the signal aborts. It hands an episode back, and throws, if it cannot run it as planned. */
export async function serveQueue({ bullmq, connection, address }: Redis, options: WorkerOptions): Promise<void> {
  const { processes, leaseMs, say } = options;
  const unfit = new AbortController();
  const signal = AbortSignal.any([options.signal, unfit.signal]);
  const pool = new ProcessPool();

  async function run(job: Job<EpisodeJob>, token?: string): Promise<z.output<typeof deliverySchema>> {
    const { plan, episode } = job.data;
    const name = `${plan.suite.name}, episode ${episode.episode}`;
    const logDir = await mkdtemp(join(tmpdir(), 'thea-episode-'));
    try {
      say(`${name}: started`);
      const result = await pool.run(plan, episode, logDir, signal);
      say(`${name}: ${result.outcome}${result.error ? `. ${result.error}` : ''}`);
      return { result, files: result.log ? await packLog(result.log).catch(() => ({})) : {} };
    } catch (error) {
      if (error instanceof ConfigError)
        unfit.abort(
          new ConfigError(`This worker cannot run ${name}, and has left it to the others.\n${error.message}`),
        );
      if (!signal.aborted) throw error;
      await job.moveToWait(token);
      throw new bullmq.WaitingError();
    } finally {
      await rm(logDir, { recursive: true, force: true });
    }
  }

  let complaint: string | undefined;
  // One for each process, because a study counts them to know how far to run ahead.
  const workers = Array.from({ length: processes }, () =>
    new bullmq.Worker(QUEUE, run, {
      connection,
      lockDuration: leaseMs,
      stalledInterval: leaseMs,
      maxStalledCount: MAX_LOST_WORKERS,
    }).on('error', (error) => {
      if (messageOf(error) !== complaint) say(`Redis at ${address}: ${(complaint = messageOf(error))}`);
    }),
  );
  say(`Waiting for episodes at ${address}.`);
  if (!signal.aborted) await once(signal, 'abort');
  const closing = Promise.all(workers.map((worker) => worker.close()));
  await within(CLOSE_TIMEOUT_MS, null, () => closing).catch(() => {});
  await pool.close();
  unfit.signal.throwIfAborted();
}
