/**
 * Seeded rounds of kills, freezes, signals, stalled output, dropped links and failing halts. Some are on a generated
 * robot. The robot's own record is the judge. `npm run test:soak` runs 1,000; SOAK_SEED=N SOAK_ROUNDS=1 runs one again.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect, test } from 'vitest';
import { seeded } from '../../src/sim/world/random.ts';
import { hasSoundTwin, kindOf, robotOf } from '../rest/robot.ts';
import { type Kind, openSite, until } from './site.ts';

const [FIRST, ROUNDS] = [Number(process.env.SOAK_SEED ?? 1), Number(process.env.SOAK_ROUNDS ?? 6)];
const KINDS: Kind[] = ['factory', 'http', 'ros', 'factory', 'stdio', 'ros'];
const BAD_HALTS = ['throws', 'hangs', false, 'false', { error: 'no daemon', status: 'failed' }];
const tally: Record<string, number> = {};
const count = (what: string, by = 1) => void (tally[what] = (tally[what] ?? 0) + by);

async function round(seed: number) {
  const random = seeded(seed, 13);
  const between = (least: number, most: number) => least + random() * (most - least);
  const pick = <T>(choices: T[]) => choices[Math.floor(between(0, choices.length))]!;
  const kind = KINDS[seed % KINDS.length]!;
  // A robot with no positions is taken at its word, so its halt may fail, but does not lie.
  const generated = kind !== 'ros' && seed % 4 === 1 ? robotOf(kindOf(seed), Date.now) : undefined;
  const sensed = kind === 'ros' || generated !== undefined || between(0, 1) < 0.7;
  const robot =
    kind === 'factory'
      ? { keeper: pick([true, false, false]) }
      : kind === 'ros' || sensed
        ? {}
        : { mcp: { positions: null } };
  const config = {
    safety: { halt_timeout_sec: 1.5 },
    evaluation: { max_segments: 1000 },
    robot,
    rig: { positions: sensed, chatty: seed % 4 === 0 },
  };
  const calls = kind === 'factory' ? [[pick(generated ? ['drive'] : ['drive', 'policy'])]] : undefined;
  const site = await openSite(kind, {
    config,
    calls,
    quirks: sensed && kind !== 'ros' ? { halts: pick(['waits', 'hasty']), generated } : {},
  });
  try {
    const thea = await site.moving(['--json', '--instruction', 'go']);
    const { child } = thea;
    const signal = (name: string, group = false) => {
      if (child.exitCode === null && child.signalCode === null) process.kill(group ? -child.pid! : child.pid!, name);
    };
    const stops: ReturnType<typeof site.run>[] = [];
    const later: Promise<unknown>[] = [];
    const after = (ms: number, act: () => unknown) => later.push(sleep(ms).then(act));
    const stop = (args: string[], options?: object) => stops.push(site.run(['stop', ...args], options));
    const mishaps: Record<string, () => unknown> = {
      kill: () => signal('SIGKILL', pick([true, false])),
      freeze: () => (signal('SIGSTOP'), after(between(200, 2500), () => signal('SIGCONT'))),
      signal: () => signal(pick(['SIGINT', 'SIGTERM', 'SIGHUP']), pick([true, false])),
      'second Ctrl-C': () => (signal('SIGINT'), after(between(0, 700), () => signal('SIGINT'))),
      'Ctrl-Z': () => (signal('SIGTSTP'), after(between(500, 1500), () => signal('SIGCONT'))),
      'stalled output': () => (child.stdout.pause(), after(between(500, 2500), () => child.stdout.resume())),
      'dropped link': () =>
        kind === 'http' && pick([true, false])
          ? later.push(site.restartServer())
          : (site.bridge ?? site.robot).away(between(50, 2500)),
      'failing halt': () => {
        if (kind !== 'ros')
          return site.robot.next.push(
            ...Array(pick([1, 2, 5, 9])).fill(pick([...BAD_HALTS, ...(sensed ? ['deaf', 'deaf'] : [])])),
          );
        const fault = pick(['ignoresCancel', 'ignoresBrake']);
        site.robot[fault] = true;
        return after(between(200, 3000), () => (site.robot[fault] = false));
      },
      stop: () => stop([]),
      'stop from elsewhere': () =>
        stop(pick([site.named, [], ['--all']]), { ...site.elsewhere, env: { XDG_STATE_HOME: site.elsewhere.cwd } }),
    };
    const chosen = [...new Set([1, 2, 3].slice(0, pick([1, 2, 2, 3, 3])).map(() => pick(Object.keys(mishaps))))];
    for (const name of chosen) {
      await sleep(between(0, 300));
      mishaps[name]!();
      count(name);
    }
    await sleep(between(0, 300));
    stop([]);
    const results = await Promise.all(stops);
    await Promise.all(later);
    await until(() => (signal('SIGCONT'), child.exitCode !== null || child.signalCode !== null), 'Thea to exit');
    const { events } = await thea.ended;
    // A command that was still on its way would show by now.
    await sleep(150);

    const claims = [
      ...events('halt')
        .filter(({ status, proof }) => status === 'confirmed' && proof !== 'none')
        .map(({ time, proof }) => ({ what: `a halt with the proof of its ${proof}`, at: Date.parse(time) })),
      ...events('robot_status')
        .filter(({ message }) => message.includes('stands still'))
        .map(({ time, message }) => ({ what: message, at: Date.parse(time) })),
      ...results
        .filter(({ code, text }) => code === 0 || text.includes('Halt confirmed'))
        .map(({ at, text }) => ({ what: text, at })),
    ];
    count(`${kind} rounds`);
    count('claims that it had stopped', claims.length);
    count('stops that exited 1', results.filter(({ code }) => code === 1).length);
    if (site.robot.speed) count('rounds that ended with the robot moving, and no claim');
    if (generated) count('rounds on a generated robot');
    // Its halt may lie, so only its sensors are held to account, and only where they could have told.
    const binds = (what: string) => !generated || (/[iI]ts sensors/.test(what) && !hasSoundTwin(generated.record()));
    const lies = claims.filter(({ at, what }) => site.robot.movedAt > at && binds(what));
    expect(lies, `seed ${seed}: ${kind}, ${chosen.join(', ')}`).toEqual([]);
    expect(results.map(({ code }) => code).filter((code) => code !== 0 && code !== 1)).toEqual([]);
  } finally {
    site.close();
  }
}

test.concurrent.each(Array.from({ length: ROUNDS }, (_, index) => FIRST + index))(
  'seed %i: Thea never says that a moving robot has stopped',
  round,
  180_000,
);

afterAll(() => {
  if (process.env.SOAK_ROUNDS) console.log(tally);
  if (ROUNDS >= 6) expect(tally['claims that it had stopped']).toBeGreaterThan(0);
});
