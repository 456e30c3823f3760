/** Against the stand-in. test/ros/real.sh has the same cases for a real bridge. */
import { describe, expect, test } from 'vitest';
import { expectStill, ONE_TASK, QUICK, says, siteOf, until } from './sites.ts';

const ros = (own: object, more: object = {}) => ({ robot: { keeper: false, ros: own }, ...more });

test('case S6: while rosbridge is away in mid-goal, and after, there is no heartbeat; the halt follows the reconnect', async () => {
  const site = await siteOf('ros', { config: ros({}, QUICK) });
  const { robot } = site;
  const thea = await site.moving([]);
  site.bridge.away(3500);
  await thea.says('is latched');
  const { heartbeats } = robot;
  expect(robot.speed).toBeGreaterThan(0);
  await thea.says('A later halt was answered');
  expect(robot).toMatchObject({ speed: 0, goal: undefined, heartbeats });
});

describe('case S17: joints', () => {
  test('with velocity 0 and changing positions refute a halt', async () => {
    const site = await siteOf('ros', { config: ros({}, QUICK), quirks: { creep: 0.1 } });
    await site.moving();
    expect(await site.run(['stop'])).toMatchObject(says(1, /elbow of robot.ros still moves/));
  });

  test.each([[[]], [[null]]])('with velocities %j and steady positions confirm one', async (velocity) => {
    const site = await siteOf('ros', {
      config: ros({}),
      quirks: { joints: { name: ['elbow'], position: [1], velocity } },
    });
    const thea = await site.moving();
    expect((await site.run(['stop'])).code).toBe(0);
    expectStill(site.robot, thea);
  });
});

describe('case S18: the brake', () => {
  const stamped = { robot: { ros: { cmd_vel: '/cmd_vel_stamped' } } };

  test.each(['SIGTERM', 'SIGKILL'] as const)('is TwistStamped if the topic is, on %s', async (signal) => {
    const site = await siteOf('ros', { config: stamped });
    (await site.moving(ONE_TASK)).child.kill(signal);
    await until(() => site.robot.speed === 0 && !site.robot.goal);
  });

  test('is learnt by `thea stop` too, which needs no camera', async () => {
    const site = await siteOf('ros', {
      config: stamped,
      quirks: { speed: 0.05, silent: new Set(['/camera/image_raw/compressed']) },
    });
    expect(await site.run(['stop'])).toMatchObject(says(0, /confirmed by this command/));
    expect(site.robot.speed).toBe(0);
  });

  test('on a topic that the robot does not have fails --check', async () => {
    const site = await siteOf('ros', { config: ros({ cmd_vel: '/cmd_vell' }) });
    expect(await site.run(['--check'])).toMatchObject(says(2, /brake is not proven.*cmd_vell/));
  });

  test('is not tried on a base that someone is driving', async () => {
    const site = await siteOf('ros', { config: ros({}), quirks: { speed: 0.05 } });
    await site.run(['--check']);
    expect(site.robot.haltedAt).toEqual([]);
  });
});

test('case S19: beams that JSON has made null are not free, even with no_return_is_free', async () => {
  const spoil = (scan: any) => ({ ...scan, ranges: scan.ranges.fill(null, 100, 170) });
  const config = ros({ lasers: [{ topic: '/scan', no_return_is_free: true }] });
  const site = await siteOf('ros', {
    config,
    quirks: { spoil },
    calls: [['move_base', { direction: 'forward', distance_m: 1 }]],
  });
  expect((await site.run(ONE_TASK)).events('tool_result')).toMatchObject([{ result: { kind: 'base_safety_blocked' } }]);
  expect(site.robot.goals).toEqual([]);
});

test('case S20: a goal that waits behind a slow request never runs after a stop and a recovery', async () => {
  const config = ros({ tools: { set_lamp: { timeout_sec: 0.2 } } }, { safety: { halt_timeout_sec: 3 } });
  const calls = [
    ['set_lamp', { lit: true }],
    ['navigate_to', { x: 10, y: 0 }],
  ];
  const site = await siteOf('ros', { config, calls, quirks: { blocking: true, lampHangs: true } });
  const thea = site.start(['--json']);
  thea.type('go');
  await until(() => thea.events('segment_started')[1]);
  await site.run(['stop']);
  expect((await site.run(['recover', '--yes'])).code).toBe(0);
  site.robot.lampHangs = false;
  await until(() => [...site.bridge.clients.values()].every(({ queue }) => !queue.length));
  expect(site.robot.goals).toEqual([]);
});

test.each([
  [{}, 1],
  [{ cancel: ['/follow_path'] }, 0],
  [{ publish: [{ topic: '/execution_event', type: 'std_msgs/msg/String', message: { data: 'stop' } }] }, 0],
])('case S21: an action that accepts a cancel and leaves its controller running, with halt: %j', async (halt, code) => {
  const site = await siteOf('ros', { config: ros({ halt }, QUICK), quirks: { handsOverTo: '/follow_path' } });
  await site.moving();
  expect((await site.run(['stop'])).code).toBe(code);
  expect(Boolean(site.robot.goal)).toBe(code === 1);
});
