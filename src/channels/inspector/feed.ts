import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Awaitable, Visual } from '../../protocols/index.ts';
import { imagesOf } from '../../store/run-log/folder.ts';
import { RUN_LOG_VERSION } from '../../store/run-log/format.ts';
import { readRunLog } from '../../store/run-log/read.ts';
import { openingLines } from '../../runtime/recording/trace.ts';
import type { Button, LiveStatus } from './wire.ts';

export interface Run {
  id: number;
  title: string;
  time: string;
  /** As JSON text. Lines are only ever added. */
  lines: string[];
}

/** One entry of the page's list of sessions: a live session, or a recording. */
export interface Feed {
  readonly label: string;
  readonly runs: readonly Run[];
  image(file: string): Awaitable<Buffer | undefined>;
  readonly live?: Live;
}

export interface Live {
  status(): LiveStatus;
  command(command: Button): void;
  view(): Promise<Visual> | undefined;
  /** The cameras are polled only while someone listens. */
  onFrame(listener: (visuals: Visual[]) => void): () => void;
}

export async function recordedFeed(path: string): Promise<Feed> {
  const { header, lines, events, damaged } = await readRunLog(path);
  const first = events[0];
  const title = header?.title ?? (first?.type === 'user_message' ? first.text : basename(path));
  const time = header?.time ?? first!.time;
  const opening = header ? [] : openingLines({ type: 'run_log', version: RUN_LOG_VERSION, kind: 'task', title, time });
  const reason = `${damaged.length === 1 ? 'Line' : `${damaged.length} lines, from line`} ${damaged[0]} of the log could not be read.`;
  const all = [...opening, ...lines, ...(damaged.length ? [{ type: 'log_gap', reason }] : [])];
  return {
    label: basename(path),
    runs: [{ id: 0, title, time, lines: all.map((line) => JSON.stringify(line)) }],
    image: (file) => readFile(join(imagesOf(path), file)).catch(() => undefined),
  };
}
