import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { expect, onTestFinished, test } from 'vitest';
import { open } from '../kit/arm.ts';
import { until } from '../mcp/servers.ts';
import { call } from '../support/rig.ts';
import { PYTHON, python, table } from './table.ts';

const SLOW_TURN = ['move_joints', 'shoulder_pan=100', 'speed_deg_per_sec=5'];
const REST = { shoulder_pan: 0, shoulder_lift: -99, elbow_flex: 95, wrist_flex: 70, wrist_roll: 0 };
const FAILED = { status: 'failure', evidence: [], failure_reason: 'Nothing happened.' };
const spread = (states: any[], joint: string) => {
  const angles = states.map(({ degrees }) => degrees[joint]);
  return Math.max(...angles) - Math.min(...angles);
};

/** The mean column of the block's purple pixels. */
async function blockColumn({ visuals }: any) {
  const { data, info } = await sharp(Buffer.from(visuals[0].data, 'base64'))
    .raw()
    .toBuffer({ resolveWithObject: true });
  const columns = Array.from({ length: info.width * info.height }, (_, at) => at)
    .filter((at) => Math.min(data[at * 3], data[at * 3 + 2]) > data[at * 3 + 1] + 30)
    .map((at) => at % info.width);
  return columns.reduce((sum, column) => sum + column, 0) / columns.length;
}

test('a judged Task moves the block, and the camera shows it', async () => {
  const arm = await table();
  const to = (x_m: number, y_m: number, z_m: number) => call('move_gripper_to', { x_m, y_m, z_m, pitch_deg: -90 });
  const grip = (percent_open: number) => call('set_gripper', { percent_open });
  const evaluator = {
    async evaluate({ before, observation }: any) {
      const moved = (await blockColumn(observation)) - (await blockColumn(before));
      const evidence = [`The block is ${moved} pixels further right.`];
      return moved > 10
        ? { status: 'success', evidence }
        : { status: 'failure', evidence, failure_reason: evidence[0] };
    },
  };
  const { harness, results } = await open(
    arm.configure({ cameras: arm.cameras }),
    [
      to(0.6, 0, 0.02),
      grip(60),
      to(0.195, 0, 0.07),
      to(0.195, 0, 0.022),
      grip(0),
      to(0.195, 0, 0.07),
      to(0.16, 0.11, 0.07),
      to(0.16, 0.11, 0.026),
      grip(60),
      to(0.16, 0.11, 0.07),
    ],
    { evaluator },
  );
  const outcome = await harness.run('Move the block to the left.', { goal: 'The block is to the left of the arm.' });
  const [far, ...moves] = results();
  expect(far.reason).toContain('cannot reach');
  expect(moves.filter((result) => result.evaluator_verdict.status !== 'success')).toEqual([]);
  expect(moves[3].evaluator_verdict.evidence[0]).toContain('holds something');
  expect(Math.max(...arm.noted('state').map(({ block }) => block[2]))).toBeGreaterThan(0.05);
  expect(arm.now().block[1]).toBeGreaterThan(0.1);
  expect(outcome.outcome).toBe('achieved');
  await harness.close();
  expect((await arm.watch(500)).at(-1).powered).toBe(6);
});

test('it passes the drill, and looking at it or checking it writes to no motor', async () => {
  const arm = await table();
  arm.configure({ cameras: arm.cameras }, { llm: { provider: 'ollama', model: 'none' } });
  expect(await arm.run(['look'])).toMatchObject({ code: 0, stdout: expect.stringContaining('front.jpeg (128×96)') });
  expect((await arm.run(['--mode', 'robot', '--check'])).code).toBe(0);
  expect([...arm.noted('goal'), ...arm.noted('torque')]).toEqual([]);
  const { code, stdout } = await arm.run(['drill', ...SLOW_TURN, '--yes', '--mode', 'robot']);
  console.log(stdout);
  expect(code).toBe(0);
  expect(spread(arm.noted('state'), 'elbow_flex')).toBeLessThan(0.3);
});

