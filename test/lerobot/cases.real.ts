/** Ordinary trouble on a cheap bus, and what an owner's files and machine hold. */
import { execFileSync, spawn } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { open } from '../kit/arm.ts';
import { until } from '../mcp/servers.ts';
import { call } from '../support/rig.ts';
import { PYTHON, python, table } from './table.ts';

const [VOLTAGE, HEAT, OVERLOAD] = [1, 4, 32];
const SLOW_TURN = ['call', 'move_joints', 'shoulder_pan=100', 'speed_deg_per_sec=5'];
const REST = { shoulder_pan: 0, shoulder_lift: -99, elbow_flex: 95, wrist_flex: 70, wrist_roll: 0 };
const words = ({ stdout }: { stdout: string }) => stdout.replaceAll(/\s+/g, ' ');
const to = (x_m: number, y_m: number, z_m: number) => call('move_gripper_to', { x_m, y_m, z_m, pitch_deg: -90 });

/** Each goal of a joint against the one before it, or against where the joint was. */
function longestStepDeg(goals: any[]) {
  const last: Record<string, number> = {};
  const steps = goals
    .filter(({ joint }) => joint !== 'gripper')
    .map(({ joint, value, present }) => {
      const step = Math.min(Math.abs(value - (last[joint] ?? present)), Math.abs(value - present));
      last[joint] = value;
      return (step * 360) / 4095;
    });
  return Math.max(...steps);
}

test("a limp shoulder past the encoder's seam is named, and nothing is written, by a motion or by a halt", async () => {
  const arm = await table('seam');
  expect(words(await arm.run(['look']))).toMatch(/shoulder_lift -10\d.*shoulder_lift reads 40[78]\d, outside/);
  const gripped = await arm.run(['call', 'set_gripper', 'percent_open=50']);
  expect(gripped.code).toBe(3);
  expect(words(gripped)).toMatch(/shoulder_lift reads 40[78]\d, outside its calibrated range of 5 to 2350/);
  expect((await arm.run(['stop'])).code).toBe(0);
  expect([...arm.noted('goal'), ...arm.noted('torque')]).toEqual([]);
});

test('an alarm is named and fails the motion, and release_torque still turns every motor off', async () => {
  const arm = await table();
  arm.mayFall = true;
  const { ended } = arm.start(SLOW_TURN);
  await until(() => arm.now().degrees.shoulder_pan > 2);
  arm.suffer({ flag: ['elbow_flex', HEAT] });
  const turned = await ended;
  expect(turned.code).toBe(3);
  expect(words(turned)).toContain('The motor elbow_flex reports overheating');
  expect(arm.now().degrees.shoulder_pan).toBeLessThan(4);

  arm.suffer({ flag: ['shoulder_lift', VOLTAGE] });
  const from = arm.now().at;
  expect(words(await arm.run(SLOW_TURN))).toMatch(/Nothing moved.*shoulder_lift reports a voltage.*elbow_flex/);
  expect(words(await arm.run(['look']))).toContain('shoulder_lift reports a voltage');
  expect(arm.noted('state', from).at(-1).degrees.shoulder_pan).toBeLessThan(4);
  await arm.run(['call', 'release_torque']);
  expect(arm.now().powered).toBe(0);
});

test('an overload is shown, and the next motion ends it', async () => {
  const arm = await table();
  arm.suffer({ flag: ['gripper', OVERLOAD] });
  expect(words(await arm.run(['look']))).toContain('gripper reports an overload');
  expect((await arm.run(['call', 'set_gripper', 'percent_open=40'])).code).toBe(0);
  expect(arm.now().flags).toEqual([0, 0, 0, 0, 0, 0]);
});

test('a motor that restarts in mid-motion fails it, and is not thrown back', async () => {
  const arm = await table();
  arm.mayFall = true;
  const { ended } = arm.start(SLOW_TURN);
  await until(() => arm.now().degrees.shoulder_pan > 2);
  arm.suffer({ restart: 'elbow_flex' });
  expect(words(await ended)).toContain('The motor elbow_flex has lost its torque');
  expect(longestStepDeg(arm.noted('goal'))).toBeLessThan(45 / 30 + 0.5);
});

test('on a bus that damages packets it wakes, grips with a bounded squeeze, and rests again', async () => {
  const arm = await table('resting');
  arm.suffer({ damage: 0.01 });
  const poses = { rest: REST, up: { shoulder_lift: -30, elbow_flex: 20 } };
  const { harness, results } = await open(arm.configure({ poses }, { safety: { workspace: { floor_m: -0.017 } } }), [
    call('move_to_pose', { name: 'up' }),
    call('set_gripper', { percent_open: 50 }),
    to(0.197, 0, 0.05),
    to(0.197, 0, 0.002),
    call('set_gripper', { percent_open: 0 }),
    to(0.197, 0, 0.05),
  ]);
  await harness.run('Lift the block.');
  expect(results().map(({ evaluator_verdict, reason }) => evaluator_verdict?.status ?? reason)).toEqual(
    Array(6).fill('success'),
  );
  expect(results()[4].evaluator_verdict.evidence[0]).toMatch(/holds something (2[7-9]|3[0-5]) mm wide/);
  // LeRobot has set the gripper to trip after 2 s at a quarter of its torque.
  const held = await arm.watch(4000);
  expect(held.filter(({ flags, block }) => flags[5] || block[2] < 0.03)).toEqual([]);
  expect(arm.now().damaged).toBeGreaterThan(50);
  expect(longestStepDeg(arm.noted('goal'))).toBeLessThan(3 * (45 / 30));
});

