/** What must hold when a call, a motion or a notice outlives the Thea that began it. */
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { expectStill, ONE_TASK, says, siteOf, until } from './sites.ts';

describe('case R5: after a Tool has returned while its robot rolls on', () => {
  test('a kill has the keeper halt it', async () => {
    const site = await siteOf('factory', { config: { robot: { keeper: true } }, calls: [['set_off']] });
    const thea = await site.moving(ONE_TASK);
    await until(() => thea.events('segment_ended').length);
    thea.child.kill('SIGKILL');
    await until(() => site.robot.speed === 0);
  });

  test('a one-Task run exits only once it rests', async () => {
    const site = await siteOf('factory', { calls: [['set_off', { seconds: 1.5 }]] });
    const run = await site.run(ONE_TASK);
    expect([run.code, site.robot.speed, site.robot.times('halt')]).toEqual([0, 0, []]);
    expect(site.robot.x).toBeGreaterThan(0.29);
  });
});

describe("case R6: a stop while a third party's Tool plans", () => {
  test('is confirmed only once that call has ended, and its motion is halted at once', async () => {
    const site = await siteOf('stdio', { quirks: { planMs: 2000 } });
    const thea = site.start(ONE_TASK);
    const [calledAt] = await until(() => site.robot.times('drive')[0] && site.robot.times('drive'));
    const stopped = await site.run(['stop']);
    expect([stopped.code, stopped.at - calledAt > 2000, site.robot.x < 0.15]).toEqual([0, true, true]);
    await thea.ended;
    expectStill(site.robot, thea);
  });

  test('confirms nothing if the call does not end in time, and the held robot is halted when it sets off', async () => {
    const site = await siteOf('stdio', { quirks: { planMs: 8000 } });
    const thea = site.start([]);
    thea.type('go');
    await until(() => site.robot.times('drive').length);
    expect(await site.run(['stop'])).toMatchObject(says(1, /NOT confirmed.*never answered, and may still be running/));
    await thea.says('no motion explains it');
    await until(() => site.robot.speed === 0);
    expect(site.robot.x).toBeLessThan(0.3);
  });
});

describe('case R10: a full disk', () => {
  /** A small file system of its own, which only root can make. */
  function smallDisk(site: any) {
    const dir = join(site.dir, 'disk');
    mkdirSync(dir);
    if (spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=1m', 'tmpfs', dir]).status !== 0) return undefined;
    onTestFinished(() => void spawnSync('umount', ['--lazy', dir]));
    return () => expect(() => writeFileSync(join(dir, 'filler'), Buffer.alloc(2 ** 21))).toThrow(/ENOSPC/);
  }
  const ON_DISK = { config: { state: { dir: 'disk' }, robot: { keeper: false } } };

  test('has room kept for a hold, which outlasts a restart', async ({ skip }) => {
    const site = await siteOf('http', ON_DISK);
    const fill = smallDisk(site) ?? skip('mounting needs root');
    const thea = await site.moving([]);
    fill();
    thea.type('/stop');
    await thea.says('Its sensors confirm it');
    thea.type('/quit');
    expect((await thea.ended).text).not.toContain('NOT recorded');
    expect(await site.run(['--check'])).toMatchObject(says(2, /is held/));
  });

  test('after a crash, `thea serve` halts the open motion before it gives up', async ({ skip }) => {
    const site = await siteOf('http', ON_DISK);
    const fill = smallDisk(site) ?? skip('mounting needs root');
    const thea = await site.moving();
    thea.child.kill('SIGKILL');
    await thea.ended;
    fill();
    site.start(['serve', '--port', '0']);
    await until(() => site.robot.speed === 0);
  });

  test('a hold that cannot be written is said to be unwritten', async () => {
    const site = await siteOf('http', { config: { robot: { keeper: false } } });
    const thea = await site.moving([]);
    expect(spawnSync('prlimit', ['--pid', String(thea.child.pid), '--fsize=1']).status).toBe(0);
    thea.type('/stop');
    await thea.says('The hold was NOT recorded');
    await thea.says('Its sensors confirm it');
    expect(site.robot.speed).toBe(0);
  });

  test('and any other start that fails halts such a motion first', async () => {
    const site = await siteOf('http', { config: { robot: { keeper: false } } });
    const thea = await site.moving();
    thea.child.kill('SIGKILL');
    await thea.ended;
    expect(await site.run(['--provider', 'anthropic', ...ONE_TASK])).toMatchObject(
      says(2, /died in mid-motion. Halt confirmed/),
    );
    expect(site.robot.speed).toBe(0);
  });
});

test.each([
  [{ rig: { heartbeat: false } }, true],
  [{ rig: { heartbeat: false }, robot: { keeper: true } }, false],
  [{}, true],
])(
  "case R11: with %j, the start of a factory's robot says that nothing covers Thea's death: %s",
  async (config, said) => {
    const site = await siteOf('factory', { config });
    expect(/if Thea is killed/.test((await site.run([])).text)).toBe(said);
  },
);

test.each([[['look']], [['recover', '--yes']], [['call', 'wait_briefly']]])(
  'case R12: after a kill in mid-motion and `thea %j`, the next model is told, and only that one',
  async (between) => {
    const site = await siteOf('factory', { config: { rig: { tellsRequests: true } } });
    const thea = await site.moving();
    thea.child.kill('SIGKILL');
    await thea.ended;
    await site.run(between);
    const told = async () =>
      /MODEL READS .*Thea stopped while drive/.test((await site.run(['--instruction', 'talk'])).text);
    expect([await told(), await told()]).toEqual([true, false]);
  },
);
