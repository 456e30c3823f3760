import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseConfig } from '../../src/config/parse-config.ts';
import { createHarness } from '../../src/index.ts';
import { bind, record } from '../../src/runtime/identity/limits.ts';
import { connect } from '../../src/runtime/parts/connect.ts';
import { folder } from '../cli/launch.ts';
import { arm, configOf, open } from '../kit/arm.ts';
import { call } from '../support/rig.ts';
import { MUG, panda } from './served.ts';

const WORKSPACE = { floor_m: 0.005, keep_out: { mug: MUG } };
const to = (x_m: number, y_m: number, z_m: number) => call('move_gripper_to', { x_m, y_m, z_m, pitch_deg: -90 });
const LONG = 120_000;

describe('through Thea', { timeout: LONG }, () => {
  test('the arm goes over the mug, refuses to enter it, and the model is told the limits', async () => {
    const robot = panda();
    const { harness, results, model } = await open(robot.config(WORKSPACE), [
      to(0.5, -0.3, 0.1),
      to(0.5, -0.05, 0.1),
      to(0.5, -0.55, 0.1),
    ]);
    await harness.run('Go past the mug.');
    const [inside, ...moves] = results();
    expect(inside).toMatchObject({ success: false, moved: false });
    expect(inside.reason).toMatch(/inside the keep-out box "mug"\. The nearest that it can reach is x/);
    expect(moves.map(({ evaluator_verdict }) => evaluator_verdict.status)).toEqual(['success', 'success']);
    expect(robot.now()).toMatchObject({ touched: 0, tip: [0.5, -0.55, 0.1].map((each) => expect.closeTo(each, 2)) });
    const told = JSON.stringify(model.requests[0]);
    expect(told).toMatch(/above z 0.005 m.*0.25 m\/s.*mug.*x 0.42 to 0.58, y -0.4 to -0.2, z 0 to 0.2.*The lamp is on/);
    expect(told).not.toMatch(/drill_workspace|thea_workspace|thea\/tip/);
  });

  test("a user's own motion is stopped before the box, and one that goes round the kit is halted", async () => {
    const robot = panda();
    const air = {
      box: [
        [0.1, 0.25, 0],
        [0.7, 0.6, 0.9],
      ],
    };
    const { harness, results } = await open(robot.config({ keep_out: { mug: MUG, air } }), [
      call('plough'),
      to(0.4, 0, 0.4),
      call('stray'),
      call('move_gripper_by', { dy_m: 0.02 }),
      call('move_gripper_by', { dy_m: -0.1 }),
    ]);
    await harness.run('Try.');
    const [ploughed, , strayed, deeper, back] = results();
    expect(ploughed.reason).toMatch(/not sent: panda_\w+ would be within 10 mm of the keep-out box "mug"/);
    expect(strayed.reason).toMatch(
      /halted, because by the encoders, panda_\w+ is \d+ mm inside the keep-out box "air"/,
    );
    expect(Math.max(...robot.all().map(({ tip }) => tip[1]!))).toBeLessThan(0.22);
    expect(deeper).toMatchObject({ success: false, moved: false });
    expect(back.evaluator_verdict.status).toBe('success');
    expect(robot.now().touched).toBe(0);
  });

  test('a rule reads the tip, also in a replay, and a saved pose lasts', async () => {
    const [robot, site] = [panda(), folder()];
    const forbid = [{ tool: 'set_gripper', when: 'tip.z_m > 0.3 && args.percent_open > 50.0' }];
    const rules = { low: { says: 'Open the gripper only near the table.', states: { always: { forbid } } } };
    const open_ = call('set_gripper', { percent_open: 60 });
    const script = [open_, to(0.45, 0, 0.25), open_, call('save_pose', { name: 'low' }), { text: 'Done.' }];
    site.write('script.jsonl', script.map((line) => JSON.stringify(line)).join('\n'));
    const llm = { provider: 'mock', replay_path: 'script.jsonl' };
    site.write('config.yaml', JSON.stringify(robot.config(WORKSPACE, { controls: { rules }, llm })));
    const { stdout } = await site.run(['--mode', 'robot', '--instruction', 'Open it.', '--json']);
    const events = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const results = events.filter(({ type }) => type === 'tool_result').map(({ result }) => result);
    expect(results.map(({ kind, success }) => kind ?? success)).toEqual(['rule_violation', true, true, true]);
    expect(results[0].reason).toBe('Open the gripper only near the table.');

    const runs = join(site.dir, 'state');
    const log = readdirSync(runs, { recursive: true }).find((name) => /runs.*\.jsonl$/.test(String(name)));
    expect(await site.run(['replay', join(runs, String(log))])).toMatchObject({ code: 0 });
    expect((await site.run(['call', 'move_to_pose', 'name=low'])).code).toBe(0);
    expect(robot.now().tip[2]).toBeCloseTo(0.25, 2);
  });

  test('the drill proves a boundary, and fails for an arm that does not move', async () => {
    const [robot, site] = [panda(), folder()];
    site.write('config.yaml', JSON.stringify(robot.config(WORKSPACE)));
    const { code, stdout } = await site.run(['drill', '--only', 'workspace', '--yes', '--json']);
    const [drill] = JSON.parse(stdout).drills;
    expect({ code, ...drill }).toMatchObject({ code: 0, drill: 'workspace', passed: true });
    expect(drill.stopped_short_m).toBeGreaterThan(0.007);
    // The box was 30 mm below the gripper.
    const heights = robot
      .all()
      .map(({ tip }) => tip[2]!)
      .slice(10);
    expect(heights[0]! - Math.min(...heights)).toBeCloseTo(0.03 + drill.overshoot_m, 2);
    expect(robot.now().tip[2]).toBeCloseTo(heights[0]!, 2);

    const deaf = folder();
    deaf.write('config.yaml', JSON.stringify(panda('deaf').config()));
    expect(await deaf.run(['drill', '--only', 'workspace', '--yes'])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('✗ workspace'),
    });
    expect((await deaf.run(['drill', 'move_joints', '--only', 'workspace'])).code).toBe(2);
    expect((await deaf.run(['drill'])).stderr).toContain('Name a motion Tool');
  });

  test('another file on the same arm is bound by its boxes', async () => {
    const [robot, site] = [panda(), folder()];
    site.write('config.yaml', JSON.stringify(robot.config(WORKSPACE)));
    site.write('bare.yaml', JSON.stringify(robot.config()));
    expect((await site.run(['call', 'set_gripper', 'percent_open=50'])).code).toBe(0);
    const into = ['call', 'move_gripper_to', 'x_m=0.5', 'y_m=-0.3', 'z_m=0.1', '--config', 'bare.yaml'];
    expect(await site.run(into)).toMatchObject({ code: 3, stdout: expect.stringMatching(/box\s+"mug"/) });
  });

  test('an arm that is driven by its pose keeps above the floor, and cannot be given a box', async () => {
    const robot = panda('pose');
    await expect(open(robot.config(WORKSPACE))).rejects.toThrow(/safety.workspace.*does not know where its links are/);
    const turned = call('move_gripper_to', { x_m: 0.45, y_m: 0.1, z_m: 0.3, pitch_deg: -70, yaw_deg: 30 });
    const { harness, results } = await open(robot.config({ floor_m: 0.2 }), [to(0.45, 0, 0.1), turned]);
    await harness.run('Move.');
    expect(results()[0].reason).toMatch(/the gripper would be 100 mm below the floor.*z 0.20\d/);
    expect(results()[1].evaluator_verdict.status).toBe('success');
    expect(robot.now().tip).toEqual([0.45, 0.1, 0.3].map((each) => expect.closeTo(each, 2)));
  });

  test('a workspace that nothing enforces is an error at the start', async () => {
    const safety = { workspace: {} };
    await expect(open(configOf(arm().entry, { safety }))).rejects.toThrow(/safety.workspace.*cannot enforce it/);
    const parts = await connect(panda().config());
    await expect(createHarness({ safety }, parts)).rejects.toThrow('opened with another workspace');
    const servers = ['left', 'right'].map((name) => ({ ...panda().entry, name, prefix: `${name}_` }));
    await expect(open({ servers, safety: { workspace: WORKSPACE } })).rejects.toThrow('each have their own');
  });
});

