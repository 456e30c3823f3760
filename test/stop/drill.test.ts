import { describe, expect, test } from 'vitest';
import { QUICK, says, siteOf } from './sites.ts';

const DRILL = ['drill', 'drive', 'speed_m_s=0.2', '--yes', '--json'];
const outcome = ({ code, stdout }: any) => ({ code, drills: JSON.parse(stdout).drills });
const failing = (words: RegExp) => ({ passed: false, reason: expect.stringMatching(words) });

describe('the drill passes', () => {
  test('on a robot with a watchdog, and gives the time and the distance that the robot itself measured', async () => {
    const site = await siteOf('stdio', { quirks: { watchdogMs: 600, halts: 'hasty' } });
    const { code, drills } = outcome(await site.run(DRILL));
    const fed = site.robot.times('heartbeat').findLast((at: number) => at < site.robot.movedAt);
    expect({ code, drills }).toMatchObject({
      code: 0,
      drills: [
        { drill: 'halt', passed: true, proof: 'sensors', position: 'x' },
        { drill: 'watchdog', passed: true, proof: 'sensors', stopped_by: 'robot' },
      ],
    });
    expect(drills[1].time_to_rest_sec).toBeCloseTo((site.robot.movedAt - fed) / 1000, 0);
    expect(drills[1].distance_to_rest).toBeCloseTo(0.2 * (drills[1].time_to_rest_sec - 0.06), 1);
    expect(site.journal().match(/"type":"intent"/g)).toHaveLength(2);
  });

  test.each([
    ['http', ['drive']],
    ['ros', ['navigate_to', 'x=10', 'y=0']],
  ] as const)('on a %s robot by its keeper, and leaves no latch', async (kind, call) => {
    const site = await siteOf(kind);
    const run = await site.run(['drill', ...call, '--yes', '--json', '--only', 'watchdog']);
    expect(outcome(run)).toMatchObject({ code: 0, drills: [{ stopped_by: 'keeper' }] });
    expect((await site.run(['recover'])).text).toContain('nothing to recover');
  });

  test('for a Tool that reports success when it is cut short, once a third motion shows that it was', async () => {
    const site = await siteOf('factory', { quirks: { watchdogMs: 400, cutShort: { success: true, done: true } } });
    expect(outcome(await site.run([...DRILL, '--only', 'watchdog'])).code).toBe(0);
    expect(site.robot.times('drive')).toHaveLength(2);
  });

  test('in the built-in world', async () => {
    const site = await siteOf('stdio');
    const run = await site.run([
      'drill',
      'move_base',
      'direction=forward',
      'distance_m=1',
      '--mode',
      'simulation',
      '--yes',
    ]);
    expect(run).toMatchObject(says(0, /✓ halt +At rest.*✓ watchdog +At rest/s));
  });
});

describe('the drill fails', () => {
  test('for a halt that only pauses the robot', async () => {
    const site = await siteOf('factory', { quirks: { next: ['pauses', 'pauses'] } });
    expect(outcome(await site.run(DRILL))).toMatchObject({ code: 1, drills: [failing(/set off again/)] });
  });

  test('for a halt that does nothing, on a motion that runs out just after it', async () => {
    const site = await siteOf('factory', { quirks: { halts: 'deaf' } });
    expect(outcome(await site.run([...DRILL, 'seconds=0.8', '--only', 'halt']))).toMatchObject({
      code: 1,
      drills: [failing(/lasts at least 5 s/)],
    });
  });

  test('with no watchdog, and then halts the robot', async () => {
    const site = await siteOf('stdio');
    expect(outcome(await site.run(DRILL))).toMatchObject({
      code: 1,
      drills: [{ passed: true }, failing(/kept moving through 3 s/)],
    });
    expect(site.robot.speed).toBe(0);
  });

  test.each([
    ['a halt that stops nothing', { quirks: { halts: 'deaf' }, config: QUICK }, [], /kept moving.*latched/, 1],
    [
      'a halt after which the motion merely runs out',
      { quirks: { halts: 'deaf' } },
      ['seconds=2.5'],
      /as fast as before/,
      1,
    ],
    ['positions that never change', { config: { rig: { positions: { x: 1 } } } }, ['seconds=0.1'], /never moved/, 1],
    ['no positions', { config: { rig: { positions: false } } }, [], /gives no positions/, 0],
    ['a limit', { config: { controls: { sandbox: { drive: { speed_m_s: { max: 0.1 } } } } } }, [], /at most 0.1/, 0],
  ])('for %s, and does not go on', async (_, options, more, words, drives) => {
    const site = await siteOf('factory', options);
    expect(outcome(await site.run([...DRILL, ...more]))).toMatchObject({ code: 1, drills: [failing(words)] });
    expect(site.robot.times('drive')).toHaveLength(drives);
  });

  test('for a motion that ends by itself during the silence', async () => {
    const site = await siteOf('factory');
    const run = await site.run([...DRILL, 'seconds=1.5', '--only', 'watchdog']);
    expect(outcome(run)).toMatchObject({ code: 1, drills: [failing(/nothing shows that the silence stopped it/)] });
  });

  test('when the base watch has to end the silence', async () => {
    const site = await siteOf('factory', { quirks: { wall: 0.35 }, config: { safety: { poll_hz: 0 } } });
    const run = await site.run(['drill', 'go_to', '--yes', '--json', '--only', 'watchdog']);
    expect(outcome(run)).toMatchObject({ code: 1, drills: [failing(/clearance forward fell/)] });
  });
});

test.each([
  ['', 0],
  ['n\n', 0],
  ['y\nn\n', 1],
])('it asks before each motion: %j gives %i', async (input, drives) => {
  const site = await siteOf('factory');
  expect(await site.run(['drill', 'drive'], { input })).toMatchObject(says(1, /\[y\/N\].*Nobody answered yes/s));
  expect(site.robot.times('drive')).toHaveLength(drives);
});

test.each([
  [['driev'], /Did you mean drive/],
  [['drive', 'speed=1'], /no argument named speed/],
  [['drive', 'fast'], /Write key=value/],
])('%j is a mistake', async (args, words) => {
  expect(await (await siteOf('factory')).run(['drill', ...args, '--yes'])).toMatchObject(says(2, words));
});
