/** Robots whose positions are plain functions of time, under a whole harness on a fake clock. */
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { readPositions, RestDetector } from '../../src/actors/hardware-driver/rest-detector.ts';
import { parseConfig } from '../../src/config/parse-config.ts';
import { createHarness, defineTool } from '../../src/index.ts';
import { obey } from '../../src/runtime/obey.ts';
import { seeded } from '../../src/sim/world/random.ts';
import { call, judging, never, scripted, untilAborted } from '../support/rig.ts';

beforeEach(
  () =>
    void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval', 'performance'] }),
);
afterEach(() => void vi.useRealTimers());

const now = () => performance.now() / 1000;
const wait = (sec: number) => new Promise((resolve) => setTimeout(resolve, sec * 1000));
const pass = (sec: number) => vi.advanceTimersByTimeAsync(sec * 1000);
async function until(holds: () => unknown) {
  for (const deadline = now() + 400; !holds(); await pass(0.01))
    if (now() > deadline) throw new Error(`Never: ${String(holds)}`);
}

/** One joint. A halt brakes it evenly, down to its creep. */
function jointOf({ speed = 0.4, brakingSec = 0.1, ignoresHalt = false, creep = 0 } = {}) {
  let [place, at, velocity, target, endsAt] = [1, now(), 0, 0, Infinity];
  const joint = {
    halts: 0,
    movedAt: -Infinity,
    place() {
      for (; at + 0.001 <= now(); at += 0.001) {
        if (at >= endsAt) target = 0;
        velocity = Math.max(target, velocity - (speed * 0.001) / brakingSec);
        place += velocity * 0.001;
        if (velocity) joint.movedAt = at;
      }
      return place;
    },
    moves: () => (joint.place(), velocity > 0),
    start: (sec = Infinity) => (joint.place(), void ([target, endsAt] = [speed, now() + sec])),
    halt() {
      joint.halts++;
      joint.place();
      if (!ignoresHalt) target = Math.min(target, creep);
    },
  };
  return joint;
}

function cached<T>(periodSec: number, read: () => T) {
  let [value, dueAt] = [read(), now() + periodSec];
  return () => {
    if (now() >= dueAt) [value, dueAt] = [read(), dueAt + periodSec * Math.ceil((now() - dueAt + 1e-9) / periodSec)];
    return value;
  };
}

async function rig(joint: any, positions: () => unknown, { tool = {}, parts = {}, decisions, config = {} }: any = {}) {
  const move = defineTool({
    name: 'move',
    description: 'Move.',
    run: (_, { signal }) => (joint.start(), untilAborted(signal)),
    ...tool,
  });
  const model = scripted(...(decisions ?? [() => wait(1).then(() => call('move')), never]));
  const harness = await createHarness(
    { llm: { timeout_sec: 1000 }, ...config },
    {
      model,
      driver: { halt: () => joint.halt(), positions },
      postExecutionObservationProvider: { capture: () => ({ summary: 'A cup.' }) },
      evaluator: judging(),
      ...parts,
      tools: [move, ...(parts.tools ?? [])],
    },
  );
  const [events, notices]: [any[], string[]] = [[], []];
  harness.onEvent((event) => events.push({ ...event, at: now(), moving: joint.moves() }));
  harness.robot.onNotice(({ message }) => notices.push(message));
  harness.send({ type: 'instruction', text: 'Move.' });
  const of = (type: string) => events.filter((event) => event.type === type);
  async function stop() {
    let ended: any;
    void harness.robot
      .stop()
      .then((status) => (ended = { status, proof: harness.robot.proof, moving: joint.moves(), at: now() }));
    await until(() => ended);
    return ended;
  }
  const stopAfter = (sec: number) =>
    until(() => of('segment_started').length)
      .then(() => pass(sec))
      .then(stop);
  return { harness, model, of, notices, stop, stopAfter };
}

const CONFIRMED = { status: 'held', proof: 'sensors', moving: false };

describe('case R1: slow positions', () => {
  test.each([0.3, 1.5, 6])(
    'at 1 Hz, %f s into a motion, confirm a braking of 2 s only once it is over',
    async (sec) => {
      const joint = jointOf({ brakingSec: 2 });
      const { stopAfter } = await rig(
        joint,
        cached(1, () => ({ a: joint.place() })),
      );
      expect(await stopAfter(sec)).toMatchObject(CONFIRMED);
    },
  );

  test('at 2 Hz do not confirm a halt that is ignored, which is sent again meanwhile', async () => {
    const joint = jointOf({ ignoresHalt: true });
    const { stopAfter, harness } = await rig(
      joint,
      cached(0.5, () => ({ a: joint.place() })),
    );
    expect(await stopAfter(3)).toMatchObject({ status: 'faulted', proof: 'none' });
    expect([harness.robot.warning, joint.halts > 5]).toEqual([
      expect.stringMatching(/a of the driver still moves, at about 0.4/),
      true,
    ]);
  });
});

