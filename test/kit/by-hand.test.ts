import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { eventsOf, folder, MOCK } from '../cli/launch.ts';
import { APIS, standIn } from '../models/services.ts';
import { arm, configOf, KIT_PYTHON } from './arm.ts';

function site(more: object = {}, files: object = {}) {
  const robot = arm();
  return { robot, ...folder({ 'config.yaml': JSON.stringify(configOf(robot.entry, more)), ...files }) };
}

test('`thea call` needs no key, and exits 0 only on success', async () => {
  const { run, robot } = site();
  const picked = await run(['call', 'pick', 'target=pen', 'speed=0.5', '--mode', 'robot', '--json']);
  expect(picked.code).toBe(0);
  expect(eventsOf(picked.stdout).map(({ type }) => type)).toEqual(
    expect.arrayContaining(['safety_check', 'intent_journaled', 'verdict']),
  );
  expect(robot.noted('verdict')).toMatchObject([{ arguments: { target: 'pen', speed: 0.5 } }]);

  const heavy = await run(['call', 'pick', 'target=anvil']);
  expect(heavy).toMatchObject({ code: 3, stdout: expect.stringContaining('the anvil is too heavy') });
  const unjudged = await run(['call', 'tidy']);
  expect(unjudged).toMatchObject({ code: 3, stdout: expect.stringContaining('no model of its own') });
  expect(await run(['call', 'battery'])).toMatchObject({ code: 0, stdout: expect.stringContaining('{"volts":11.5}') });
});

test('it is under the limits and the approval, and can run a Tool that no model can', async () => {
  const controls = { approval: { tools: 'motion' }, sandbox: { pick: { speed: { max: 0.2 } } } };
  const { run, robot } = site({ controls });
  expect((await run(['call', 'pick', 'target=pen', 'speed=9'], { input: 'y\n' })).code).toBe(3);
  expect((await run(['call', 'go_limp'], { input: 'n\n' })).code).toBe(3);
  expect(await run(['call', 'pick', 'speed=0.1'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('target'),
  });
  expect(robot.all()).toEqual([]);
  expect((await run(['call', 'go_limp'], { input: 'y\n' })).code).toBe(0);
  expect(robot.noted('limp')).toHaveLength(1);
});

test('the configured model judges where the robot does not', async () => {
  const verdict = { text: JSON.stringify({ status: 'success', evidence: ['All is neat.'] }) };
  const { run, robot } = site({ llm: (await standIn(APIS[0], [verdict])).llm });
  expect(await run(['call', 'tidy'])).toMatchObject({ code: 0, stdout: expect.stringContaining('All is neat.') });
  expect(robot.noted('verdict')).toMatchObject([{ judged_by: expect.stringMatching(/^model /) }]);
});

test('a motion that nothing could judge is refused before it moves', async () => {
  const factory = `import { createHarness, defineTool } from 'thea-harness';
    const tool = defineTool({ name: 'wave', description: '', postCondition: 'Waved.', run: () => process.exit(9) });
    export default (config) => createHarness(config, { tools: [tool], postExecutionObservationProvider: { capture() {} } });`;
  const { run } = folder({ 'factory.mjs': factory });
  expect(await run(['call', 'wave', '--harness-factory', './factory.mjs'])).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('Nothing could judge wave'),
  });
});

test('`thea look` shows every sensor, saves the pictures, and moves nothing', async () => {
  const { run, robot, dir } = site();
  const { code, stdout } = await run(['look']);
  expect(code).toBe(0);
  for (const words of ['It holds None.', '"forward_m":0.3', '{"x":0}', 'cup_1', 'thea-look/wrist.jpeg (64×48)'])
    expect(stdout).toContain(words);
  expect(readdirSync(join(dir, 'thea-look'))).toHaveLength(2);
  expect((await sharp(join(dir, 'thea-look/wrist.jpeg')).stats()).channels[0].mean).toBeGreaterThan(250);

  robot.unplug('camera');
  const broken = await run(['look', '--json']);
  expect(broken.code).toBe(1);
  expect(JSON.parse(broken.stdout).sensors).toMatchObject([
    { sensor: 'observation', problem: expect.stringContaining('camera is unplugged') },
    { sensor: 'clearance' },
    { sensor: 'positions', value: { x: 0 } },
    { sensor: 'scene_graph' },
  ]);
  expect(robot.all()).toEqual([]);
});

test('both work in the built-in world', async () => {
  const { run } = folder({ 'config.yaml': MOCK });
  const world = ['--mode', 'simulation', '--seed', '1'];
  expect(await run(['look', ...world])).toMatchObject({ code: 0, stdout: expect.stringContaining('thea-look/') });
  expect((await run(['call', 'move_base', 'direction=backward', 'distance_m=0.1', ...world])).code).toBe(0);
  expect(await run(['look'])).toMatchObject({ code: 2, stderr: expect.stringContaining('no sensor') });
});

test('`thea init --python` writes a deployment that achieves its Task and passes the drill', async () => {
  const { run } = folder();
  const env = { PATH: `${dirname(KIT_PYTHON)}:${process.env.PATH}` };
  expect((await run(['init', '.', '--python'], { env })).code).toBe(0);
  expect(await run(['--instruction', 'Pick up the red cup'], { env })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Achieved: 1 motion, goal verified.'),
  });
  const drilled = await run(['drill', 'pick_object', 'target=red_cup', '--yes'], { env });
  expect(drilled).toMatchObject({ code: 0, stdout: expect.stringContaining('Passed 2 drills.') });
  expect(drilled.stdout).not.toContain('This counts only if');
});
