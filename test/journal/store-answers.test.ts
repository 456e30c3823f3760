/** What one store says of another's work. test/stop has the same with real processes. */
import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { seal } from '../../src/store/journal/chain.ts';
import {
  entriesIn,
  forever,
  halt,
  intent,
  journalOf,
  leaveBehind,
  result,
  scratch,
  storeIn,
  until,
} from './state-folder.ts';

test("an open intent is an orphan only once its process has gone, and until then names the lease's owner", async () => {
  const dir = scratch();
  const [mover, other] = [storeIn(dir), storeIn(dir)];
  await mover.acquire(forever);
  expect([await other.elsewhere(), await mover.elsewhere()]).toEqual(['leased', undefined]);
  await mover.append(intent('a'));
  expect([await other.hasOrphans(), await other.elsewhere(), (await other.survey()).owner]).toEqual([
    false,
    'moving',
    process.pid,
  ]);
  await mover.close();
  expect([await other.hasOrphans(), await other.elsewhere(), (await other.survey()).owner]).toEqual([
    true,
    undefined,
    undefined,
  ]);
});

test('no heartbeat is sent for a latched robot, nor by a holder that has yet to halt an orphan', async () => {
  for (const left of [halt('unconfirmed'), intent('a')]) {
    const dir = scratch();
    const store = storeIn(dir);
    expect(await store.forbidsHeartbeat()).toBe(false);
    await leaveBehind(dir, left);
    await store.start();
    expect(await store.forbidsHeartbeat()).toBe(true);
  }
});

test.each([{ seq: 9 }, { prev: 'another' }])('a whole entry past the head with %j is damage', async (wrong) => {
  const dir = scratch();
  await leaveBehind(dir, result('a'));
  const [{ hash }] = entriesIn(journalOf(dir));
  appendFileSync(journalOf(dir), seal({ seq: 2, time: '', type: 'resumed', by: 'x', prev: hash, ...wrong }).text);
  expect(await storeIn(dir).start()).toMatchObject({
    condition: 'latched',
    reason: expect.stringContaining('chain breaks'),
  });
});

test('a resume that a stop has overtaken is not passed on', async () => {
  const dir = scratch();
  const [store, other] = [storeIn(dir), storeIn(dir)];
  await Promise.all([store.start(), other.start()]);
  await Promise.all([store.append({ type: 'resumed' }), store.stop('a hand')]);
  await store.close();
  await until(() => other.heard.length > 0);
  expect(other.heard).toEqual(['stop']);
});

test('a call is refused if the rules have heard more since its check, or wait on a live process', async () => {
  const dir = scratch();
  const [one, other] = [storeIn(dir), storeIn(dir)];
  const call = (call_id: string, checked_at: number) => ({ type: 'call', call_id, name: 'look', checked_at }) as const;
  await one.append({ type: 'rules', rules: {} });
  await one.append(call('a', 0));
  await expect(other.append(call('b', 0))).rejects.toThrow('heard of something else');
  await expect(other.append(call('b', 1))).rejects.toThrow('wait to hear how look ends');
  await one.close();
  await other.append(call('b', 1));
});
