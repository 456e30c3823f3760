import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished, test } from 'vitest';
import { eventsOf, ROOT } from '../cli/launch.ts';
import { loopbackOpenAI } from '../support/loopback-openai.ts';
import { call } from '../support/rig.ts';
import { arm, at, distance, find, site, TWO_ARMS } from './arm.ts';

test('thea call takes points as they are typed, in the picture’s own pixels', async () => {
  const { run } = site(arm(1920, 1080));
  const sent = async (...args: string[]) =>
    eventsOf((await run(['call', ...args, '--json'])).stdout).find(({ type }) => type === 'tool_result').result;
  expect(await sent('locate', 'points=front:1900,101:red block', 'points=front:1,2 front:3,4;front:5,6')).toMatchObject(
    {
      got: { points: [at(1900, 101, 'front', 'red block'), at(1, 2), at(3, 4), at(5, 6)] },
      frames: { front: 'f1' },
    },
  );
  expect((await sent('pick', 'what=block_1')).got).toEqual({ what: 'track-7' });
  const outside = await run(['call', 'pick', 'what=front:1920,5']);
  expect(outside).toMatchObject({ code: 3, stdout: expect.stringMatching(/→ pick what=front:1920,5[^]*1920×1080/) });
  const mistyped = await run(['call', 'locate', 'points=223,101']);
  expect(mistyped).toMatchObject({ code: 2, stderr: expect.stringContaining('CAMERA:U,V') });
});

test('an agent’s point is read against the latest picture that it was given', async () => {
  const { dir } = site({ ...arm(1920, 1080), service: { agent_idle_sec: 60 } });
  const env = { HOME: dir, XDG_STATE_HOME: dir, THEA_RUNTIME_DIR: process.env.THEA_RUNTIME_DIR! };
  const args = [join(ROOT, 'dist/cli/main.js'), 'mcp'];
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ command: process.execPath, args, cwd: dir, env, stderr: 'ignore' }));
  onTestFinished(() => client.close());
  const ask = async (name: string, input = {}) => (await client.callTool({ name, arguments: input })).content as any[];

  expect((await ask('pick', { what: at(1, 1) }))[0].text).toContain('You were shown no picture');
  const [words, picture] = await ask('thea_observe');
  expect(words.text).toContain('front (1333×750)');
  const { u, v, width } = await find(Buffer.from(picture.data, 'base64'));
  expect(width).toBe(1333);
  // Its next call starts a new Task, with an Observation that it has not seen.
  await ask('thea_finish');
  const { got, frames } = JSON.parse((await ask('pick', { what: at(u, v) }))[0].text);
  expect(distance(got.what, { u: 1440, v: 270 })).toBeLessThan(1.5);
  expect(frames).toEqual({ front: 'f3' });
});

test('a run with scaled and refused points replays, and a new bound is held against the camera’s pixels', async () => {
  const service = await loopbackOpenAI([
    call('pick', { what: at(1500, 10) }),
    call('pick', { what: at(1000, 187) }),
    { text: 'Done.' },
  ]);
  const { run, write } = site(arm(1920, 1080));
  const { stdout } = await run(['--instruction', 'pick the block'], { env: service.env });
  const log = /Run log: (.*)/.exec(stdout)![1]!.replace('~', '.');
  expect(await run(['replay', log])).toMatchObject({ code: 0 });
  write('config.yaml', JSON.stringify({ ...arm(), controls: { sandbox: { pick: { 'what.u': { max: 1200 } } } } }));
  expect((await run(['replay', log])).stdout).toMatch(/at most 1200, but it was\s+1441/);
});

test('thea calibrate asks first, shows progress, and reports', async () => {
  const { run, read } = site({ ...arm(), controls: { approval: { tools: 'motion' } } });
  const declined = await run(['calibrate', 'front'], { input: 'n\n' });
  expect(declined).toMatchObject({ code: 1, stdout: expect.stringMatching(/Clear the table[^]*nothing was moved/) });
  expect(() => read('calls.jsonl')).toThrow(/ENOENT/);
  const { code, stdout } = await run(['calibrate', 'front'], { input: 'y\n' });
  expect(stdout).toMatch(/Pose 1 of 14\n✓ front is calibrated[^]*3\.1 mm at the median[^]*by touch[^]*light is dim/);
  expect(code).toBe(0);
});

test('thea calibrate finds the camera’s own arm', async () => {
  const { run, read } = site(TWO_ARMS);
  const { code, stdout } = await run(['calibrate', 'right_front', '--yes', '--json']);
  expect([code, JSON.parse(stdout)]).toMatchObject([0, { success: true, camera: 'right_front', error_mm: 3.14 }]);
  expect(JSON.parse(read('calls.jsonl'))).toEqual({ camera: 'front' });
  expect(await run(['calibrate', 'front', '--yes'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('left_front or right_front'),
  });
});

test.each([
  ['an unknown camera', arm(), 'side', 1, /There is no camera side/],
  ['an answer with no figures', arm(64, 48, 'vague'), 'front', 1, /does not show that a calibration was kept/],
  ['clicks, with no terminal', arm(64, 48, 'blind'), 'front', 1, /jaw was not found[^]*Run this in a terminal/],
  ['a dry run', { ...arm(), controls: { effects: 'dry_run' } }, 'front', 1, /Dry run/],
  ['a robot with no arm', {}, 'front', 2, /thea: /],
])('thea calibrate does not succeed on %s', async (_, config, camera, code, words) => {
  const ended = await site(config).run(['calibrate', camera, '--yes']);
  expect([ended.code, ended.stdout + ended.stderr]).toEqual([code, expect.stringMatching(words)]);
});
