import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { failureIn } from '../../src/protocols/failure-shapes.ts';
import { ONE_TASK, QUICK, says, siteOf, expectStill } from './sites.ts';

describe('case S1: any usual shape of failure is a failure', () => {
  test.each<unknown>([
    false,
    'false',
    'False',
    'Error: no daemon',
    'error - arm is not connected',
    '[ERROR] bus timeout',
    '❌ could not stop',
    'Failed to stop the robot',
    'Emergency stop failed',
    'ConnectionError: refused',
    'Traceback (most recent call last):',
    "{'success': False, 'message': 'x'}",
    new Error('returned, not thrown'),
    new Response(null, { status: 503 }),
    [false, 'why'],
    { error: 'no daemon', status: 'failed' },
    { error: 'no daemon' },
    { error: true },
    { error: { code: 3 } },
    { errors: ['joint 2 is in fault'] },
    { status: 'ERROR' },
    { status: 'not_connected' },
    { status: 500 },
    { success: 'false' },
    { success: true, error: 'the brake did not answer' },
    { ok: false },
    { result: false },
    { result: 'failed' },
    { data: { success: false } },
  ])('%o, from a halt or a motion', (answer) => {
    expect([failureIn(answer, 'halt'), failureIn(answer, 'command')]).toEqual([expect.any(String), expect.any(String)]);
  });

  test.each<unknown>([
    undefined,
    null,
    true,
    0,
    '',
    'ok',
    'Stopped with no error',
    'error: 0.002 m',
    { error: null },
    { error: '' },
    { error: 0 },
    { error: 0.004 },
    { error: [0.001, 0] },
    { error: { x: 0.002, y: 0 } },
    { error: 'None', errors: [] },
    { status: 'no_error' },
    { status: 'stopped', error_code: 0 },
    new Response(null, { status: 200 }),
  ])('%o is none', (answer) => {
    expect([failureIn(answer, 'halt'), failureIn(answer, 'command')]).toEqual([undefined, undefined]);
  });

  test.each([
    [{ moving: true }, 'halt'],
    [{ stopped: false }, 'halt'],
    [{ status: 'aborted' }, 'command'],
  ])('%o fails only a %s', (answer, fails) => {
    expect((['halt', 'command', 'question'] as const).filter((to) => failureIn(answer, to))).toEqual([fails]);
  });

  test('but a question may be answered with false, or with a state of error', () => {
    expect([false, { result: false }, { state: 'error' }].map((each) => failureIn(each, 'question'))).toEqual(
      Array(3).fill(undefined),
    );
  });

  test.each([
    ['stdio', 'false'],
    ['stdio', { error: 'no daemon', status: 'failed' }],
    ['factory', { ok: false }],
  ] as const)('a %s halt that answers %j confirms nothing', async (kind, halts) => {
    const config = { ...QUICK, rig: { positions: false }, robot: kind === 'stdio' ? { mcp: { positions: null } } : {} };
    const site = await siteOf(kind, { config, quirks: { halts } });
    const thea = await site.moving();
    const stopped = await site.run(['stop']);
    expect(stopped).toMatchObject(says(1, /NOT confirmed.*emergency stop/s));
    expect(thea.events('halt').at(-1)).toMatchObject({ status: 'unconfirmed', proof: 'none' });
    expect(site.robot.speed).toBeGreaterThan(0);
  });

  test.each([
    [undefined, { success: false, kind: 'mcp_tool_error', reason: 'no daemon' }, 2],
    [{ drive: 'true' }, { success: true }, 0],
  ])('a motion that answers so, with `success: %j`', async (success, result, halts) => {
    const quirks = { watchdogMs: 50, cutShort: { error: 'no daemon', status: 'failed' } };
    const site = await siteOf('http', {
      quirks,
      config: { robot: { keeper: false, mcp: { heartbeat: null } } },
      server: { success },
    });
    const { events } = await site.run(ONE_TASK);
    expect(events('tool_result')).toMatchObject([{ result }]);
    expect(events('halt')).toHaveLength(halts);
  });
});

describe('case S2: a halt with arguments, and a halt for each server', () => {
  const env = { NEEDY: '1' };

  test('a stop Tool gets its arguments', async () => {
    const halt = { tool: 'halt', arguments: { robot: 'left' } };
    const site = await siteOf('stdio', { env, config: { robot: { mcp: null } }, server: { halt } });
    const thea = await site.moving();
    expect(await site.run(['stop'])).toMatchObject(says(0, /Its driver says so/));
    expect(site.robot.record.find(({ command }: any) => command === 'halt').body).toEqual({ robot: 'left' });
    expectStill(site.robot, thea, 'driver');
  });

  test.each([
    ['halt', /requires robot.*arguments: \{ robot/],
    [{ tool: 'halt', arguments: { robot: 3 } }, /robot must be string/],
  ])('%j is refused by --check', async (halt, words) => {
    const site = await siteOf('stdio', { env, config: { robot: { mcp: { halt } } } });
    expect(await site.run(['--check'])).toMatchObject(says(2, words));
  });

  test('--check and the start name each motion that nothing can halt, and no halt then says that all is still', async () => {
    const site = await siteOf('factory', {
      config: { robot: { keeper: false } },
      second: {},
      calls: [['b_drive', { seconds: 0.05 }], ['wait']],
    });
    const named = /Nothing can halt b_drive, b_halt of MCP server "second"/;
    const thea = site.start([]);
    thea.type('go');
    await thea.says('→ wait');
    const stopped = await site.run(['stop']);
    expect(stopped).toMatchObject(says(1, /has no halt/));
    expect(thea.seen.text).toMatch(named);
    expect(thea.seen.text + stopped.text).not.toContain('stands still');
    const plain = await siteOf('stdio', { second: {} });
    expect(await plain.run(['--check'])).toMatchObject(says(2, named));
  });

  test("a stop reaches a second server's own halt", async () => {
    const site = await siteOf('stdio', { second: { halt: 'b_halt', positions: 'b_positions' }, calls: [['b_drive']] });
    expect(await site.run(['--check'])).toMatchObject(says(0, /positions of MCP server "second" stand still/));
    const thea = await site.moving();
    expect((await site.run(['stop'])).code).toBe(0);
    expectStill(site.robot, thea);
  });
});

describe('case S15: a simulation', () => {
  const SIMULATE = ['--mode', 'simulation', ...ONE_TASK];

  test.each([
    [false, { kind: 'read_only', executed: false }, []],
    [true, { success: true }, ['drive']],
  ])('with a second server whose `simulated` is %s', async (simulated, result, commands) => {
    const site = await siteOf('stdio', {
      second: { halt: 'b_halt', simulated },
      calls: [['b_drive', { seconds: 0.05 }]],
    });
    const { events } = await site.run(SIMULATE);
    expect(events('tool_result')).toMatchObject([{ result }]);
    expect(site.robot.record.map(({ command }: any) => command)).toEqual(commands);
  });
});

test('case S22: a secret in an error reaches no screen and no file', async () => {
  const ARM_TOKEN = 'hunter2-very-secret';
  const site = await siteOf('factory', { env: { ARM_TOKEN }, calls: [['leak']] });
  const { text } = await site.run(['--instruction', 'go']);
  const files = readdirSync(site.stateDir, { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
  const stored = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8'));
  const mentions = [text, ...stored].filter((each) => each.includes('401 for token [redacted]'));
  // The terminal, the saved session, the run log, the journal and its head.
  expect(mentions).toHaveLength(5);
  expect([text, ...stored].join()).not.toContain(ARM_TOKEN);
});