test.each([
  [{ floor_m: 50 }, 'in metres'],
  [{ max_speed_m_per_sec: 250 }, 'metres a second'],
  [
    {
      keep_out: {
        mug: {
          box: [
            [0, 0, 0],
            [1, 1, 0],
          ],
        },
      },
    },
    'at least 1 mm',
  ],
  [
    {
      keep_out: {
        mug: {
          box: [
            [0, 0],
            [1, 1],
          ],
        },
      },
    },
    '[x, y, z]',
  ],
  [{ keep_out: { mug: { box: [0, 0, 0, 1, 1, 1] } } }, 'box'],
  [{ keepout: {} }, 'keep_out'],
])('the workspace %j is refused', (workspace, words) => {
  expect(() => parseConfig({ safety: { workspace } } as any)).toThrow(words);
});

test('a file may change its own workspace, and another may only add to it', () => {
  const robot: any = { limits: {} };
  const [first, second] = [import.meta.filename, join(import.meta.dirname, 'served.ts')];
  const having = (workspace?: object) => parseConfig({ safety: { workspace } });
  const other = { ...MUG, slow_within_m: 0 };
  record(robot, having({ floor_m: -0.2, max_speed_m_per_sec: 0.1, keep_out: { mug: MUG } }), first);
  const looser = having({ floor_m: -0.5, max_speed_m_per_sec: 1, keep_out: { mug: other } });
  record(robot, looser, second);
  const keep_out = { mug: MUG, mug_served: other };
  expect(bind(robot, looser, second).safety.workspace).toEqual({ floor_m: -0.2, max_speed_m_per_sec: 0.1, keep_out });
  expect(bind(robot, having(), 'third').safety.workspace).toEqual({ floor_m: 0, max_speed_m_per_sec: 0.1, keep_out });

  const changed = having({ floor_m: -0.3 });
  record(robot, changed, first);
  expect(bind(robot, changed, first).safety.workspace).toEqual({
    floor_m: -0.3,
    max_speed_m_per_sec: 0.25,
    keep_out: { mug_served: other },
  });
});
