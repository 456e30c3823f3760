/** The driver's helpers, each by itself. test/stop has them together, against a robot in another process. */
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { OpenMotion } from '../../src/actors/hardware-driver/open-motion.ts';
import { RestMonitor } from '../../src/actors/hardware-driver/rest-monitor.ts';
import { parseConfig } from '../../src/index.ts';
import { forever, intent, result } from '../journal/state-folder.ts';
import { deferred, rig, scripted } from '../support/rig.ts';

describe('an open motion', () => {
  function opened(assertMayMove = async () => {}) {
    const did: string[] = [];
    const append = async (...entries: any[]) => void did.push(entries.flatMap((entry) => entry?.type ?? []).join('+'));
    const keepers: any = { guard: async () => void did.push('guard'), rest: () => did.push('rest') };
    const motion = new OpenMotion(
      { append, assertMayMove: () => (did.push('look'), assertMayMove()) } as any,
      keepers,
      new RestMonitor(parseConfig({}).robot.still, () => []),
    );
    return { did, motion, begin: (signal = forever) => motion.begin(intent('a'), (value) => value, signal) };
  }

  test('is written, looked at and guarded before it starts, and stays open between segments', async () => {
    const { did, motion, begin } = opened();
    await begin();
    motion.returned(result('a'));
    await begin();
    motion.returned(result('a'));
    motion.rest();
    expect(did).toEqual(['intent', 'look', 'guard', 'intent+result', 'look', 'guard', 'result', 'rest']);
  });

  test('looks again after a look that was slow', async () => {
    const waits = [300];
    const { did, begin } = opened(() => sleep(waits.pop() ?? 0));
    await begin();
    expect(did.filter((each) => each === 'look').length).toBeGreaterThan(1);
  });

  test('is closed if the last look refuses it, unless the robot may be moving already', async () => {
    const refuse = () => Promise.reject(new Error('held'));
    const [first, later] = [opened(refuse), opened(refuse)];
    later.motion.returned(result('a'));
    for (const { begin } of [first, later]) await expect(begin()).rejects.toThrow('held');
    expect([first.did.slice(-2), later.did.at(-1)]).toEqual([['result', 'rest'], 'guard']);
  });
});

describe('a robot', () => {
  const robotWith = async (driver: object = { halt() {} }, config = {}): Promise<any> =>
    (await rig({ model: scripted(), driver }, config)).robot;

  test.each([
    [[{ status: 'confirmed', moved: false, proof: 'none' }], undefined, 'held', 'driver'],
    [[{ status: 'confirmed', moved: true, proof: 'none' }], undefined, 'held', 'none'],
    [[{ status: 'latched' }], undefined, 'held', 'none'],
    [[{ status: 'silent' }], undefined, 'faulted', 'none'],
    [[{ status: 'unconfirmed' }], undefined, 'faulted', 'none'],
    [[], 'a jam', 'faulted', 'none'],
  ])(
    'after a stop, the answers %j and the latch %j leave it %s, with the proof %s',
    async (replies, latched, status, proof) => {
      const robot = await robotWith();
      await robot.stop();
      await robot.weigh({ replies, latched, orphans: false });
      expect([await robot.settled(), robot.proof]).toEqual([status, proof]);
    },
  );

  test("another process's resume that comes during the halt ends the hold, unless a stop has followed it", async () => {
    for (const stopsAgain of [false, true]) {
      const halted = deferred();
      const robot = await robotWith({ halt: () => halted.promise });
      const answer = robot.obey('stop');
      await robot.obey('resume');
      if (stopsAgain) void robot.obey('stop');
      halted.resolve();
      expect(await answer).toMatchObject({ status: 'confirmed' });
      await sleep(5);
      expect(robot.status).toBe(stopsAgain ? 'held' : 'free');
    }
  });

  test('repeats a failed halt until one is confirmed, and stays latched', async () => {
    const answers = [false];
    const robot = await robotWith({ halt: () => answers.pop() });
    expect([await robot.stop(), robot.insisting]).toEqual(['faulted', true]);
    await vi.waitFor(() => expect(robot.insisting).toBe(false), { timeout: 5000 });
    expect([robot.status, robot.proof]).toEqual(['faulted', 'driver']);
  });

  test('sends no heartbeat from a failed halt until it is recovered', async () => {
    const heartbeat = vi.fn();
    const robot = await robotWith({ halt: () => false, heartbeat }, { robot: { heartbeat_sec: 0.02 } });
    onTestFinished(() => void robot.recover());
    await vi.waitFor(() => expect(heartbeat).toHaveBeenCalled());
    expect(await robot.stop()).toBe('faulted');
    expect(await robot.obey('stop')).toMatchObject({ status: 'latched' });
    heartbeat.mockClear();
    await sleep(100);
    expect(heartbeat).not.toHaveBeenCalled();
    robot.recover();
    await vi.waitFor(() => expect(heartbeat).toHaveBeenCalled());
  });
});
