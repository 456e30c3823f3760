import { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Inbox } from '../../src/channels/lark/inbox.ts';
import { ANA, deploy, temporaryFolder } from '../support/lark/deploy.ts';

const DAY_MS = 86_400_000;

test('case K2: the inbox forgets no message, whatever the clock does', async () => {
  const file = join(temporaryFolder(), 'inbox.jsonl');
  onTestFinished(() => void vi.useRealTimers());
  for (const year of ['1970', '2099', '2026']) {
    vi.useFakeTimers({ toFake: ['Date'], now: new Date(year) });
    await (await Inbox.open(file)).take(year);
  }
  const inbox = await Inbox.open(file);
  expect(['1970', '2099', '2026', 'other'].map((id) => inbox.has(id))).toEqual([true, true, true, false]);
});

test.each([DAY_MS, -DAY_MS])(
  "case K2: with Lark's clock %i ms ahead of ours, it is Lark's that makes a message late",
  async (aheadMs) => {
    const writeHead = Reflect.get(ServerResponse.prototype, 'writeHead');
    const dated = vi.spyOn(ServerResponse.prototype, 'writeHead').mockImplementation(function (
      this: any,
      ...args: any
    ) {
      this.setHeader('date', new Date(Date.now() + aheadMs).toUTCString());
      return writeHead.apply(this, args);
    });
    onTestFinished(() => dated.mockRestore());
    const { lark, shown, picked } = await deploy();
    await lark.say(ANA, 'pick stale', { at: Date.now() + aheadMs - 3_600_000 });
    await shown(ANA, 'minutes late');
    await lark.say(ANA, 'pick fresh', { at: Date.now() + aheadMs });
    await shown(ANA, 'Result:');
    expect(picked()).toEqual(['fresh']);
  },
);
