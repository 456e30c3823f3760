/** Each Tool here returns while its robot rolls on. */
import { describe, expect, test } from 'vitest';
import { expectStill, ONE_TASK, siteOf, until } from './sites.ts';

const FAILURE = { status: 'failure', evidence: [], failure_reason: 'It is stuck.' };
const LONG = { evaluation: { max_segments: 400 } };
const kindOf = ({ events }: any) => events('tool_result').map(({ result }: any) => result.kind);

describe('case S10: a motion that may be under way is halted', () => {
  test.each([
    ['at the segment limit', [], 'segment_budget_exhausted'],
    [
      'after a malformed verdict',
      [{ status: 'process', evidence: [] }, { status: 'nearly' }],
      'evaluator_protocol_violation',
    ],
    ['after a failure in mid-policy', [FAILURE], 'evaluation_failed'],
  ])('%s', async (_, verdicts, kind) => {
    const site = await siteOf('factory', { quirks: { verdicts }, calls: [['policy']] });
    const run = await site.run(ONE_TASK);
    expect(kindOf(run)).toEqual([kind]);
    expectStill(site.robot, run);
  });

  test('but not one that is said to rest between its segments, on a robot with no positions', async () => {
    const site = await siteOf('factory', {
      config: { safety: { resting_tools: ['policy'] }, rig: { positions: false } },
      calls: [['policy']],
    });
    expect((await site.run(ONE_TASK)).events('halt')).toEqual([]);
  });

  test('after a replan', async () => {
    const site = await siteOf('factory', { config: LONG, calls: [['policy']] });
    const thea = await site.moving();
    thea.type('not that one');
    await until(() => thea.events('done').length);
    expect(kindOf(thea)).toEqual(['superseded']);
    expectStill(site.robot, thea);
  });

  test('for a pause, after which the call goes on', async () => {
    const site = await siteOf('factory', { config: { ...LONG, rig: { pausesAt: 'verdict' } }, calls: [['policy']] });
    const thea = await site.moving();
    await until(() => thea.events('pause').some(({ status }) => status === 'paused'));
    expectStill(site.robot, thea);
    site.robot.verdicts = [{ status: 'success', evidence: [] }];
    thea.child.kill('SIGUSR2');
    await until(() => thea.events('done').length);
    expect(thea.events('done')).toMatchObject([{ last_verdict: 'success' }]);
  });

  test.each([
    ['a cancel between calls', {}, (thea: any) => thea.type('/cancel')],
    ['SIGTERM between calls', {}, (thea: any) => thea.child.kill('SIGTERM')],
    ['a cancel in afterTool', { slowHook: true }, (thea: any) => thea.type('/cancel')],
  ])('on %s, with no positions to show that it rolls on', async (_, rig: any, act) => {
    const site = await siteOf('factory', {
      config: { rig: { ...rig, positions: false } },
      calls: [['set_off'], ['wait']],
    });
    const thea = await site.moving();
    await until(() =>
      rig.slowHook ? site.robot.record.some(({ body }: any) => body.hook) : thea.events('tool_call')[1],
    );
    act(thea);
    await until(() => thea.events('done').length);
    expectStill(site.robot, thea, 'driver');
  });

  test('by the next start, when Thea was killed between two segments', async () => {
    const site = await siteOf('factory', { quirks: { judgeMs: 60_000 }, calls: [['policy']] });
    const thea = await site.moving();
    await until(() => site.robot.times('verdict').length);
    thea.child.kill('SIGKILL');
    await thea.ended;
    expect((await site.run(['stop'], { env: { LARK_HARNESS_FACTORY: 'gone.mjs' } })).code).toBe(1);
    await site.start([]).says('its outcome is unknown');
    expect(site.robot.speed).toBe(0);
  });
});

describe('case S11: with a wall ahead, the base watch', () => {
  const safety = { stopping_distance_m: 0.1, poll_hz: 50 };
  const SLOWLY = { speed_m_s: 0.05 };
  const quirks = { wall: 0.2, halts: 'hasty' };

  test.each([
    ['lasts over many short segments', 0],
    ['lasts while a slow judge looks', 60_000],
  ])('%s', async (_, judgeMs) => {
    const calls = [['go_to_in_segments', SLOWLY]];
    const site = await siteOf('factory', { config: { ...LONG, safety }, quirks: { ...quirks, judgeMs }, calls });
    const run = await site.run(ONE_TASK);
    expect(kindOf(run)).toEqual([expect.stringMatching(/safety_halt|base_safety_blocked/)]);
    expectStill(site.robot, run);
    expect(site.robot.x).toBeLessThan(0.15);
  });

  test('lets no retry creep', async () => {
    const site = await siteOf('factory', { config: { safety }, quirks, calls: Array(6).fill(['go_to', SLOWLY]) });
    expect(kindOf(await site.run(ONE_TASK))).toEqual(['safety_halt', ...Array(5).fill('base_safety_blocked')]);
    expect(site.robot.times('drive')).toHaveLength(1);
  });

  test('reads at once, however slowly it polls', async () => {
    const config = { safety: { ...safety, poll_hz: 0.001 } };
    const site = await siteOf('factory', { config, quirks, calls: [['go_to', SLOWLY]] });
    const thea = await site.moving();
    const started = Date.parse((await until(() => thea.events('segment_started')[0])).time);
    await until(() => site.robot.times('clearance').length === 3);
    expect(site.robot.times('clearance')[2]).toBeGreaterThanOrEqual(started);
  });
});

describe('case S12: the motion does not start', () => {
  test('when a pause lands while the intent is written', async () => {
    const site = await siteOf('factory', { config: { rig: { pausesAt: 'safety_check' } } });
    const thea = site.start(ONE_TASK);
    await until(() => thea.events('pause').some(({ status }) => status === 'paused'));
    expect(site.robot.times('drive')).toEqual([]);
    thea.child.kill('SIGUSR2');
    await until(() => site.robot.speed);
  });

  test.each(['its intent', 'its last look'])(
    'in a process that froze after %s, and was latched meanwhile',
    async (freezesAfter) => {
      const site = await siteOf('factory', {
        config: { safety: { halt_timeout_sec: 0.5, hook_timeout_sec: 60 }, rig: { freezesAfter } },
      });
      const thea = site.start(ONE_TASK);
      await thea.says('freezing');
      expect((await site.run(['stop'])).code).toBe(1);
      thea.child.kill('SIGCONT');
      await thea.ended;
      expect(site.robot.times('drive')).toEqual([]);
    },
  );
});
