import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { withFileLock } from '../../src/files/lock.ts';
import { folder } from './folder.ts';

async function start(dir: string, name: string) {
  const script = join(import.meta.dirname, 'memory-process.ts');
  const child = spawn(process.execPath, ['node_modules/jiti/lib/jiti-cli.mjs', script, dir, name], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  await once(child.stdout, 'data');
  return child;
}

test('two processes that write at once lose nothing and repeat nothing', async () => {
  const dir = folder();
  const children = await Promise.all([start(dir, 'Left'), start(dir, 'Right')]);
  for (const child of children) child.stdin.end();
  expect(await Promise.all(children.map(async (child) => (await once(child, 'exit'))[0]))).toEqual([0, 0]);
  const entries = readFileSync(join(dir, 'MEMORY.md'), 'utf8').match(/^- .*/gm)!;
  expect([entries.length, new Set(entries).size]).toEqual([60, 60]);
}, 120_000);

test('the lock of a blocked holder never ages, and ends when the holder is killed', async () => {
  const dir = folder();
  const lock = join(dir, '.lock');
  const holder = await start(dir, 'hold');
  utimesSync(lock, 0, 0);
  await expect(withFileLock(lock, AbortSignal.timeout(1000), async () => 'taken')).rejects.toThrow(/abort/i);
  holder.kill('SIGKILL');
  expect(await withFileLock(lock, AbortSignal.timeout(60_000), async () => 'taken')).toBe('taken');
}, 120_000);
