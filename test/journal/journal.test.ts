import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { auditJournal } from '../../src/store/journal/audit.ts';
import { seal } from '../../src/store/journal/chain.ts';
import { fileNameOf } from '../../src/files/file-name.ts';
import { Journal } from '../../src/store/journal/journal.ts';
import {
  entriesIn,
  forever,
  halt,
  intent,
  journalOf,
  leaveBehind,
  linesIn,
  result,
  scratch,
  storeIn,
  until,
} from './state-folder.ts';

const audit = (dir: string) => auditJournal(new Journal({ dir, id: 'arm' }));
const headOf = (dir: string) => join(dirname(journalOf(dir)), 'head.json');
const rewrite = (dir: string, lines: string[]) =>
  writeFileSync(journalOf(dir), lines.map((line) => `${line}\n`).join(''));

async function fourEntries() {
  const dir = scratch();
  await leaveBehind(dir, intent('a'), result('a'), intent('b'), result('b'));
  return { dir, lines: linesIn(journalOf(dir)) };
}

describe('the journal', () => {
  it('is for its user alone, also in a folder that was open to all', async () => {
    const dir = scratch();
    mkdirSync(dirname(journalOf(dir)), { recursive: true, mode: 0o755 });
    await leaveBehind(dir, intent('a'));
    const modes = [dirname(journalOf(dir)), journalOf(dir), headOf(dir)].map((path) => statSync(path).mode & 0o777);
    expect(modes).toEqual([0o700, 0o600, 0o600]);
    expect(entriesIn(journalOf(dir))).toMatchObject([{ version: 1, seq: 1, prev: '', ...intent('a') }]);
  });

  it('gives each id a safe name of its own', () => {
    const id = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.constantFrom('..', '../a', 'a/b', 'Arm', 'arm', 'x'.repeat(999), '\ud800', '\ud801'),
    );
    const property = fc.property(id, id, (a, b) => {
      expect(fileNameOf(a)).toMatch(/^[\w+-]{1,64}$/);
      expect(fileNameOf(a).toLowerCase() === fileNameOf(b).toLowerCase()).toBe(a === b);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it('keeps one chain when several append at once', async () => {
    const dir = scratch();
    const stores = [storeIn(dir), storeIn(dir), storeIn(dir)];
    await Promise.all(stores.flatMap((store) => Array.from({ length: 8 }, (_, n) => store.append(result(`é${n}`)))));
    expect(await audit(dir)).toEqual({ entries: 24, tip: expect.any(String), notes: [] });
  });

  it.each([['{"version":1,"seq":2,"ti'], ['\0\0\0\0\n']])('loses only a torn last line: %j', async (torn) => {
    const dir = scratch();
    await leaveBehind(dir, intent('a'));
    appendFileSync(journalOf(dir), torn);
    expect(await audit(dir)).toMatchObject({ entries: 1, notes: [expect.stringContaining('torn')] });
    const store = storeIn(dir);
    expect(await store.start()).toMatchObject({ condition: 'orphaned', open_intents: [{ intent_id: 'a' }] });
    await store.append(halt('requested'));
    expect(await audit(dir)).toEqual({ entries: 2, tip: expect.any(String), notes: [] });
  });

  it('mends a last line that was cut after it had been written, so a latch cannot be cut off', async () => {
    const dir = scratch();
    await leaveBehind(dir, intent('a'), halt('unconfirmed'));
    truncateSync(journalOf(dir), statSync(journalOf(dir)).size - 30);
    expect((await audit(dir)).fault?.problem).toBe('entry 2 was cut short');
    const store = storeIn(dir);
    expect(await store.start()).toMatchObject({ condition: 'latched', reason: 'a jam' });
    await store.append({ type: 'recovered' });
    expect(await audit(dir)).toEqual({ entries: 3, tip: expect.any(String), notes: [] });
  });

  it('counts an entry whose writer died before it wrote the head', async () => {
    const { dir } = await fourEntries();
    const head = readFileSync(headOf(dir));
    await leaveBehind(dir, intent('c'));
    writeFileSync(headOf(dir), head);
    expect(await storeIn(dir).start()).toMatchObject({ condition: 'orphaned', open_intents: [{ intent_id: 'c' }] });
    expect(await audit(dir)).toEqual({ entries: 5, tip: expect.any(String), notes: [] });
  });

  it('starts without reading what lies before the last entry, which only an audit reads', async () => {
    const { dir, lines } = await fourEntries();
    rewrite(
      dir,
      lines.map((line, index) => (index < 3 ? 'x'.repeat(line.length) : line)),
    );
    expect(await storeIn(dir).acquire(forever)).toEqual({
      condition: 'clear',
      waited: false,
      foreign_tip: expect.any(String),
    });
    expect((await audit(dir)).fault?.entry).toBe(1);
  });

  const damage: Record<string, (dir: string, lines: string[]) => void> = {
    'its last entry is gone': (dir, lines) => rewrite(dir, lines.slice(0, -1)),
    'it is gone': (dir) => rmSync(journalOf(dir)),
    'its head is gone': (dir) => rmSync(headOf(dir)),
    'its head is empty': (dir) => writeFileSync(headOf(dir), ''),
    'rubbish follows it': (dir) => appendFileSync(journalOf(dir), 'one\ntwo\n'),
  };
  it.each(Object.keys(damage))('latches when %s, until a recovery sets it aside', async (kind) => {
    const { dir, lines } = await fourEntries();
    damage[kind]!(dir, lines);
    const store = storeIn(dir);
    expect(await store.acquire(forever)).toMatchObject({
      condition: 'latched',
      reason: expect.stringMatching(/damaged.*thea recover/),
    });
    await expect(store.append(intent('c'))).rejects.toThrow('damaged');
    expect((await audit(dir)).fault).toBeDefined();
    await store.append({ type: 'recovered' });
    expect(await store.acquire(forever)).toMatchObject({ condition: 'clear' });
    expect(readdirSync(store.journal.dir).filter((name) => name.startsWith('damaged-'))).not.toEqual([]);
    expect(await audit(dir)).toMatchObject({ entries: 1, notes: [expect.stringContaining('set aside')] });
  });

  it('refuses a newer version, and does not set it aside', async () => {
    const { dir } = await fourEntries();
    writeFileSync(headOf(dir), seal({ version: 2 }).text);
    const store = storeIn(dir);
    await expect(store.acquire(forever)).rejects.toThrow('Update Thea');
    await expect(store.append({ type: 'recovered' })).rejects.toThrow('Update Thea');
  });
});

describe('the condition', () => {
  it('is orphaned only to the holder of the lease, whose confirmed halt closes the intent', async () => {
    const dir = scratch();
    const [mover, bystander, heir] = [storeIn(dir), storeIn(dir), storeIn(dir)];
    await mover.acquire(forever);
    await mover.append(intent('a'));
    expect(await bystander.start()).toEqual({ condition: 'clear' });
    await mover.close();
    await bystander.append(halt('requested'));
    await bystander.append(halt('confirmed'));
    expect(await heir.acquire(forever)).toMatchObject({
      condition: 'orphaned',
      open_intents: [{ name: 'drive', arguments: { m: 2 } }],
    });
    await heir.append(halt('requested'));
    await heir.append(halt('confirmed'));
    heir.release();
    expect(await bystander.acquire(forever)).toMatchObject({ condition: 'clear' });
  });

  it.each([
    ['was not confirmed', [halt('requested'), halt('unconfirmed')], 'a jam'],
    ['was cut off by an exit', [halt('requested')], 'a jam, and Thea exited before the halt was confirmed'],
  ])('is latched when a halt %s, whatever follows but a recovery', async (_, halts, reason) => {
    const dir = scratch();
    await leaveBehind(dir, intent('a'), ...halts);
    const store = storeIn(dir);
    for (const entry of [
      { type: 'held', reason: 'a hand' },
      halt('requested'),
      halt('confirmed'),
      { type: 'resumed' },
    ] as const)
      await store.append(entry);
    expect(await store.start()).toMatchObject({ condition: 'latched', reason, open_intents: [{ intent_id: 'a' }] });
    await store.append({ type: 'recovered' });
    expect(await store.acquire(forever)).toEqual({ condition: 'clear', waited: false });
  });

  it('waits for the outcome of a halt that a live process is in the middle of', async () => {
    const dir = scratch();
    const [halter, other] = [storeIn(dir), storeIn(dir)];
    await halter.append(halt('requested'));
    const acquired = other.acquire(forever);
    await other.append({ type: 'resumed' });
    await halter.append(halt('unconfirmed'));
    expect(await acquired).toMatchObject({ condition: 'latched', waited: true });
  });

  it('refuses an intent that a stop has overtaken, and one without the lease', async () => {
    const dir = scratch();
    const [mover, other] = [storeIn(dir), storeIn(dir)];
    await mover.acquire(forever);
    await expect(other.append(intent('a'))).rejects.toThrow('does not have the lease');
    await other.append({ type: 'held', reason: 'a hand' });
    await expect(mover.append(intent('a'))).rejects.toThrow('the robot is held: a hand');
  });

  it("does not let a recovery close a live holder's intent", async () => {
    const dir = scratch();
    const [mover, operator] = [storeIn(dir), storeIn(dir)];
    await mover.acquire(forever);
    await mover.append(intent('a'));
    await operator.append({ type: 'recovered' });
    await mover.close();
    expect(await operator.acquire(forever)).toMatchObject({ condition: 'orphaned' });
  });

  it('has an orphan halted although the robot is held, and then holds it', async () => {
    const dir = scratch();
    await leaveBehind(dir, intent('a'), { type: 'held', reason: 'a hand' });
    const store = storeIn(dir);
    expect(await store.start()).toMatchObject({ condition: 'orphaned' });
    await until(() => store.heard.length);
    expect(store.heard).toEqual(['stop']);
  });
});

describe('an audit', () => {
  const rehashed = (line: string) => {
    const { hash: _, ...entry } = JSON.parse(line);
    return seal({ ...entry, time: 'never' }).text.trimEnd();
  };

  it.each([0, 1, 2, 3])('names the entry at index %i when it is changed, rehashed or removed', async (index) => {
    const { dir, lines } = await fourEntries();
    const entry = index + 1;
    const faultOf = async (changed: string[]) => (rewrite(dir, changed), (await audit(dir)).fault);
    const edited = lines[index]!.replace('"intent_id":"', '"intent_id":"x');
    expect(await faultOf(lines.with(index, edited))).toEqual({ entry, problem: `entry ${entry} was changed` });
    expect(await faultOf(lines.with(index, rehashed(lines[index]!)))).toMatchObject({ entry });
    expect(await faultOf(lines.toSpliced(index, 1))).toEqual({ entry, problem: expect.stringContaining('removed') });
    expect(await faultOf(lines.slice(0, index))).toEqual({ entry, problem: expect.stringContaining('removed') });
    expect(await faultOf(lines)).toBeUndefined();
  });

  it('reads entries that are longer than one read', async () => {
    const dir = scratch();
    await leaveBehind(dir, { ...intent('a'), arguments: { path: '杯'.repeat(100_000) } }, result('a'));
    expect(await audit(dir)).toEqual({ entries: 2, tip: expect.any(String), notes: [] });
  });
});
