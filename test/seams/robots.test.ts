import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createActor, toPromise } from 'xstate';
import { openDeployment } from '../../src/deployment.ts';
import { createTask } from '../../src/embed.ts';
import { createModel, parseConfig } from '../../src/index.ts';
import { connect, fileJournal } from '../../src/robot.ts';
import { TRANSPORTS } from '../../src/runtime/parts/openers.ts';
import { fileStore } from '../../src/store/journal/file-store.ts';
import { deferred, PICK, pickTool, rig, runTask, scripted } from '../support/rig.ts';

function folder() {
  const dir = mkdtempSync(join(tmpdir(), 'thea-seams-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}
const CONTEXT = { user_id: 'ada', chat_id: 'c', transport: 'test' };

test.each(['dry_run', 'read_only'])('case D4: a %s session takes no lease', async (effects) => {
  const robot = { id: `arm-${effects}` };
  const thinking = deferred();
  const model = scripted(PICK, () => thinking.promise);
  const idle = runTask(await rig({ model, tools: [pickTool()] }, { robot, controls: { effects } }));
  await vi.waitUntil(() => model.requests.length === 2);
  const tool = pickTool();
  const { of } = await runTask(await rig({ model: scripted(PICK), tools: [tool] }, { robot }));
  expect([of('lease_waiting'), tool.runs.length]).toEqual([[], 1]);
  thinking.resolve({ text: 'Done.' });
  expect((await idle).results[0].kind).toBe(effects);
});

test('a dry run on a held robot does not say that it passed every check', async () => {
  const harness = await rig({ model: scripted(PICK), tools: [pickTool()] }, { controls: { effects: 'dry_run' } });
  await harness.robot.stop();
  expect((await runTask(harness)).results[0].kind).toBe('robot_held');
});

test('case D6: an embedded Task can have the journal and the hold', async () => {
  const config = { robot: { id: 'embedded' }, state: { dir: folder() } };
  const other = fileStore({ dir: config.state.dir, id: 'embedded' });
  onTestFinished(() => other.close());
  await other.append({ type: 'held', reason: 'someone is reaching in' });
  const tool = pickTool({ postCondition: undefined });
  const parts = { model: scripted(PICK, { text: 'Held.' }, PICK), tools: [tool] };
  expect(() => createTask(parts, config)).toThrow(/pass `journal: fileJournal`/);
  expect(() => createTask({ ...parts, journal: fileJournal }, { robot: config.robot })).toThrow(/state.dir/);
  const task = createTask({ ...parts, journal: fileJournal }, config);
  const run = () => toPromise(createActor(task, { input: { text: 'Go.' } }).start());
  await run();
  expect([task.robot.status, tool.runs]).toEqual(['held', []]);
  task.robot.resume();
  await run();
  await task.close();
  expect([tool.runs.length, (await other.survey()).entries]).toEqual([1, 4]);
});

test('case D6: connect parses its configuration', async () => {
  const servers = [{ name: 'arm', command: process.execPath, args: ['-e', '0'] }];
  await expect(connect({ servers })).rejects.toThrow(/"arm".*exited with code 0/);
  await expect(connect({ servers: [{ nme: 'arm' }] })).rejects.toThrow(/nearest known key is "name"/);
});

test('createModel and parseConfig need no harness', async () => {
  expect(parseConfig({}).safety.halt_timeout_sec).toBe(5);
  const model = await createModel({ provider: 'mock' });
  expect((await model.call({ messages: [], purpose: 'decide' }, {})).text).toContain('mock provider');
  await expect(createModel({ provder: 'mock' })).rejects.toThrow(/"provider"/);
});

test('a Deployment gives each person a recorded session on one robot', async () => {
  const stateDir = folder();
  const deployment = await openDeployment({ config: { llm: { provider: 'planner' } }, mode: 'simulation', stateDir });
  const [one, two] = [await deployment.createSession(CONTEXT), await deployment.createSession(CONTEXT)];
  await one.robot.stop();
  expect(two.robot.status).toBe('held');
  await two.run('What do you see?');
  await deployment.close();
  expect(readdirSync(join(stateDir, 'runs')).filter((name) => name.endsWith('.jsonl'))).toHaveLength(1);
  expect(existsSync(join(stateDir, 'sessions'))).toBe(false);
});

test('one entry in the table is a new transport: robot mode opens it, and a simulation does not', async () => {
  const [halt, close] = [vi.fn(), vi.fn()];
  const without = (config) => ({ ...config, serial: undefined });
  TRANSPORTS.push({
    real: true,
    sections: ['serial'],
    addresses: () => [],
    named: (config) => Boolean(config.serial),
    open: () => [
      Promise.resolve({ label: 'serial', tools: [pickTool({ postCondition: undefined })], driver: { halt }, close }),
    ],
    halts: () => false,
    reach: () => [],
    narrow: { none: without, simulation: without, keeper: without, halt: (config) => config },
  });
  onTestFinished(() => void TRANSPORTS.pop());
  const stateDir = folder();
  const config = { serial: { port: 1 }, llm: { provider: 'mock' }, robot: { id: 'serial' }, state: { dir: stateDir } };
  for (const [mode, halts] of [
    ['simulation', 0],
    ['robot', 1],
  ]) {
    const deployment = await openDeployment({ config, mode, stateDir });
    await (await deployment.createSession(CONTEXT)).robot.stop();
    await deployment.close();
    expect([halt.mock.calls.length, close.mock.calls.length]).toEqual([halts, halts]);
  }
});