test.each([
  ['a reading that came late', 1100, 1500, 'sensors'],
  ['a robot that went on after its Tool', 1500, 1500, 'driver'],
])('a sudden stop is dated by the readings on both sides of it: %s', (_, readUntil, readAgain, proof) => {
  const detector = new RestDetector({ label: 'the driver' } as any, parseConfig({}).robot.still);
  const place = (at: number) => Math.min(Math.max(at, 1000), readUntil + 20) / 1000;
  for (let at = 0; at <= 4000; at += 20) {
    if (at === 1000) detector.beginMotion(at);
    if (at === 1120) detector.noteReturn(at);
    if (at <= readUntil || at > readAgain) detector.add(at, { x: at > readAgain ? 2 * place(at) : place(at) });
  }
  expect(detector.rest(2000, 0, 4000, { cutMotion: false })).toEqual({ proof });

  // The same value after a break in the readings is no new sign of life.
  detector.forgetReadings();
  for (let at = 5000; at <= 7000; at += 20) detector.add(at, { x: 2 * place(at) });
  expect(detector.rest(5000, 0, 7000, { cutMotion: false })).toEqual({ proof });
});

describe('case R2: a dead sensor proves nothing', () => {
  test('one that never changed in the motion', async () => {
    const { stopAfter, harness } = await rig(jointOf({ ignoresHalt: true }), () => ({ a: 1 }));
    expect(await stopAfter(2)).toMatchObject({ status: 'held', proof: 'none', moving: true });
    expect(harness.robot.unproven).toMatch(/sensor that has died/);
  });

  test.each([
    ['by noise', (random: () => number) => 0.001 * random(), 'faulted'],
    ['by one tick', (random: () => number) => 0.0015 * Math.round(random()), 'held'],
  ])('one that jittered %s, and froze in mid-motion', async (_, jitter, status) => {
    const [joint, random] = [jointOf({ ignoresHalt: true }), seeded(2, 1)];
    let a = 0;
    const { stopAfter } = await rig(joint, () => ({
      a: (a = joint.place() > 1.4 ? a : joint.place() + jitter(random)),
    }));
    expect(await stopAfter(1.2)).toMatchObject({ status, proof: 'none', moving: true });
  });
});

describe('case R3: a steady drift is motion', () => {
  test.each<[string, (place: number, random: () => number) => number]>([
    ['with no noise', (place) => place],
    ['in ticks of 1 mm', (place) => Math.round(place * 1000) / 1000],
    ['under noise of ±1.5 mm', (place, random) => place + 0.003 * random()],
  ])('9 mm/s %s', async (_, sense) => {
    const [joint, random] = [jointOf({ creep: 0.009 }), seeded(3, 1)];
    const { stopAfter } = await rig(joint, () => ({ lift: sense(joint.place(), random) }));
    expect(await stopAfter(1)).toMatchObject({ status: 'faulted', moving: true });
  });

  test('and so is a swing, also at its turn', async () => {
    let startedAt = Infinity;
    const swing = { start: () => (startedAt = now()), halt() {}, moves: () => true };
    const { stopAfter } = await rig(swing, () => ({ a: 0.3 * Math.sin(Math.max(0, now() - startedAt)) }));
    expect(await stopAfter(1.3)).toMatchObject({ status: 'faulted' });
  });

  test('unless robot.still allows it', async () => {
    const joint = jointOf({ creep: 0.009 });
    const config = { robot: { still: { rates: { lift: 0.02 } } } };
    expect(await (await rig(joint, () => ({ lift: joint.place() }), { config })).stopAfter(1)).toMatchObject({
      proof: 'sensors',
    });
  });
});

