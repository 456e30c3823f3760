import { expect, it, onTestFinished, vi } from 'vitest';
import { auditJournal } from '../../src/store/journal/audit.ts';
import { PICK, pickTool, rig, runTask, scripted } from '../support/rig.ts';
import { entriesIn, forever, halt, intent, journalOf, scratch, storeIn, until } from './state-folder.ts';

const disk = vi.hoisted(() => ({ full: false }));

// A disk that takes the start of an entry and then has no room. processes.test.ts has the kernel refuse it.
vi.mock('node:fs/promises', async (original) => {
  const fs = await original<typeof import('node:fs/promises')>();
  const open: typeof fs.open = async (...args) => {
    const file = await fs.open(...args);
    const append = file.appendFile.bind(file);
    file.appendFile = async (text: any) => {
      await append(disk.full ? text.slice(0, 20) : text);
      if (disk.full) throw Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });
    };
    return file;
  };
  return { ...fs, open };
});

function fill() {
  disk.full = true;
  onTestFinished(() => void (disk.full = false));
}

it('refuses motions while a result is owed, and goes on once there is room', async () => {
  const dir = scratch();
  const pick = pickTool({ run: () => (pick.runs.length === 1 && fill(), { success: true, run_id: 'r' }) });
  const model = scripted(PICK, PICK, () => ((disk.full = false), PICK));
  const harness = await rig({ model, tools: [pick] }, { state: { dir }, robot: { id: 'arm' } });
  const { results } = await runTask(harness);
  await harness.close();
  expect(results).toMatchObject([
    { success: true },
    { kind: 'journal_unavailable', reason: expect.stringContaining('the disk is full') },
    { success: true },
  ]);
  expect(pick.runs).toHaveLength(2);
  expect(entriesIn(journalOf(dir)).map(({ type }) => type)).toEqual(['intent', 'result', 'intent', 'result']);
});

it('keeps the lease until a latch that it owes is written', async () => {
  const dir = scratch();
  const [holder, other] = [storeIn(dir), storeIn(dir)];
  await holder.acquire(forever);
  await holder.append(intent('a'));
  fill();
  await expect(holder.append(halt('unconfirmed'))).rejects.toThrow('the disk is full');
  holder.release();
  await expect(other.acquire(AbortSignal.timeout(100))).rejects.toThrow();
  disk.full = false;
  expect(await other.acquire(forever)).toMatchObject({ condition: 'latched' });
  expect((await auditJournal(other.journal)).fault).toBeUndefined();
});

it('still delivers a stop, and never a resume that it could not write', async () => {
  const dir = scratch();
  const [operator, other] = [storeIn(dir), storeIn(dir)];
  await other.start();
  fill();
  await expect(operator.append({ type: 'held', reason: 'a hand' })).rejects.toThrow('the disk is full');
  await expect(operator.append({ type: 'resumed' })).rejects.toThrow('the disk is full');
  disk.full = false;
  await until(async () => (await other.survey()).condition === 'held');
  expect(other.heard).toEqual(['stop']);
});
