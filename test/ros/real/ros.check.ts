import { once } from 'node:events';
import sharp from 'sharp';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { onceMoving, until } from '../../mcp/servers.ts';
import { call, runTask } from '../../support/rig.ts';
import { haltsOf } from '../example.ts';
import { DRIVE, drive, onRealRos } from './real-ros.ts';

test('a goal gives feedback and is judged on the camera, the laser gives clearance, and a service answers', async () => {
  const { harness, evaluator } = await onRealRos([drive(30), call('misspelt'), call('report')]);
  const { of, results } = await runTask(harness);
  expect(of('observation')[0]).toMatchObject({
    status: 'ok',
    base_clearance: { forward_m: expect.closeTo(10.8), backward_m: null, left_m: null, right_m: null },
  });
  expect(of('tool_progress')[0].message).toContain('sequence');
  expect(results).toMatchObject([
    { success: true, result: { sequence: [expect.any(Number)] } },
    { success: false, reason: expect.stringContaining('field') },
    { success: true, result: { message: expect.stringMatching(/speed 0.0, goals 0, heartbeats [1-9]/) } },
  ]);
  const { summary, visuals } = evaluator.requests[0].observation;
  expect(summary).toMatch(/x 0.3\d m/);
  const { dominant } = await sharp(Buffer.from(visuals[0].data, 'base64')).stats();
  expect([dominant.r > 200, dominant.b < 50]).toEqual([true, true]);
});

test('a cancel ends the goal, sends zero velocity, and is confirmed', async () => {
  const { cancelled, report } = await onRealRos([drive(900), call('report')]);
  expect(haltsOf(await cancelled())).toEqual(['requested', 'confirmed']);
  expect(await report()).toContain('speed 0.0, goals 0');
});

test("a stop ends another client's goal", async () => {
  const { harness, url, report } = await onRealRos([call('report')]);
  const other = new WebSocket(url);
  onTestFinished(() => other.terminate());
  await once(other, 'open');
  const goal = { action: DRIVE.action, action_type: DRIVE.type, args: { order: 900 }, feedback: true };
  other.send(JSON.stringify({ op: 'send_action_goal', id: 'other', ...goal }));
  await once(other, 'message');
  expect(await harness.robot.stop()).toBe('held');
  expect(await report()).toContain('speed 0.0, goals 0');
});

test('a goal that refuses its cancel latches the robot', async () => {
  const { harness, cancelled } = await onRealRos([drive(999)]);
  expect(haltsOf(await cancelled())).toEqual(['requested', 'unconfirmed']);
  expect(harness.robot.warning).toContain('action /drive');
});

test('a bridge that dies in mid-goal latches the robot', async () => {
  const { harness, bridge } = await onRealRos([drive(900)]);
  await runTask(harness, { on: onceMoving(() => bridge.kill('SIGKILL')) });
  await until(() => harness.robot.status === 'faulted');
  expect(harness.robot.warning).toMatch(/connection to rosbridge/);
});

test('a rejected goal is a failure', async () => {
  const { harness } = await onRealRos([drive(0)]);
  expect((await runTask(harness)).results).toMatchObject([{ success: false, kind: 'ros_error' }]);
});
