import type { TheaEvent } from '../protocols/index.ts';
import type { Outbox } from './outbox.ts';

/** A reader this far behind loses streamed text and progress. The budgets of a Task bound the rest. */
const MAX_BACKLOG = 10_000;

/** The events of the Task that `start` begins, up to its `done`. Leaving early cancels the Task and waits for it. */
export async function* streamTask(
  outbox: Outbox,
  task: { start: () => void; cancel: () => void; signal?: AbortSignal },
): AsyncGenerator<TheaEvent, void, undefined> {
  const { signal } = task;
  const before = outbox.seq;
  let backlog: TheaEvent[] = [];
  let taskId: string | undefined;
  let done = false;
  let wake: (() => void) | undefined;
  const arrival = (): Promise<void> => new Promise((resolve) => (wake = resolve));
  const cancel = (): void => (done ? undefined : task.cancel());
  const unsubscribe = outbox.onEvent((event) => {
    if (event.type === 'user_message' && event.seq > before) taskId ??= event.task_id;
    if (event.task_id !== taskId) return;
    if (backlog.length < MAX_BACKLOG || (event.type !== 'text_delta' && event.type !== 'tool_progress'))
      backlog.push(event);
    done = event.type === 'done';
    wake?.();
  });
  try {
    task.start();
  } catch (error) {
    unsubscribe();
    throw error;
  }
  try {
    signal?.addEventListener('abort', cancel);
    if (signal?.aborted) cancel();
    while (!done || backlog.length) {
      if (!backlog.length) await arrival();
      const batch = backlog;
      backlog = [];
      yield* batch;
    }
  } finally {
    cancel();
    while (!done) await arrival();
    signal?.removeEventListener('abort', cancel);
    unsubscribe();
  }
}
