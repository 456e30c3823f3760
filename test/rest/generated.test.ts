/**
 * Seeded robots of every kind, each under a whole harness on a fake clock. Each robot's own record is the judge.
 * `npm run test:robots` runs 5,000; ROBOT_SEED=N ROBOTS=1 runs one again.
 */
import { afterEach, expect, test, vi } from 'vitest';
import { createHarness, defineTool } from '../../src/index.ts';
import { hasSoundTwin, type Kind, kindOf, robotOf } from './robot.ts';

const [FIRST, ROBOTS] = [Number(process.env.ROBOT_SEED ?? 1), Number(process.env.ROBOTS ?? 200)];

afterEach(() => void vi.useRealTimers());

async function run(kind: Kind) {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval', 'performance'] });
  const robot = robotOf(kind);
  const wait = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
  const decide = () => wait(kind.thinkMs).then(() => ({ tool_calls: [{ name: 'move', input: {} }] }));
  let started = false;
  const harness = await createHarness(
    { llm: { timeout_sec: 1000 } },
    {
      model: { call: () => (started ? new Promise(() => {}) : decide()) },
      tools: [
        defineTool({
          name: 'move',
          description: 'Move.',
          run: async (_, { signal }) => (await robot.move(signal), { success: true }),
        }),
      ],
      driver: robot,
    },
  );
  const seen = { proof: '', latched: false, lied: false, endedEarly: false, alarm: '', words: '' };
  const moves = () => robot.record().speed !== 0;
  let stopped = false;
  // The hold is watched for a while too.
  const stop = async () => {
    await wait(kind.stopMs);
    seen.latched = (await harness.robot.stop()) === 'faulted';
    seen.proof = seen.latched ? 'latched' : harness.robot.proof!;
    seen.words = harness.robot.warning!;
    seen.lied = seen.proof === 'sensors' && moves();
    if (!seen.latched) await wait(3000 + 4 * kind.periodMs);
    stopped = true;
  };
  harness.onEvent((event) => {
    if (event.type === 'segment_started') started = Boolean(stop());
    if (event.type === 'at_rest' && moves()) seen.endedEarly = true;
  });
  harness.robot.onNotice(({ message }) => void (seen.alarm ||= message.includes('no motion explains') ? message : ''));
  harness.send({ type: 'instruction', text: 'Move.' });
  const until = async (holds: () => boolean) => {
    for (const deadline = performance.now() + 120_000; !holds(); await vi.advanceTimersByTimeAsync(100))
      if (performance.now() > deadline) throw new Error(`seed ${kind.seed} never ended: ${harness.robot.status}`);
  };
  await until(() => stopped);
  let closed = false;
  void harness.close().then(() => (closed = true));
  await until(() => closed);
  vi.clearAllTimers();
  return { ...seen, record: robot.record() };
}

test(
  `of ${ROBOTS} robots, none gets the proof \`sensors\` while it moves, and under 0.5% of the sound ones are latched`,
  async () => {
    const tally: Record<string, number> = {};
    const count = (what: string) => void (tally[what] = (tally[what] ?? 0) + 1);
    const found = { lies: [] as string[], latched: [] as string[], alarms: [] as string[], endedEarly: [] as string[] };
    for (let seed = FIRST; seed < FIRST + ROBOTS; seed++) {
      const kind = kindOf(seed);
      const { proof, lied, latched, alarm, endedEarly, words, record } = await run(kind);
      const sound = kind.fault === 'none';
      const twin = hasSoundTwin(record);
      const about = `${JSON.stringify(kind, (_, value) => (typeof value === 'number' ? Number(value.toPrecision(6)) : value))} ${alarm || words}`;
      count(
        `${twin ? 'freezes like a sound twin' : sound ? 'sound' : kind.fault}: ${proof}${lied ? ', while it moved' : ''}`,
      );
      if (sound) count('sound');
      if (lied && !twin) found.lies.push(about);
      if (sound && latched) found.latched.push(about);
      if (sound && alarm) found.alarms.push(about);
      if (endedEarly && !record.frozen) found.endedEarly.push(about);
    }
    if (process.env.ROBOTS)
      console.log(Object.fromEntries(Object.entries(tally).sort(([a], [b]) => a.localeCompare(b))), found);
    expect(found.lies).toEqual([]);
    for (const wrong of [found.latched, found.alarms, found.endedEarly])
      expect(wrong.length).toBeLessThan(0.005 * tally.sound!);
    if (ROBOTS < 200) return;
    // So the record is of a Thea that does confirm, and of robots that do fail.
    expect(tally['sound: sensors']).toBeGreaterThan(0.85 * tally.sound!);
    expect(tally['swings: latched']).toBeGreaterThan(ROBOTS / 100);
    expect(tally['ignores: latched']).toBeGreaterThan(ROBOTS / 10);
  },
  ROBOTS * 1000 + 10_000,
);
