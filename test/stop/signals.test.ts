import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { THEA } from './site.ts';
import { expectStill, ONE_TASK, says, siteOf, until } from './sites.ts';

const stateOf = (pid: number) => execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' })[0];

describe('case S8', () => {
  test('two Ctrl-C while a Tool blocks the process still end in a halt', async () => {
    const site = await siteOf('factory', { config: { rig: { blocksMs: 2000 } } });
    const thea = await site.moving(ONE_TASK);
    for (const _ of [1, 2]) await sleep(500).then(() => thea.child.kill('SIGINT'));
    expect((await thea.ended).code).toBe(130);
    expectStill(site.robot, thea);
  });

  test('a forced exit sends a halt, and latches the robot, first', async () => {
    const site = await siteOf('factory', { config: { safety: { halt_timeout_sec: 600 } }, quirks: { halts: 'hangs' } });
    const thea = await site.moving(ONE_TASK);
    thea.child.kill('SIGINT');
    await until(() => site.robot.times('halt').length === 3);
    site.robot.halts = 'waits';
    thea.child.kill('SIGINT');
    expect(await thea.ended).toMatchObject(says(130, /exiting at once/));
    await until(() => site.robot.speed === 0);
    expect(site.journal()).toMatch(/"unconfirmed".*made to exit/);
  });

  test('one Ctrl-C under `timeout`, which passes it on, counts once', async () => {
    const site = await siteOf('factory');
    const thea = await site.moving(ONE_TASK, { under: ['timeout', '600'] });
    process.kill(-thea.child.pid!, 'SIGINT');
    expect((await thea.ended).text).not.toContain('exiting at once');
    expectStill(site.robot, thea);
  });
});

describe('case S9', () => {
  test('Ctrl-Z halts, and only then suspends', async () => {
    const site = await siteOf('factory');
    const thea = await site.moving();
    thea.child.kill('SIGTSTP');
    await until(() => stateOf(thea.child.pid!) === 'T');
    expect(site.robot.speed).toBe(0);
    thea.child.kill('SIGCONT');
    await until(() => thea.events('done').length);
    expectStill(site.robot, thea);
  });

  const DRIVING = { config: { rig: { chatty: true } }, calls: [['go_to']] };

  /** The heartbeat goes on, and the watch halts the base at a wall that appears. */
  async function expectAwake(robot: any) {
    const beats = robot.times('heartbeat').length;
    await until(() => robot.times('heartbeat').length > beats + 15);
    robot.wall = 0;
    await until(() => robot.speed === 0);
  }

  test('a pipe that nobody reads blocks nothing', async () => {
    const site = await siteOf('factory', DRIVING);
    (await site.moving(ONE_TASK)).child.stdout.pause();
    await expectAwake(site.robot);
  });

  test('nor does Ctrl-S at a terminal', async () => {
    const site = await siteOf('factory', DRIVING);
    const tmux = (...args: string[]) =>
      execFileSync('tmux', ['-S', join(site.dir, 'tmux'), ...args], { cwd: site.dir, env: site.env });
    tmux('new-session', '-d', `${process.execPath} ${THEA} --json --instruction go </dev/null`);
    onTestFinished(() => void tmux('kill-server'));
    await until(() => site.robot.speed);
    tmux('send-keys', 'C-s');
    await expectAwake(site.robot);
  });
});