test.each(['SIGKILL', 'SIGSTOP'] as const)('after %s in mid-motion the arm stands, and holds', async (signal) => {
  const arm = await table();
  const { child } = arm.start(['call', ...SLOW_TURN, '--mode', 'robot']);
  await until(() => arm.now().degrees.shoulder_pan > 5);
  const from = Date.now();
  child.kill(signal);
  await arm.watch(2000);
  const goals = arm.noted('goal', from).filter(({ joint }) => joint === 'shoulder_pan');
  console.log(`${signal}: the last goal came ${(goals.at(-1).at - from).toFixed(0)} ms later`);
  expect(spread(await arm.watch(1000), 'shoulder_pan')).toBeLessThan(0.1);
  expect(arm.now().degrees.shoulder_pan).toBeLessThan(20);
  child.kill('SIGKILL');
  await arm.watch(1000);
  const next = await arm.run(['call', 'move_joints', 'shoulder_pan=0', '--mode', 'robot']);
  expect(next).toMatchObject({ code: 0, stdout: expect.stringContaining('Thea stopped while move_joints') });
});

test('halts resend one goal, in this process and the next, and leave the grip alone', async () => {
  const arm = await table();
  const { ended } = arm.start(['call', 'move_joints', 'shoulder_lift=0', 'speed_deg_per_sec=5', '--mode', 'robot']);
  await until(() => arm.now().degrees.shoulder_lift > -20);
  expect((await arm.run(['stop'])).code).toBe(0);
  await ended;
  const from = arm.now().at;
  const held = arm.noted('goal').findLast(({ joint }) => joint === 'shoulder_lift').value;
  for (const _ of [1, 2]) expect((await arm.run(['stop'])).stdout).toContain('Its sensors confirm it');
  const resent = arm.noted('goal', from).filter(({ joint }) => joint === 'shoulder_lift');
  expect(new Set(resent.map(({ value }) => value))).toEqual(new Set([held]));
  expect(spread(arm.noted('state', from), 'shoulder_lift')).toBeLessThan(0.2);
  expect(arm.noted('goal').filter(({ joint }) => joint === 'gripper')).toEqual([]);
});

test('a limp arm wakes where it lies, keeps to its limits, and lets go only at rest or when asked', async () => {
  const arm = await table('resting');
  const limits = { speed_deg_per_sec: 60, joints: { shoulder_pan: { max: 30 } } };
  arm.configure({ limits, poses: { rest: REST, up: { shoulder_lift: -30, elbow_flex: 20 } } });
  expect((await arm.run(['stop'])).code).toBe(0);
  expect((await arm.run(['recover', '--yes'])).code).toBe(0);
  expect((await arm.run(['call', 'move_joints', 'shoulder_pan=31'])).code).toBe(2);
  expect(arm.noted('goal')).toEqual([]);

  expect((await arm.run(['call', 'move_to_pose', 'name=up'])).code).toBe(0);
  expect(arm.now().powered).toBe(6);
  const goals = arm.noted('goal').filter(({ joint }) => joint === 'shoulder_lift');
  const steps = goals.slice(1).map(({ value }, index) => (Math.abs(value - goals[index].value) * 360) / 4095);
  expect(Math.max(...steps)).toBeLessThan(60 / 30 + 0.1);
  expect(spread(arm.noted('state'), 'shoulder_pan')).toBeLessThan(1);

  expect((await arm.run(['call', 'move_to_pose', 'name=rest'])).code).toBe(0);
  expect((await arm.watch(100)).at(-1).powered).toBe(0);
  expect((await arm.run(['call', 'set_gripper', 'percent_open=50'])).code).toBe(0);
  arm.configure();
  expect((await arm.run(['call', 'move_joints', 'shoulder_pan=10'])).code).toBe(0);
  expect(arm.now().powered).toBe(6);
  expect((await arm.run(['call', 'release_torque'])).code).toBe(0);
  expect(arm.now().powered).toBe(0);
});

test('an ACT checkpoint runs in segments, and no bad action reaches a motor', async () => {
  const arm = await table();
  python('checkpoint', arm.dir);
  const policy = (name: string, more = {}) => ({
    path: join(arm.dir, name),
    description: 'Turn to the right.',
    post_condition: 'The arm points to the right.',
    segment_sec: 0.6,
    ...more,
  });
  const evaluator = {
    evaluate: () => ({ status: arm.now().degrees.shoulder_pan > 55 ? 'success' : 'process', evidence: ['Seen.'] }),
  };
  const policies = { nan: policy('nan'), wild: policy('wild'), turn: policy('turn') };
  let goalsOfBadActions: any[] = [];
  const { harness, results } = await open(
    arm.configure({ cameras: arm.cameras, policies }),
    [call('nan'), call('wild'), () => ((goalsOfBadActions = arm.noted('goal')), call('turn'))],
    { evaluator: { evaluate: (request) => (request.tool.name === 'turn' ? evaluator.evaluate() : FAILED) } },
  );
  await harness.run('Turn.');
  await harness.close();
  const [nan, wild, turn] = results();
  expect(nan.reason).toContain('shoulder_pan at nan');
  expect(wild.reason).toMatch(/shoulder_pan at (399|400)/);
  const pans = goalsOfBadActions.filter(({ joint }) => joint === 'shoulder_pan');
  expect(pans.filter(({ value }) => Math.abs(value - 2048) > 2)).toEqual([]);
  expect(turn).toMatchObject({ success: true, segments: 3 });

  const before = arm.noted('goal').length;
  for (const [more, words] of [
    [{ cameras: { side: arm.cameras.front }, policies: { turn: policy('turn') } }, 'needs the camera "front"'],
    [{ cameras: arm.cameras, policies: { turn: policy('turn', { joints: ['hip'] }) } }, 'is for the joints hip'],
  ] as const)
    await expect(open(arm.configure(more))).rejects.toThrow(words);
  expect(arm.noted('goal')).toHaveLength(before);
});

