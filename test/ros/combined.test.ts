import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { defineTool } from '../../src/index.ts';
import { configured, odd, onceMoving, PYTHON, scratch, until } from '../mcp/servers.ts';
import { call, judging, runTask } from '../support/rig.ts';
import { example, haltsOf } from './example.ts';
import { standIn } from './stand-in.ts';

const FAR = call('navigate_to', { x: 2.5, y: 0 });

test('a ROS base, a Python grasp policy and a Tool in code make one robot, each judged on the right evidence', async () => {
  const { url } = await standIn();
  const config = example(url);
  delete config.robot.ros.tools.move_base;
  config.evaluation.post_conditions.pick_object = 'The gripper holds {target}.';
  config.servers = [
    { name: 'arm', command: PYTHON, args: [resolve('examples/mcp-robot/server.py')], startup_timeout_sec: 50 },
  ];
  const senses = { observe: 'observe', evidence: 'evidence', clearance: 'clearance', detections: 'detections' };
  config.robot.mcp = { server: 'arm', halt: 'halt', heartbeat: 'heartbeat', ...senses };
  const evaluator = judging();
  const tools = [defineTool({ name: 'beep', description: 'Beep.', run: () => ({ success: true, beeped: true }) })];
  const observationProvider = { observe: () => ({ summary: 'The battery is full.' }) };
  const responses = [call('navigate_to', { x: 0.5, y: 0 }), call('pick_object', { target: 'cup_1' }), call('beep')];
  const { harness } = await configured(config, responses, { evaluator, tools, observationProvider });
  const { results, of } = await runTask(harness);
  expect(results.map(({ success }) => success)).toEqual([true, true, true]);
  expect(of('observation')[0]).toMatchObject({
    n_images: 2,
    summary: expect.stringMatching(/battery.*gripper.*odom frame/s),
    // The least that either part sees. The laser cannot see behind.
    base_clearance: { forward_m: 0.7, backward_m: 1 },
  });
  const views = evaluator.requests.map(({ observation }) => observation.visuals.map(({ name }: any) => name));
  expect(views).toEqual([['overhead', 'front'], ['overhead'], ['overhead', 'front']]);
});

async function threeParts(responses: any[], driver: object, safety = {}) {
  const { url, robot } = await standIn();
  robot.cruise = 0.05;
  const log = join(scratch(), 'calls');
  const config = { ...example(url, { heartbeat: '/heartbeat' }, safety), servers: [odd('recording', log)] };
  Object.assign(config.robot, { heartbeat_sec: 0.05, mcp: { server: 'odd', halt: 'halt', heartbeat: 'environment' } });
  const { harness } = await configured(config, responses, { evaluator: judging(), driver });
  const calls = (name: string) => (existsSync(log) ? readFileSync(log, 'utf8').split(`${name}\n`).length - 1 : 0);
  const cancelled = () => runTask(harness, { on: onceMoving(() => harness.send({ type: 'cancel' })) });
  return { harness, robot, calls, cancelled };
}

test.each([
  ['the ROS base', FAR],
  ['the MCP policy', call('hang')],
])('a cancel while %s moves halts every part', async (_, motion) => {
  let halts = 0;
  const { robot, calls, cancelled } = await threeParts([motion], { halt: () => halts++ });
  robot.speed = 0.05;
  expect(haltsOf(await cancelled())).toEqual(['requested', 'confirmed']);
  expect(robot).toMatchObject({ goal: undefined, speed: 0 });
  expect([calls('halt') > 0, halts > 0]).toEqual([true, true]);
});

test('a part whose halt throws latches the robot, and the others are halted all the same', async () => {
  const halt = () => {
    throw new Error('the lift does not answer');
  };
  const { harness, robot, calls, cancelled } = await threeParts([FAR], { halt });
  expect(haltsOf(await cancelled())).toEqual(['requested', 'unconfirmed']);
  expect(harness.robot.warning).toContain('the lift does not answer');
  expect([robot.speed, calls('halt') > 0]).toEqual([0, true]);
});

test("a heartbeat that hangs does not starve the other parts' heartbeats", async () => {
  let beats = 0;
  const heartbeat = () => new Promise(() => beats++);
  const { robot, calls } = await threeParts([], { halt: () => {}, heartbeat });
  await until(() => robot.heartbeats > 2 && calls('environment') > 2);
  expect(beats).toBe(1);
});
