import { readdirSync } from 'node:fs';
import { lstat, readdir, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';

/** Only what has such a name is ever counted or removed, so a journal in the same folder is safe. */
const LOG_NAME = /^\d{8}T\d{9}Z-[0-9a-f]{12}\.jsonl$/;

export const isRunLog = (path: string): boolean => LOG_NAME.test(basename(path));

/** The terminal's, and Lark's if that is another. */
export function runsFolders(stateDir: string): string[] {
  const { THEA_HARNESS_LOG_DIR: own, LARK_RUN_LOG_DIR: lark } = process.env;
  return [...new Set([own || join(stateDir, 'runs'), ...(lark ? [lark] : [])])];
}

/** For each folder, the time in the name of its latest log. */
const latestTimes = new Map<string, number>();

function latestTimeIn(dir: string): number {
  try {
    const name = readdirSync(dir).filter(isRunLog).sort().at(-1) ?? '';
    return Date.parse(name.replace(/^(....)(..)(..T..)(..)(..)(...)Z.*/, '$1-$2-$3:$4:$5.$6Z')) || 0;
  } catch {
    return 0;
  }
}

/**
 * The path of a new log. Names give the order in which logs are listed and removed, so a name is its Task's time only
 * if that is after every other's. Otherwise a clock is or was wrong, and the name comes just after the latest.
 */
export function nextLogPath(folder: string, time: string, taskId: string): string {
  const dir = resolve(folder);
  const at = Math.max(Date.parse(time), (latestTimes.get(dir) ?? latestTimeIn(dir)) + 1);
  latestTimes.set(dir, at);
  return join(dir, `${new Date(at).toISOString().replaceAll(/[-:.]/g, '')}-${taskId}.jsonl`);
}

export const imagesOf = (log: string): string => `${log.replace(/\.jsonl$/, '')}.images`;

/** The run logs in a folder, oldest first. */
export async function listRunLogs(dir: string): Promise<string[]> {
  const names = await readdir(dir).catch(() => []);
  return names
    .filter(isRunLog)
    .sort()
    .map((name) => join(dir, name));
}

/** Logs that this process is writing. */
export const openLogs = new Set<string>();

/** Other processes' logs are counted this long after they are written, at the latest. */
const RECOUNT_MS = 600_000;

/** For each folder, the size of each log with its pictures, oldest first, and their sum. */
const counts = new Map<string, { at: number; count: Promise<{ sizes: Map<string, number>; total: number }> }>();

const bytesOf = (path: string): Promise<number> =>
  lstat(path).then(
    ({ size }) => size,
    () => 0,
  );

async function measure(log: string): Promise<number> {
  const pictures = await readdir(imagesOf(log)).catch(() => []);
  const sizes = await Promise.all([log, ...pictures.map((file) => join(imagesOf(log), file))].map(bytesOf));
  return sizes.reduce((sum, size) => sum + size);
}

async function countAll(dir: string): Promise<{ sizes: Map<string, number>; total: number }> {
  const sizes = new Map<string, number>();
  for (const log of await listRunLogs(dir)) sizes.set(log, await measure(log));
  return { sizes, total: [...sizes.values()].reduce((sum, size) => sum + size, 0) };
}

/** After `grown` has grown: removes the oldest logs beside it until the rest fit. One that is being written stays. */
export async function trimRunLogs(grown: string, maxBytes: number): Promise<void> {
  const dir = dirname(grown);
  if (performance.now() - (counts.get(dir)?.at ?? -Infinity) > RECOUNT_MS)
    counts.set(dir, { at: performance.now(), count: countAll(dir) });
  const [count, size] = await Promise.all([counts.get(dir)!.count, measure(grown)]);
  count.total += size - (count.sizes.get(grown) ?? 0);
  count.sizes.set(grown, size);
  for (const [log, bytes] of count.sizes) {
    if (count.total <= maxBytes) return;
    if (openLogs.has(log)) continue;
    count.sizes.delete(log);
    count.total -= bytes;
    await rm(imagesOf(log), { recursive: true, force: true });
    await rm(log, { force: true });
  }
}