test("each judged motion is an episode that LeRobot's reader opens, with its verdict and its judge", async () => {
  const arm = await table();
  const root = join(arm.dir, 'dataset');
  const own = { cameras: arm.cameras, dataset: { repo_id: 'me/arm', root } };
  const evaluation = { post_conditions: { set_gripper: 'The gripper holds the block.' } };
  const { harness, of } = await open(
    arm.configure(own, { evaluation }),
    [call('move_joints', { shoulder_pan: 30 }), call('set_gripper', { percent_open: 0 })],
    { evaluator: { name: 'a stand-in', evaluate: () => FAILED } },
  );
  await harness.run('Fetch the block.');
  await harness.close();
  expect(of('say')).toEqual([]);
  expect((await arm.run(['call', 'move_joints', 'shoulder_pan=-10'])).code).toBe(0);

  const episodes = JSON.parse(python('read_dataset', root));
  expect(episodes).toMatchObject([
    {
      task: 'Fetch the block.',
      success: true,
      pan: [expect.closeTo(30, -0.3), expect.closeTo(30, 0)],
      picture: [3, 96, 128],
    },
    { task: 'Fetch the block.', success: false },
    { task: 'move_joints shoulder_pan=-10', success: true },
  ]);
  expect(episodes[0].frames).toBeGreaterThan(20);
  expect(episodes[0].contrast).toBeGreaterThan(0.02);
  const verdicts = readFileSync(join(root, 'meta/thea_verdicts.jsonl'), 'utf8').trim().split('\n');
  expect(verdicts.map((line) => JSON.parse(line))).toMatchObject([
    { version: 1, episode_index: 0, tool: 'move_joints', status: 'success', judged_by: 'robot' },
    { episode_index: 1, status: 'failure', failure_reason: 'Nothing happened.', judged_by: 'a stand-in' },
    { episode_index: 2 },
  ]);
});

test('a missing calibration, a missing port, a busy port and the wrong Python each get a clear message', async () => {
  const arm = await table();
  const refusal = async (more: object) => {
    arm.configure(more);
    const { code, stderr } = await arm.run(['look']);
    expect(code).toBe(2);
    expect(stderr.trim().split('\n')).toHaveLength(1);
    return stderr;
  };
  expect(await refusal({ id: 'other' })).toMatch(/no calibration file .*other.json.*has: .*mine.*lerobot-calibrate/);
  expect(await refusal({ port: join(arm.dir, 'none') })).toContain('There is no port');
  expect(await refusal({ python: join(process.cwd(), '.venv/bin/python') })).toContain('robot.lerobot.python');
  const script = 'import serial, sys; port = serial.Serial(sys.argv[1]); print(flush=True); input()';
  const other = spawn(PYTHON, ['-c', script, join(arm.dir, 'port')]);
  onTestFinished(() => void other.kill());
  await new Promise((resolve) => other.stdout.once('data', resolve));
  expect(await refusal({})).toContain(`is busy: process ${other.pid}`);
});

test('a pulled cable latches the robot', async () => {
  const arm = await table();
  const { ended } = arm.start(['call', ...SLOW_TURN, '--mode', 'robot']);
  await until(() => arm.now().degrees.shoulder_pan > 3);
  arm.suffer({ pull: true });
  const { code, stdout } = await ended;
  expect(code).toBe(1);
  expect(stdout).toMatch(/NOT CONFIRMED.*latched.*cable/s);
  expect((await arm.run(['recover'])).stdout).toContain('latched');
});
