/** The ROS cases of stopping, judged by the node's own record. */
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { folder, MOCK, replay } from '../../cli/launch.ts';
import { onceMoving, until } from '../../mcp/servers.ts';
import { call, runTask } from '../../support/rig.ts';
import { haltsOf } from '../example.ts';
import { DRIVE, drive, onRealRos, realRos } from './real-ros.ts';

test('case S6: the bridge is away for 7 s in mid-goal', async () => {
  const { harness, robot, bridge, startBridge } = await onRealRos([drive(900)]);
  const task = runTask(harness, { on: onceMoving(() => bridge.kill('SIGKILL')) });
  await once(bridge, 'exit');
  await Promise.all([task, sleep(7000)]);
  const { heartbeats, speed } = robot;
  startBridge();
  await until(() => harness.robot.warning!.includes('A later halt was answered'));
  expect(speed).toBeGreaterThan(0);
  expect(robot).toMatchObject({ speed: 0, goals: 0, heartbeats });
});

test.each([
  ['creeps', 'faulted'],
  ['no_velocity', 'held'],
  ['nan_velocity', 'held'],
])('case S17: a joint that %s leaves the robot %s', async (quirk, status) => {
  const { harness } = await onRealRos([], quirk);
  expect(await harness.robot.stop()).toBe(status);
});

test('case S18: the brake is TwistStamped', async () => {
  const { harness, robot, cancelled } = await onRealRos([drive(900)], 'stamped');
  expect([harness.warnings, haltsOf(await cancelled()), robot.speed]).toEqual([[], ['requested', 'confirmed'], 0]);
});

test('case S18: a brake that nobody listens to is named', async () => {
  const { harness } = await onRealRos([], '', { cmd_vel: '/cmd_vell' });
  expect(harness.warnings).toEqual([expect.stringContaining('brake is not proven')]);
});

test.each([false, true])('case S19: a leg of -inf, with no_return_is_free: %s', async (no_return_is_free) => {
  const { harness } = await onRealRos([], 'leg', { lasers: [{ topic: '/scan', no_return_is_free }] });
  const { forward_m, backward_m } = (await runTask(harness)).of('observation')[0].base_clearance;
  expect(forward_m ?? 0).toBe(0);
  if (no_return_is_free) expect(backward_m).toBeGreaterThan(29);
});

test('case S20: a goal behind a slow action does not drive after a stop and a recovery', async () => {
  const { harness, robot } = await onRealRos([call('survey'), drive(900)]);
  const stop = ({ type, name }: any) =>
    type === 'segment_started' && name === 'navigate_to' && setTimeout(() => harness.robot.stop(), 500);
  await runTask(harness, { on: stop });
  harness.robot.recover();
  const { x } = robot;
  await until(() => robot.slow_ended);
  await sleep(2000);
  expect(robot).toMatchObject({ x, speed: 0 });
});

test.each([
  [{}, 'faulted'],
  [{ cancel: ['/follow'] }, 'held'],
  [{ publish: [{ topic: '/execution_event', type: 'std_msgs/msg/String', message: { data: 'stop' } }] }, 'held'],
])("case S21: a controller's own goal, with halt: %j", async (halt, status) => {
  const { harness, robot, url } = await onRealRos([], '', { halt });
  const planner = new WebSocket(url);
  onTestFinished(() => planner.terminate());
  await once(planner, 'open');
  planner.send(
    JSON.stringify({ op: 'send_action_goal', id: 'plan', action: '/follow', action_type: DRIVE.type, args: {} }),
  );
  await until(() => robot.arm_runs);
  expect([await harness.robot.stop(), robot.arm_runs]).toEqual([status, status === 'faulted']);
});

async function deployed() {
  const { robot, ros } = await realRos('stamped');
  const config = `${MOCK}safety: { stale_reading_sec: 3 }\nrobot: ${JSON.stringify({ ros })}`;
  return { robot, ...folder({ 'config.yaml': config, 'replay.jsonl': replay(drive(900)) }) };
}

test.each(['SIGKILL', 'SIGSTOP'] as const)('the keeper halts the base after %s', async (signal) => {
  const { robot, start } = await deployed();
  const { child } = start(['--mode', 'robot', '--instruction', 'Drive.']);
  await until(() => robot.speed);
  child.kill(signal);
  await until(() => !robot.speed && !robot.goals);
  expect(robot.x).toBeLessThan(2);
});

test('the drill passes', async () => {
  const { run } = await deployed();
  expect(await run(['drill', 'navigate_to', 'cm=900', '--yes'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('by the keeper'),
  });
});