describe('case R4: a quirk at rest costs no latch, and raises no alarm', () => {
  const TICK = 360 / 4096;
  const six = (value: (index: number) => number) =>
    Object.fromEntries([0, 1, 2, 3, 4, 5].map((index) => [`j${index}`, value(index)]));

  test.each<[string, (place: number, random: () => number) => object]>([
    [
      'six 12-bit joints in degrees flicker by a tick',
      (place, random) => six((index) => TICK * (Math.round(place * 100 * index) + Number(random() < 0.3))),
    ],
    [
      'they flicker only now and then',
      (place, random) => six((index) => TICK * (Math.round(place * 100 * index) + Number(random() < 0.005))),
    ],
    [
      'a heading jitters across ±π',
      (place, random) => ({ place, yaw: (random() < 0.5 ? -1 : 1) * (Math.PI - 0.001 * random()) }),
    ],
    ['an encoder flickers across its seam', (place, random) => ({ place, raw: random() < 0.5 ? 0 : 4095 })],
    ['a reading is wild now and then', (place, random) => ({ place: random() < 0.02 ? 100 * random() : place })],
    ['a reading is empty now and then', (place, random) => (random() < 0.3 ? {} : { place })],
    ['a joint is left out now and then', (place, random) => ({ place, ...(random() < 0.5 && { gripper: 0.02 }) })],
    ['a gyro drifts', (place) => ({ place, yaw: 0.0005 * now() })],
    ['the time is among them', (place) => ({ place, timestamp: now() })],
  ])('%s', async (_, sense) => {
    const [joint, random] = [jointOf(), seeded(4, 1)];
    const { stopAfter, notices } = await rig(joint, () => sense(joint.place(), random));
    expect(await stopAfter(1)).toMatchObject(CONFIRMED);
    await pass(20);
    expect(notices.filter((each) => !each.includes('is held'))).toEqual([]);
  });

  test.each([[null], ['x'], [{}], [{ x: NaN }], [{ x: '1' }], [Array(1001).fill(0)]])(
    'but %j are no positions',
    (raw) => {
      expect(() => readPositions(raw)).toThrow(/empty|finite|more than/);
    },
  );
});

describe('case R5: a motion is open until the robot rests', () => {
  const returning = (joint: any, sec: number, traits = {}) => ({
    ...traits,
    run: () => (joint.start(sec), { success: true, run_id: 'r' }),
  });
  const decisions = () => [call('move')];

  test.each([
    ['unjudged', {}],
    ['judged', { postCondition: 'It is there.' }],
    ['said to rest on its return', { restsOnReturn: true }],
    ['a policy that is judged a success', { postCondition: 'It is there.', segmented: true }],
  ])('with a Tool that returns at once, %s', async (_, traits: any) => {
    const joint = jointOf();
    const { of } = await rig(joint, () => ({ a: joint.place() }), {
      tool: returning(joint, 3, traits),
      decisions: decisions(),
    });
    await until(() => of('done').length);
    expect([of('tool_result'), joint.halts]).toMatchObject([[{ status: 'success', moving: false }], 0]);
    if (traits.postCondition && !traits.segmented) expect(of('verdict')).toMatchObject([{ moving: false }]);
  });

  test('also when the robot sets off late', async () => {
    const joint = jointOf();
    const tool = { run: () => (void wait(0.8).then(() => joint.start(1)), { success: true }) };
    const { of } = await rig(joint, () => ({ a: joint.place() }), { tool, decisions: decisions() });
    await until(() => of('done').length);
    expect([joint.movedAt > 0, of('tool_result')[0].moving, joint.halts]).toEqual([true, false, 0]);
  });

  test.each([
    ['a Tool, at its deadline', {}, { success: false, kind: 'tool_timeout' }],
    ['a policy, soon after its success', { postCondition: 'It is there.', segmented: true }, { success: true }],
  ])('one that never rests is halted: %s', async (_, traits, result) => {
    const joint = jointOf();
    const config = { safety: { tool_timeout_sec: 20 } };
    const { of } = await rig(joint, () => ({ a: joint.place() }), {
      tool: returning(joint, Infinity, traits),
      decisions: decisions(),
      config,
    });
    await until(() => of('done').length);
    expect(of('tool_result')).toMatchObject([{ result, moving: false }]);
  });

  test('/cancel halts it then, and also with no Task, and holds nothing', async () => {
    const joint = jointOf();
    const { harness, of } = await rig(joint, () => ({ a: joint.place() }), {
      tool: returning(joint, Infinity),
      decisions: decisions(),
    });
    await pass(2);
    void obey(harness, { type: 'cancel' });
    await until(() => of('done').length);
    expect(of('halt').at(-1)).toMatchObject({ proof: 'sensors', moving: false });

    // An idle Thea leaves a robot that others drive alone.
    joint.start();
    await pass(10);
    expect(joint.moves()).toBe(true);
    let reply: any;
    void obey(harness, { type: 'cancel' }).then((given) => (reply = given));
    await until(() => reply);
    expect([reply, joint.moves()]).toMatchObject([
      { robot: 'free', message: expect.stringContaining('Its sensors confirm it') },
      false,
    ]);
  });
});

