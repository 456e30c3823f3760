import { execFile, execFileSync, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { folder } from '../cli/launch.ts';
import { arm, configOf, KIT_PYTHON, open } from '../kit/arm.ts';
import { scratch, until } from '../mcp/servers.ts';
import { call } from '../support/rig.ts';

const TOKEN = 'a-token-for-this-test';
const statuses = (of: (type: string) => any[]) => of('tool_result').map(({ status }) => status);

test('case A1: the kit adds no success to what a motion returned', async () => {
  const unread = [3102, -1, 'No IK solution found.', { x: 0.3 }, { code: -1 }, [9, [0.1]]];
  const yeses = [null, true, 0, 'ok', { success: true, x: 0.3 }];
  const { harness, of } = await open(configOf(arm().entry), [
    ...[...unread, ...yeses].map((said) => call('relay', { said })),
    call('glide'),
    call('glide', { said: 3102 }),
  ]);
  await harness.run('Move.', { maxTurns: 20 });
  expect(statuses(of)).toEqual([
    ...unread.map(() => 'unconfirmed'),
    ...yeses.map(() => 'success'),
    'success',
    'unconfirmed',
  ]);
});

test('case A1: a condition reads what the kit function itself returned', async () => {
  const entry = arm('arm', { success: { relay: 'answer == 1', glide: 'answer[0] == 0' } }).entry;
  const { harness, of } = await open(configOf(entry), [
    call('relay', { said: 1 }),
    call('relay', { said: 0 }),
    call('glide', { said: [0, [0.1]] }),
    call('glide'),
  ]);
  await harness.run('Move.');
  expect(statuses(of)).toEqual(['success', 'failure', 'success', 'unconfirmed']);
});

test('case A2: the watchdog repeats a halt whose answer it cannot read, and a new Thea can still move', async () => {
  const robot = arm();
  robot.unplug('sdk');
  const entry = await served(robot, {});
  const first = await open(configOf(entry, { robot: { keeper: false } }), [call('relay')]);
  await first.harness.run('Move.');
  await first.harness.close();
  await robot.until('halt', robot.noted('halt').length + 3);
  const second = await open(configOf(entry, { robot: { keeper: false } }), [call('relay')]);
  await second.harness.run('Move.');
  expect(statuses(second.of)).toEqual(['success']);
});

test('case A8: a kit motion that says that nothing moved is not judged, counted or halted', async () => {
  const robot = arm();
  const { harness, of, results } = await open(configOf(robot.entry), [call('pick', { target: 'moon' })]);
  await harness.run('Pick.');
  expect(results()).toEqual([{ success: false, moved: false, reason: 'Nothing moved. The moon is out of reach.' }]);
  expect([of('verdict'), robot.noted('judging'), robot.noted('halt')]).toEqual([[], [], []]);
  expect(JSON.stringify(of('done')[0].motions)).not.toMatch(/[1-9]/);
});

test('case A8: after its first step, a motion can no longer say so', async () => {
  const robot = arm();
  const { harness, results } = await open(configOf(robot.entry), [call('glide', { gives_up: true })]);
  await harness.run('Glide.');
  expect(results()).toMatchObject([{ success: false, reason: expect.stringContaining('after it had begun') }]);
  expect(results()[0]).not.toHaveProperty('moved');
  expect(robot.noted('halt')).not.toEqual([]);
});

test('case A8: bad arguments have moved nothing', async () => {
  const { Client } = await import('@modelcontextprotocol/sdk/client/index.js');
  const { StdioClientTransport } = await import('@modelcontextprotocol/sdk/client/stdio.js');
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport(arm().entry));
  onTestFinished(() => client.close());
  expect((await client.callTool({ name: 'pick', arguments: { speed: 'fast' } })).structuredContent).toEqual({
    success: false,
    moved: false,
    reason: expect.stringMatching(/^Nothing moved.*bad arguments for pick/),
  });
});

const envOf = (serve: object) => ({ ...process.env, THEA_ROBOT_TOKEN: TOKEN, SERVE: JSON.stringify(serve) });

async function served(robot: ReturnType<typeof arm>, serve: object) {
  const child = spawn(KIT_PYTHON, [...robot.entry.args, '0'], { env: envOf(serve) });
  onTestFinished(() => void child.kill('SIGKILL'));
  let said = '';
  child.stderr.on('data', (chunk) => (said += chunk));
  const [url] = await until(() => /https?:\S+\/mcp/.exec(said));
  return { name: 'arm', url, headers: { Authorization: `Bearer ${TOKEN}` } };
}

/** The command of docs/python-kit.md. */
function selfSigned(name = 'IP:127.0.0.1') {
  const dir = scratch();
  const command = `req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=robot -addext subjectAltName=${name} -keyout robot.key -out robot.crt`;
  execFileSync('openssl', command.split(' '), { cwd: dir, stdio: 'ignore' });
  return { certificate: join(dir, 'robot.crt'), key: join(dir, 'robot.key') };
}

test('case K4: off loopback, the kit does not start without TLS or a choice', async () => {
  const started = promisify(execFile)(KIT_PYTHON, [...arm().entry.args, '0'], { env: envOf({ host: '0.0.0.0' }) });
  onTestFinished(() => void started.child.kill('SIGKILL'));
  await expect(started).rejects.toThrow(/could read the token.*certificate=.*unencrypted=True/);
});

test('case K4: Thea and `thea stop` reach the kit over TLS, and trust only the certificate that is named', async () => {
  const [robot, files] = [arm(), selfSigned()];
  const entry = await served(robot, files);
  const refusal = (more: object) => expect(open(configOf({ ...entry, ...more }))).rejects;
  await refusal({}).toThrow(/SELF_SIGNED.*name that file in its entry as `certificate`/);
  await refusal({ certificate: selfSigned().certificate }).toThrow('SELF_SIGNED');
  await refusal({ certificate: files.key }).toThrow('cannot be read as PEM');
  await refusal({ certificate: files.certificate, url: entry.url.replace('https', 'http') }).toThrow('https://');

  const config = configOf({ ...entry, certificate: 'robot.crt' });
  const pem = readFileSync(files.certificate, 'utf8');
  const { run } = folder({ 'config.yaml': JSON.stringify(config), 'robot.crt': pem });
  expect(await run(['call', 'sweep', 'seconds=0.2'])).toMatchObject({ code: 0 });
  const halts = robot.noted('halt').length;
  expect(await run(['stop'])).toMatchObject({ code: 0 });
  expect(robot.noted('halt').length).toBeGreaterThan(halts);
});

test('case K4: a certificate for another host is refused', async () => {
  const files = selfSigned('DNS:arm.local');
  const entry = { ...(await served(arm(), files)), certificate: files.certificate };
  await expect(open(configOf(entry))).rejects.toThrow('subjectAltName');
});