test('a rest pose that lies on the table, with a joint at its end, loads and is reached', async () => {
  const arm = await table('resting');
  arm.configure({ poses: { rest: { ...REST, shoulder_lift: -100.4 } } });
  expect((await arm.run(['call', 'move_joints', 'shoulder_pan=20'])).code).toBe(0);
  expect(arm.now()).toMatchObject({ powered: 6, degrees: { shoulder_pan: expect.closeTo(20, -0.3) } });
  expect((await arm.run(['call', 'move_to_pose', 'name=rest'])).code).toBe(0);
  expect((await arm.watch(100)).at(-1).powered).toBe(0);
  arm.configure({ poses: { rest: { ...REST, shoulder_lift: -120 } } });
  expect((await arm.run(['look'])).stderr).toContain('poses.rest: shoulder_lift at -120.0 is outside its range');
});

test("`extend` adds a motion that the workspace binds, and gets the camera's and the proxy's variables", async () => {
  const arm = await table();
  arm.write(
    'my_tools.py',
    `import os
def extend(robot, arm):
    @robot.motion
    def dive():
        while not arm.send({"shoulder_lift": 1.0}):
            yield

    @robot.read
    def variables():
        return {name: os.environ.get(name, "unset") for name in ("OPENCV_LOG_LEVEL", "https_proxy", "OTHER")}
`,
  );
  arm.configure({ extend: 'my_tools.py', urdf: arm.urdf }, { safety: { workspace: { floor_m: 0.05 } } });
  expect(words(await arm.run(['call', 'dive']))).toMatch(/not sent: \w+ would be within 8 mm of the floor/);
  const env = { OPENCV_LOG_LEVEL: 'ERROR', https_proxy: 'http://127.0.0.1:9', OTHER: 'x' };
  expect((await arm.run(['call', 'variables', '--json'], { env })).stdout).toContain(
    '"OPENCV_LOG_LEVEL":"ERROR","https_proxy":"http://127.0.0.1:9","OTHER":"unset"',
  );
  arm.write('my_tools.py', 'def extend(robot, arm):\n    arm.wave()\n');
  expect((await arm.run(['look'])).stderr).toMatch(/extend: .*my_tools.py, line 2: AttributeError/);
  expect((await arm.run(['stop'])).code).toBe(0);
});

test('where there is no /proc, as on a Mac, a program that has the port by its other name is found', async () => {
  const arm = await table();
  for (const name of ['tty.usbmodem1', 'cu.usbmodem1']) arm.write(name, '');
  const other = spawn(PYTHON, [
    '-c',
    'import sys; port = open(sys.argv[1]); print(flush=True); input()',
    join(arm.dir, 'cu.usbmodem1'),
  ]);
  onTestFinished(() => void other.kill());
  await new Promise((resolve) => other.stdout.once('data', resolve));
  const script = 'import sys; from thea_robot.lerobot.port import holders_of; print(holders_of(sys.argv[1], "darwin"))';
  const found = execFileSync(PYTHON, ['-c', script, join(arm.dir, 'tty.usbmodem1')], { encoding: 'utf8' });
  expect(found).toContain(`process ${other.pid} (python`);
});

test('it passes the drill of the workspace', async () => {
  const arm = await table();
  const drilled = await arm.run(['drill', '--only', 'workspace', '--yes']);
  console.log(drilled.stdout);
  expect(drilled.code).toBe(0);
});

test("the SO-101's own shape is placed as its makers' URDF is, and encloses their meshes", () => {
  const { tip_off_m, outside_m } = JSON.parse(python('shape'));
  expect(tip_off_m).toBeLessThan(0.00005);
  expect(outside_m).toBeLessThan(0.0005);
});

/** `npm run test:lerobot` with COMMANDS=1000 gives the figure of the docs. */
test('seeded commands touch nothing, and reach what is free', { timeout: 1_800_000 }, () => {
  const { COMMANDS = '100', SEED = '1' } = process.env;
  const found = JSON.parse(python('so101_trial', COMMANDS, SEED));
  if (process.env.COMMANDS) console.log(found);
  expect(found).toMatchObject({ deepest_contacts: [], false_successes: 0, refused_after_moving: 0 });
  expect(found.clear_reached / found.clear).toBeGreaterThanOrEqual(0.95);
  expect(found.top_speed_m_per_sec).toBeLessThanOrEqual(0.25);
  expect(Math.min(found.carrying, found.stopped_policies)).toBeGreaterThan(0);
});
