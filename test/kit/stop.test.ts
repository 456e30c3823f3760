import { spawn } from 'node:child_process';
import { expect, onTestFinished, test } from 'vitest';
import { folder } from '../cli/launch.ts';
import { isRunning, until } from '../mcp/servers.ts';
import { call } from '../support/rig.ts';
import { arm, configOf, KIT_PYTHON, open } from './arm.ts';

const TOKEN = 'a-token-for-this-test';

async function overHttp(robot = arm()) {
  const child = spawn(KIT_PYTHON, [...robot.entry.args, '0'], { env: { ...process.env, THEA_ROBOT_TOKEN: TOKEN } });
  onTestFinished(() => void child.kill('SIGKILL'));
  let said = '';
  child.stderr.on('data', (chunk) => (said += chunk));
  const [url] = await until(() => /http:\S+/.exec(said));
  return { ...robot, child, url, entry: { name: 'arm', url, headers: { Authorization: `Bearer ${TOKEN}` } } };
}

const after = (record: any[], what: string) =>
  record.slice(record.findIndex((entry) => entry.what === what)).map((entry) => entry.what);

test('a halt lands at a yield, and is confirmed by positions after the motion has cleaned up', async () => {
  const robot = arm();
  const { harness, of } = await open(configOf(robot.entry), [call('sweep')]);
  const done = harness.run('Sweep.');
  await until(() => of('tool_progress').length);
  harness.send({ type: 'cancel' });
  await done;
  expect(of('halt').at(-1)).toMatchObject({ status: 'confirmed', proof: 'sensors' });
  expect(new Set(after(robot.all(), 'cleanup').slice(1))).toEqual(new Set(['halt']));
});

test('a halt is heard while a motion blocks, and is answered only once that has ended', async () => {
  const robot = arm();
  const { harness, of } = await open(configOf(robot.entry, { safety: { halt_timeout_sec: 30 } }), [
    call('grind', { seconds: 2 }),
  ]);
  const done = harness.run('Grind.');
  await robot.until('grinding');
  harness.send({ type: 'cancel' });
  await done;
  const [ground] = robot.noted('ground');
  expect(robot.noted('halt')[0].at).toBeLessThan(ground.at);
  expect(of('halt').at(-1).status).toBe('confirmed');
  expect(Date.parse(of('halt').at(-1).time)).toBeGreaterThan(ground.at);
});

test.each([
  ['a motion that outlasts the deadline', () => {}, call('grind', { seconds: 3 }), 'grinding'],
  ['a halt that says it has failed', (robot) => robot.unplug('bus'), call('sweep'), 'step'],
  ['a halt that raises', (robot) => robot.unplug('brake'), call('sweep'), 'step'],
])('%s latches the robot', async (_, spoil, motion, sign) => {
  const robot = arm();
  spoil(robot);
  const { harness, of } = await open(configOf(robot.entry, { safety: { halt_timeout_sec: 0.7 } }), [motion]);
  const done = harness.run('Move.');
  await robot.until(sign);
  harness.send({ type: 'cancel' });
  await done;
  expect(of('halt').at(-1).status).toBe('unconfirmed');
  expect(harness.robot.status).toBe('faulted');
});

test.each([
  ['stdio', 'SIGKILL'],
  ['stdio', 'SIGSTOP'],
  ['HTTP', 'SIGKILL'],
  ['HTTP', 'SIGSTOP'],
] as const)('over %s, the robot halts itself when Thea gets %s', async (way, signal) => {
  const robot = way === 'HTTP' ? await overHttp() : arm();
  const site = folder({ 'config.yaml': JSON.stringify(configOf(robot.entry, { robot: { keeper: false } })) });
  const { child } = site.start(['call', 'sweep', 'seconds=100']);
  await robot.until('step', 5);
  child.kill(signal);
  await robot.until('cleanup');
  await until(() => after(robot.all(), 'cleanup').includes('halt'));
  expect(after(robot.all(), 'cleanup')).not.toContain('step');
  child.kill('SIGKILL');
  if (way === 'stdio') await until(() => !isRunning(robot.all()[0].pid));
});

test('a motion that never yields is interrupted when Thea dies, so that the halt is the last command', async () => {
  const robot = arm();
  const { child } = folder({ 'config.yaml': JSON.stringify(configOf(robot.entry)) }).start(['call', 'spin']);
  await robot.until('spin', 3);
  child.kill('SIGKILL');
  await until(() => !isRunning(robot.all()[0].pid));
  expect(robot.all().at(-1).what).toBe('halt');
});

test('over HTTP it wants its token, outlives a motion longer than its watchdog, and halts on SIGTERM', async () => {
  const robot = await overHttp();
  expect((await fetch(robot.url, { method: 'POST' })).status).toBe(401);
  await expect(open(configOf({ ...robot.entry, headers: { Authorization: 'Bearer wrong' } }))).rejects.toThrow('401');
  const { harness, results } = await open(configOf(robot.entry, { safety: { halt_timeout_sec: 1 } }), [
    call('sweep', { seconds: 2 }),
    call('sweep'),
  ]);
  const done = harness.run('Sweep.');
  await robot.until('step', 65);
  expect(results()).toMatchObject([{ success: true }]);
  expect(robot.noted('halt')).toEqual([]);
  robot.child.kill('SIGTERM');
  await done;
  expect(robot.noted('cleanup')).toHaveLength(2);
  expect(robot.all().at(-1).what).toBe('halt');
  expect(results()[1].success).toBe(false);
});

test('a motion that a later halt has overtaken does not run', async () => {
  const robot = await overHttp();
  const { Client } = await import('@modelcontextprotocol/sdk/client/index.js');
  const { StreamableHTTPClientTransport } = await import('@modelcontextprotocol/sdk/client/streamableHttp.js');
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StreamableHTTPClientTransport(new URL(robot.url), { requestInit: robot.entry }));
  onTestFinished(() => client.close());
  const send = (name: string, sent: number) =>
    client.callTool({ name, _meta: { 'thea/client': 'one', 'thea/sent': sent } });
  await send('halt', 2);
  expect((await send('tidy', 1)).structuredContent).toMatchObject({ success: false, moved: false });
  expect(robot.noted('tidy')).toEqual([]);
  expect((await send('tidy', 3)).structuredContent).toEqual({ run_id: expect.any(String) });
});