describe('case R7: a movement that no motion explains', () => {
  const peek = (act: () => unknown) =>
    defineTool({ name: 'peek', description: 'Look.', effect: 'read', run: () => (act(), { success: true }) });

  test('of a held robot is halted, and its Tool is named', async () => {
    const joint = jointOf();
    const parts = { tools: [peek(() => joint.start())] };
    const { harness, stop, notices } = await rig(joint, () => ({ head: joint.place() }), {
      parts,
      decisions: [never, call('peek')],
    });
    await pass(0.1);
    await stop();
    harness.send({ type: 'instruction', text: 'Look.' });
    await pass(3);
    expect([joint.moves(), joint.place() < 1.2, harness.robot.status]).toEqual([false, true, 'held']);
    expect(notices.slice(1)).toEqual([
      expect.stringMatching(
        /head of the driver moved by .* no motion explains it.* peek, which is not marked as a motion/,
      ),
      expect.stringContaining('Its sensors confirm it'),
    ]);
  });

  test('in one step is noticed too', async () => {
    let head = 0;
    const { stop, notices } = await rig(jointOf(), () => ({ head }), { decisions: [never] });
    await pass(0.1);
    await stop();
    await pass(1);
    head = 0.5;
    await pass(2);
    expect(notices[1]).toMatch(/head of the driver moved by 0.50/);
  });

  test('during a Task is halted, the model is told, and its decision from before does not run', async () => {
    const joint = jointOf();
    const decisions = [() => wait(6).then(() => call('move'))];
    const { of, model } = await rig(joint, () => ({ a: joint.place() }), { decisions });
    await pass(2);
    joint.start();
    await until(() => of('done').length);
    expect([of('tool_result'), joint.moves()]).toMatchObject([
      [{ executed: false, result: { kind: 'superseded' } }],
      false,
    ]);
    expect(JSON.stringify(model.requests.at(-1))).toContain('no motion explains it');
  });
});

describe('case R8: clearance', () => {
  test.each([
    ['drive', true],
    ['navigate_to', false],
  ])('with no direction of travel, a side that shrinks under the margin halts %s', async (name, named) => {
    const joint = jointOf({ speed: 0.1, brakingSec: 0.01 });
    // The wall on its left is as near all along.
    const read = () => ({ forward_m: Math.max(0, 1.3 - joint.place()), backward_m: 2, left_m: 0.04, right_m: null });
    const options = { tool: { name }, parts: { baseClearanceProvider: { read } }, decisions: [call(name)] };
    const { harness, of } = await rig(joint, () => ({ x: joint.place() }), options);
    await until(() => of('done').length);
    expect(of('tool_result')).toMatchObject([
      { result: { kind: 'safety_halt', reason: expect.stringContaining('forward fell') } },
    ]);
    expect(joint.place()).toBeCloseTo(1.26, 1);
    expect(harness.warnings!.some((each) => each.includes('safety.base_tools'))).toBe(named);
  });
});

describe('a swing is no rest', () => {
  /** From `from` on, it swings until `to`. */
  function swinging(hz: number, reach: number, noise: number) {
    const random = seeded(1, 1);
    const swing = { from: Infinity, to: Infinity, moves: () => now() >= swing.from && now() < swing.to };
    const turned = () => 2 * Math.PI * hz * Math.max(0, Math.min(now(), swing.to) - swing.from);
    const joint = { moves: swing.moves, start: () => (swing.from = now()), halt: () => {} };
    return { swing, joint, positions: () => ({ a: reach * Math.sin(turned()) + noise * (random() - 0.5) }) };
  }
  const SWINGS = [
    [0.5, 0.3, 0],
    [1, 0.3, 0.002],
    [4, 0.03, 0.002],
  ];

  test.each(SWINGS)('at %f Hz and by %f, an ignored halt latches', async (hz, reach, noise) => {
    const { joint, positions } = swinging(hz, reach, noise);
    expect(await (await rig(joint, positions)).stopAfter(4)).toMatchObject({ status: 'faulted', proof: 'none' });
  });

  test.each(SWINGS)('at %f Hz and by %f, a motion whose Tool has returned stays open', async (hz, reach, noise) => {
    const { swing, joint, positions } = swinging(hz, reach, noise);
    const run = () => (joint.start(), (swing.to = now() + 10), { success: true });
    const { of } = await rig(joint, positions, { tool: { run } });
    await until(() => of('tool_result').length);
    expect(of('tool_result')).toMatchObject([{ success: true, moving: false }]);
  });

  test.each(SWINGS)('at %f Hz and by %f, one that begins during a hold is halted', async (hz, reach, noise) => {
    const { joint, positions } = swinging(hz, reach, noise);
    const { stop, notices, harness } = await rig(joint, positions, { decisions: [never] });
    await stop();
    await pass(3);
    joint.start();
    await pass(15);
    expect([notices.join(), harness.robot.status]).toEqual([expect.stringContaining('no motion explains'), 'faulted']);
  });
});
