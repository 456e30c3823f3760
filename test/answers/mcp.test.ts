import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Agent, getGlobalDispatcher, setGlobalDispatcher } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { folder } from '../cli/launch.ts';
import { configured, isRunning, refusalOf } from '../mcp/servers.ts';
import { keeperOf } from '../stop/site.ts';
import { QUICK, says, siteOf, until } from '../stop/sites.ts';
import { call, runTask } from '../support/rig.ts';

const UNREAD = ['Collision detected, motion aborted.', 'No IK solution found.', { code: -1 }, { error_code: 31 }];
const relay = (more: object = {}) => ({
  servers: [
    {
      name: 'arm',
      command: process.execPath,
      args: [resolve('test/answers/relay-server.mjs')],
      startup_timeout_sec: 50,
      halt: 'stop',
      ...more,
    },
  ],
});
const move = (said: unknown) => call('move', { said });

async function statusesOf(config: object, calls: object[]) {
  const { harness } = await configured(config, calls);
  const { of } = await runTask(harness, { failureBudget: 20 });
  return of('tool_result').map(({ status }) => status);
}

test('case A1: an answer that is neither yes nor no reaches the model as it came, and spends no failure budget', async () => {
  const { harness, model } = await configured(relay(), UNREAD.map(move));
  const { of, done } = await runTask(harness, { failureBudget: 1 });
  expect(of('tool_result')).toMatchObject(UNREAD.map(() => ({ status: 'unconfirmed', success: true })));
  const { messages } = model.requests.at(-1);
  const told = messages.filter(({ role }) => role === 'tool');
  expect(told.map(({ content, is_error }) => [JSON.parse(content), is_error])).toEqual(
    UNREAD.map((said) => [typeof said === 'string' ? { text: said } : said, false]),
  );
  expect(JSON.stringify(messages)).not.toMatch(/unconfirmed|success/);
  expect([done.task_status, of('halt')]).toEqual(['completed', []]);
});

test('case A1: it unlocks no rule, which a plain yes then does', async () => {
  const states = { out: { forbid: ['leave'], on: { 'move.success': 'stowed' } }, stowed: {} };
  const controls = { rules: { stow: { says: 'Stow before you leave.', initial: 'out', states } } };
  const { harness } = await configured({ ...relay(), controls }, [
    ...UNREAD.map(move),
    call('leave'),
    move('ok'),
    call('leave'),
  ]);
  const { results } = await runTask(harness);
  expect(results.slice(-3)).toMatchObject([{ kind: 'rule_violation' }, { success: true }, { success: true }]);
});

test('case A3: a bare success flag, and each other plain yes, is a success', async () => {
  const yeses = [{ success: true }, { ok: true }, true, 0, 'OK', '', {}, { code: 0 }];
  expect(await statusesOf(relay(), yeses.map(move))).toEqual(yeses.map(() => 'success'));
});

test('case A1: a condition gives a yes or a failure, and is unconfirmed where it cannot be worked out', async () => {
  const success = { move: 'answer.code == 1', leave: "answer.startsWith('Left')", read_log: true };
  const calls = [
    [move({ code: 1, error: 'a warning' }), 'success'],
    [move({ code: 0 }), 'failure'],
    [move('ok'), 'unconfirmed'],
    [move({ success: true }), 'unconfirmed'],
    [move({ code: 1, success: false }), 'failure'],
    [call('move', { said: { code: 1 }, isError: true }), 'failure'],
    [call('leave', { said: 'Left the room' }), 'success'],
    [call('read_log', { said: 'Error: yesterday' }), 'success'],
  ] as const;
  expect(
    await statusesOf(
      relay({ success }),
      calls.map(([each]) => each),
    ),
  ).toEqual(calls.map(([, status]) => status));
});

