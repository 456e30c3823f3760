/** Hands out the episodes that are still to run, and records each once. */
import { join, relative, sep } from 'node:path';
import { sleep } from '../actors/timing.ts';
import { plainLine } from '../text/plain-text.ts';
import { type Attempt, latest, MAX_TEXT_CHARS, type Result } from './attempt.ts';
import type { ResultsFolder } from './results-folder.ts';
import { type Episode, episodesOf } from './suite-schema.ts';

export interface Job {
  episode: Episode;
  attempt: number;
  logDir: string;
}

/** Processes of this machine, a queue, or a real robot. */
export interface Runner {
  /** How many jobs it should hold now. */
  readonly capacity: number;
  /** An episode that an earlier run began, and which comes before any other. */
  readonly begun?: { episode: number };
  /** Resolves to nothing if the study pauses before the job has a result. */
  run(
    job: Job,
    signals: { signal: AbortSignal; pausing: AbortSignal; pause: (why: string) => void },
  ): Promise<Result | undefined>;
  /** The job's result is on disk. */
  release?(job: Job): Promise<unknown>;
}

export interface StudyOptions {
  retryErrors?: boolean;
  /** The part of the suite to run now. By default, all of it. */
  episodes?: Episode[];
  signal: AbortSignal;
  /** Called at the start, and after each attempt. `left` counts the jobs of this run that have not ended. */
  onProgress(left: number, attempt?: Attempt): void;
}

export type Ending = { status: 'finished' | 'interrupted' } | { status: 'paused'; why: string };

const CAPACITY_POLL_MS = 500;

export async function runStudy(folder: ResultsFolder, runner: Runner, options: StudyOptions): Promise<Ending> {
  const { suite } = folder.study;
  const known = latest(folder.attempts);
  const isBegun = ({ episode }: Episode): number => Number(episode === runner.begun?.episode);
  const episodes = (options.episodes ?? episodesOf(suite)).toSorted((a, b) => isBegun(b) - isBegun(a));
  const jobs = episodes.flatMap((episode): Job[] => {
    const last = known.get(episode.episode);
    if (last && !isBegun(episode) && !(options.retryErrors && last.outcome === 'error')) return [];
    const logDir = join(folder.dir, 'logs', String(episode.episode));
    return [{ episode, attempt: (last?.attempt ?? 0) + 1, logDir }];
  });
  const [failed, pausing] = [new AbortController(), new AbortController()];
  const signal = AbortSignal.any([options.signal, failed.signal]);
  /** By variant: the policy alone goes on working while a model is down, and must not hide that. */
  const errorsInARow = new Map<string, number>();
  let left = jobs.length;

  const run = async (job: Job): Promise<void> => {
    const result = await runner.run(job, {
      signal,
      pausing: pausing.signal,
      pause: (why) => pausing.abort(`Paused. ${why}\nOnce that is put right, run the study again to go on.`),
    });
    if (!result) return;
    const log = result.log && relative(folder.dir, result.log).replaceAll(sep, '/');
    const time = new Date().toISOString();
    const attempt: Attempt = { version: 1, ...job.episode, attempt: job.attempt, time, ...result, log };
    await folder.append(attempt);
    const errors = attempt.outcome === 'error' ? (errorsInARow.get(attempt.variant) ?? 0) + 1 : 0;
    errorsInARow.set(attempt.variant, errors);
    if (errors >= suite.max_errors_in_a_row)
      pausing.abort(
        `Paused after ${errors} errors in a row. The last: ${plainLine(attempt.error!, MAX_TEXT_CHARS)}\nPut that right, and run the study again with --retry-errors.`,
      );
    options.onProgress(--left, attempt);
    await runner.release?.(job);
  };

  options.onProgress(left);
  const running = new Set<Promise<void>>();
  let woken = new AbortController();
  for (const job of jobs) {
    while (running.size >= runner.capacity) await sleep(CAPACITY_POLL_MS, (woken = new AbortController()).signal);
    if (signal.aborted || pausing.signal.aborted) break;
    const work: Promise<void> = run(job)
      .catch((error: unknown) => (signal.aborted ? undefined : failed.abort(error)))
      .finally(() => {
        running.delete(work);
        woken.abort();
      });
    running.add(work);
  }
  await Promise.all(running);
  failed.signal.throwIfAborted();
  if (!left) return { status: 'finished' };
  return signal.aborted ? { status: 'interrupted' } : { status: 'paused', why: String(pausing.signal.reason) };
}
