import type { Awaitable } from '../protocols/index.ts';

/** Runs work under a deadline. It rejects in time even when the work ignores its signal. */
export function within<T>(
  timeoutMs: number,
  outer: AbortSignal | null,
  work: (signal: AbortSignal) => Awaitable<T>,
): Promise<T> {
  return new Promise((resolve, reject) => {
    outer?.throwIfAborted();
    const controller = new AbortController();
    const tidy = (): void => {
      clearTimeout(timer);
      outer?.removeEventListener('abort', onAbort);
    };
    const giveUp = (reason: unknown): void => {
      tidy();
      reject(reason);
      controller.abort(reason);
    };
    const onAbort = (): void => giveUp(outer?.reason);
    const timer = setTimeout(() => giveUp(new Error(`no answer within ${timeoutMs / 1000} s`)), timeoutMs);
    outer?.addEventListener('abort', onAbort);
    void (async () => work(controller.signal))().then(resolve, reject).finally(tidy);
  });
}

/** Resolves after the wait, or at once on an abort. With `unref`, the wait does not keep the process alive. */
export function sleep(ms: number, signal?: AbortSignal, { unref = false } = {}): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    if (unref && typeof timer === 'object') timer.unref();
    signal?.addEventListener('abort', wake);
  });
}

/** Repeats work without keeping the process alive. Returns the function that ends that. */
export function unrefInterval(work: () => void, ms: number): () => void {
  const timer = setInterval(work, ms);
  if (typeof timer === 'object') timer.unref();
  return () => clearInterval(timer);
}

const later = typeof setImmediate === 'function' ? setImmediate : setTimeout;
/** At most one for each running Task. */
const yielded: (() => void)[] = [];

function wakeOne(): void {
  yielded.shift()!();
  if (yielded.length) later(wakeOne);
}

/**
 * With instant actors a Task would run on microtasks alone, and a stop would never get its turn. One Task goes on for
 * each round of the event loop, so a stop waits for one Turn, however many sessions are busy.
 */
export function yieldToEventLoop(): Promise<void> {
  return new Promise((resolve) => {
    if (yielded.push(resolve) === 1) later(wakeOne);
  });
}
