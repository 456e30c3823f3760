import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { fileStore } from '../../src/store/journal/file-store.ts';

export function scratch(): string {
  const dir = mkdtempSync(join(tmpdir(), 'thea-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  return dir;
}

export const until = <T>(check: () => T | Promise<T>) => vi.waitUntil(check, { timeout: 50_000, interval: 20 });
export const forever = new AbortController().signal;
export const journalOf = (dir: string, id = 'arm') => join(dir, 'robots', id, 'journal.jsonl');
export const linesIn = (path: string) => readFileSync(path, 'utf8').split('\n').slice(0, -1);
export const entriesIn = (path: string) => linesIn(path).map((line) => JSON.parse(line));

/** Each store is to the others as another process is. `heard` holds the commands that reach it. */
export function storeIn(dir: string, id = 'arm') {
  const store = fileStore({ dir, id });
  const heard: string[] = [];
  onTestFinished(() => store.close());
  return Object.assign(store, { heard, start: () => store.open((command) => void heard.push(command)) });
}

export const intent = (intent_id: string) =>
  ({ type: 'intent', intent_id, task_id: 't', call_id: 'c', name: 'drive', arguments: { m: 2 }, segment: 1 }) as const;
export const result = (intent_id: string) => ({ type: 'result', intent_id, success: true }) as const;
export const halt = (status: 'requested' | 'confirmed' | 'unconfirmed') =>
  ({ type: 'halt', status, reason: 'a jam' }) as const;

/** Takes the lease, writes these entries and is gone. */
export async function leaveBehind(dir: string, ...entries: any[]) {
  const store = storeIn(dir);
  await store.acquire(forever);
  for (const entry of entries) await store.append(entry);
  await store.close();
}
