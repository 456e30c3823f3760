/** A second process on one Memory folder: `hold` blocks with the lock, and any other name writes lessons. */
import { writeSync } from 'node:fs';
import { join } from 'node:path';
import { FileMemory } from '../../src/store/memory/file-memory.ts';
import { withFileLock } from '../../src/files/lock.ts';

const [dir, name] = process.argv.slice(-2) as [string, string];
const deadline = () => AbortSignal.timeout(120_000);
const task = { notes: '', report: '', succeeded: [], recovered: [] };

if (name === 'hold')
  await withFileLock(join(dir, '.lock'), deadline(), async () => {
    writeSync(1, 'holding');
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 120_000);
  });
else {
  writeSync(1, 'ready');
  await process.stdin.toArray();
  const writes = Array.from({ length: 20 }, (_, n) => {
    const memory = [`${name} says ${n}.`, `All say ${n}.`].map((text) => ({
      section: 'conventions',
      text,
      confidence: 1,
    }));
    return new FileMemory(dir).consolidate(task, {
      signal: deadline(),
      model: { call: () => ({ text: JSON.stringify({ memory }) }) },
    });
  });
  await Promise.all(writes);
}
