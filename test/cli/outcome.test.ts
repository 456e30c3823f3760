import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { freePort } from '../mcp/servers.ts';
import { APIS, standIn } from '../models/services.ts';
import { eventsOf, folder, replay, ROOT } from './launch.ts';

const PICK = { tool_calls: [{ name: 'pick_object', input: { target: 'red_cup' } }] };
const CLAIM = { text: 'Done. I am holding the red cup.' };
const TASK = ['--instruction', 'Pick up the red cup'];

async function deployment(config: (text: string) => string = (text) => text) {
  const site = folder();
  await site.run(['init', '.']);
  site.write('config.yaml', config(site.read('config.yaml')));
  return site;
}

test.each(APIS)('a false claim is caught and put right, through the SDK for %s', async (api) => {
  const server = await standIn(api, [CLAIM, PICK, CLAIM]);
  const site = await deployment((text) => text.replace(/^llm:\n( .*\n)+/m, `llm: ${JSON.stringify(server.llm)}\n`));
  const { code, stdout } = await site.run(TASK);
  expect(JSON.stringify(server.requests[1])).toContain('not met: The gripper holds nothing.');
  expect([code, server.requests.length]).toEqual([0, 3]);
  expect(stdout).toContain('Achieved: 1 motion, goal verified.');
});

test('a claim that stays false exits 3, and one that nothing can judge exits 0 as unverified', async () => {
  const site = await deployment();
  site.write('replay.jsonl', replay(CLAIM, CLAIM, CLAIM));
  const missed = await site.run(TASK);
  expect([missed.code, missed.stdout]).toEqual([
    3,
    expect.stringContaining('Not achieved: no motion ran, goal not met.'),
  ]);
  const other = await site.run([...TASK, '--goal', 'The room is tidy.', '--json']);
  expect([other.code, eventsOf(other.stdout).at(-1).outcome]).toEqual([0, 'unverified']);
});

test('with no goal, a Task whose only motion was refused exits 3', async () => {
  const site = await deployment((text) => text.replace('task: true', 'task: false'));
  site.write('replay.jsonl', replay({ tool_calls: [{ name: 'pick_object', input: {} }] }, CLAIM));
  expect((await site.run(TASK)).code).toBe(3);
});

test('case M12: a reader that has gone is no error', () => {
  const line = 'set -o pipefail; (sleep 0.3; exec "$0" "$1" --help) | true';
  const ran = spawnSync('bash', ['-c', line, process.execPath, join(ROOT, 'dist/cli/main.js')], { encoding: 'utf8' });
  expect([ran.status, ran.stderr]).toEqual([0, '']);
});

test('case M12: --inspect listens on --port', async () => {
  const [site, port] = [await deployment(), await freePort()];
  await site.start(['--inspect', '--port', String(port)]).until(`http://127.0.0.1:${port}/`);
  await expect(fetch(`http://127.0.0.1:${port}/`)).resolves.toBeInstanceOf(Response);
});

test('case A5: "I cannot" exits 3 with no goal too, and a marker is not printed', async () => {
  const site = await deployment((text) => text.replace('task: true', 'task: false'));
  for (const text of ['I cannot reach it.', 'Je ne peux pas.\n[JOB NOT DONE]']) {
    site.write('replay.jsonl', replay({ text }));
    const { code, stdout } = await site.run(TASK);
    expect([code, stdout]).toEqual([3, expect.stringContaining('the model reported that the job is not done')]);
    expect(stdout).not.toContain('JOB');
  }
});

test('case K2: --resume still has the conversation after an --instruction', async () => {
  const server = await standIn(APIS[0], [CLAIM, CLAIM, CLAIM]);
  const site = folder({ 'config.yaml': JSON.stringify({ llm: server.llm }) });
  await site.run([], { input: 'My name is Ada.\n' });
  await site.run(['--instruction', 'Wave.']);
  await site.run(['--resume'], { input: 'Who am I?\n' });
  expect(JSON.stringify(server.requests[1])).not.toContain('Ada');
  expect(JSON.stringify(server.requests[2])).toMatch(/My name is Ada.*Wave.*Who am I/);
});

test('case R9: --instruction stop holds the robot, and starts no Task', async () => {
  const site = await deployment();
  expect(await site.run(['--instruction', 'Stop!', '--json'])).toMatchObject({ code: 0, stdout: '' });
  expect((await site.run(TASK)).stdout).toContain('held');
});