test.each([
  [{ success: { move: 'answer ==' } }, /success\.move.*not a CEL condition/],
  [{ success: { move: 'result == 0' } }, /not a CEL condition.*result/],
  [{ success: { move: '1 + 1' } }, /not true or false/],
  [{ success: { mvoe: 'true' } }, /no Tool named "mvoe". The nearest is "move"/],
  [{ halt: { tool: 'stop', success: 'answer = 1' } }, /halt\.success.*not a CEL condition/],
  [{ failures: 'explicit' }, /failures.*write success: \{ TOOL: 'true' \}/],
])('case A1: %j is an error at the start', async (entry, words) => {
  expect(await refusalOf(relay(entry))).toMatch(words);
});

test('case A1: `thea call` shows the answer, and does not exit 0', async () => {
  const { run } = folder({ 'config.yaml': JSON.stringify(relay()) });
  const { code, stdout } = await run(['call', 'move', 'said=3102']);
  expect([code, stdout]).toEqual([3, expect.stringMatching(/\? unconfirmed +It answered "3102"/)]);
  expect(stdout).not.toMatch(/done|✓/);
});

const blind = (halt: unknown) => ({ ...QUICK, robot: { mcp: { positions: null, halt } } });

test.each([-1, 'Robot is not connected.'])(
  'case A2: with no positions, a halt that answers %j proves nothing',
  async (halts) => {
    const site = await siteOf('stdio', { config: blind('halt'), quirks: { halts }, calls: [] });
    const { text } = await site.run(['stop']);
    expect(text).toContain(String(halts));
    expect(text).not.toMatch(/stands still|driver says so/i);
  },
);

test.each([
  ['answer == 1', 1, 0, /Its driver says so/],
  ['answer == 1', 0, 1, /NOT confirmed.*answered 0, and success needs answer == 1/s],
  ['answer.code == 0', 'ok', 1, /"ok", for which its `success` cannot be worked out/],
  ['answer ==', 'ok', 1, /cannot be worked out/],
])('case A2: `thea stop` reads a halt by the condition %s, of the answer %j', async (success, halts, code, words) => {
  const site = await siteOf('stdio', { config: blind({ tool: 'halt', success }), quirks: { halts } });
  expect(await site.run(['stop'])).toMatchObject(says(code, words));
  expect(site.robot.times('halt')).not.toEqual([]);
});

test('case A2: the keeper repeats a halt until it meets the condition', async () => {
  const config = blind({ tool: 'halt', success: "answer != 'ok'" });
  const site = await siteOf('http', { config, quirks: { next: ['ok', 'ok', 'ok', 'ok'] } });
  const { child } = await site.moving();
  const keeper = keeperOf(child)!;
  child.kill('SIGKILL');
  await until(() => !isRunning(keeper));
  expect([site.robot.next, site.robot.speed]).toEqual([[], 0]);
});

test('`thea stop` loads CEL only for a condition', async () => {
  const loads = async (halt: unknown) => {
    const site = await siteOf('stdio', { config: blind(halt) });
    const hook = `export function load(url, context, next) {
      if (url.includes('cel-js')) process._rawDebug('CEL is loaded');
      return next(url, context);
    }`;
    writeFileSync(join(site.dir, 'hook.mjs'), hook);
    writeFileSync(
      join(site.dir, 'watch.mjs'),
      "(await import('node:module')).register('./hook.mjs', import.meta.url);",
    );
    const { code, text } = await site.run(['stop'], { env: { NODE_OPTIONS: '--import ./watch.mjs' } });
    return [code, text.includes('CEL is loaded')];
  };
  expect(await loads('halt')).toEqual([0, false]);
  expect(await loads({ tool: 'halt', success: 'answer.success' })).toEqual([0, true]);
});

test("a call over HTTP that is given more than 300 s outlasts the deadline of Node's own fetch", async () => {
  const usual = getGlobalDispatcher();
  setGlobalDispatcher(new Agent({ headersTimeout: 1000, bodyTimeout: 1000 }));
  onTestFinished(() => setGlobalDispatcher(usual));
  const site = await siteOf('http');
  const { url } = JSON.parse(readFileSync(join(site.dir, 'config.yaml'), 'utf8')).servers[0];
  const config = { servers: [{ name: 'base', url, halt: 'halt', call_timeout_sec: 600 }], robot: { keeper: false } };
  expect(await statusesOf(config, [call('drive', { seconds: 3 })])).toEqual(['success']);
});
