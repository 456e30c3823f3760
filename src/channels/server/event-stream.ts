/** Server-sent events. Each reader has only a place in a Task's frames, so one that stalls costs nothing more. */
import type { ServerResponse } from 'node:http';
import { unhurried } from '../unhurried.ts';
import type { ServedTask } from './served-task.ts';

const WRITE_CHARS = 64 * 1024;
const KEEP_ALIVE_MS = 15_000;
const STALLED_MS = 60_000;

/** Sends the events after number `after`, and ends after `done`. */
export function streamEvents(job: ServedTask, after: number, response: ServerResponse): void {
  const { frames } = job;
  let next = frames.filter(({ seq }) => seq <= after).length;
  let stalled: NodeJS.Timeout | undefined;
  const write = (): void => {
    if (stalled || response.writableEnded || response.destroyed) return;
    let text = '';
    for (; next < frames.length && text.length < WRITE_CHARS; next++)
      if (frames[next]!.seq > after) text += frames[next]!.text;
    if (job.ended && next === frames.length) response.end(text);
    else if (text && !response.write(text)) stalled = setTimeout(() => response.destroy(), STALLED_MS);
    else if (next < frames.length) unhurried(write);
  };
  const stopListening = job.onEvent(() => unhurried(write));
  const keepAlive = setInterval(
    () => ((stalled ?? response.writableEnded) ? undefined : response.write(':\n\n')),
    KEEP_ALIVE_MS,
  );
  response.on('drain', () => {
    clearTimeout(stalled);
    stalled = undefined;
    unhurried(write);
  });
  response.on('close', () => {
    stopListening();
    clearInterval(keepAlive);
    clearTimeout(stalled);
  });
  // A proxy would otherwise hold the events back.
  response
    .writeHead(200, { 'Content-Type': 'text/event-stream; charset=utf-8', 'X-Accel-Buffering': 'no' })
    .flushHeaders();
  unhurried(write);
}
