import { describe, expect, test } from 'vitest';
import { expectStill, ONE_TASK, QUICK, says, siteOf, until } from './sites.ts';

describe('a halt is confirmed', () => {
  test.each(['factory', 'stdio'] as const)(
    'on a %s robot only once it has coasted to rest, through jitter',
    async (kind) => {
      const site = await siteOf(kind, { quirks: { halts: 'hasty', jitter: 0.0015 } });
      const thea = await site.moving();
      expect(await site.run(['stop'])).toMatchObject(says(0, /Halt confirmed.*Its sensors confirm it/));
      expectStill(site.robot, thea);
    },
  );

  test.each([
    [{}, 'Its sensors confirm it', 0],
    [{ positions: false }, 'Its driver says so', 0],
    [{ driver: false }, 'nothing confirms that the robot has stopped', 1],
  ])('with %j, and the terminal and `thea stop` say "%s"', async (rig, words, code) => {
    const site = await siteOf('factory', { config: { rig }, calls: [['set_off'], ['wait']] });
    const thea = await site.moving(['--mode', 'cli']);
    await thea.says('positions' in rig || 'driver' in rig ? '→ wait' : '→ set_off');
    const stopped = await site.run(['stop']);
    await thea.says(words);
    expect(stopped).toMatchObject({ code, text: expect.stringContaining(words) });
    expect((thea.seen.text + stopped.text).includes('stands still')).toBe(site.robot.speed === 0);
  });
});

describe('a halt is not confirmed', () => {
  test.each(['factory', 'stdio'] as const)(
    'case S3: when a %s halt ends its call and never tells the controller',
    async (kind) => {
      const site = await siteOf(kind, { config: QUICK, quirks: { halts: 'deaf' } });
      await site.moving();
      expect(await site.run(['stop'])).toMatchObject(
        says(1, /NOT confirmed.*x of .* still moves, at about 0.\d+ a second/),
      );
      expect(site.robot.speed).toBeGreaterThan(0);
    },
  );

  test.each([[{}], [{ x: null }], [{ x: 'far' }]])('by positions such as %j', async (positions) => {
    const site = await siteOf('factory', { config: { ...QUICK, rig: { positions } } });
    await site.moving();
    expect(await site.run(['stop'])).toMatchObject(says(1, /prove nothing/));
  });

  test("by an idle process, while another's motion goes on", async () => {
    const site = await siteOf('factory', { config: { ...QUICK, rig: { positions: false } } });
    const idle = site.start([]);
    await idle.says('Robot');
    (await site.moving()).child.kill('SIGSTOP');
    idle.type('/stop');
    await idle.says('did not confirm the stop');
    expect(idle.seen.text).not.toContain('stands still');
  });
});

describe('a halt that fails', () => {
  test.each(['throws', 'hangs'])(
    'case S6: one that %s is repeated, with no heartbeat, until it is confirmed',
    async (halts) => {
      const site = await siteOf('factory', { config: QUICK, quirks: { halts } });
      const { robot } = site;
      const thea = await site.moving([]);
      thea.type('/cancel');
      await thea.says('is latched');
      await until(() => robot.times('halt').length >= 8);
      const beats = robot.times('heartbeat').length;
      robot.halts = 'waits';
      await thea.says('A later halt was answered. The robot stands still');
      expect([robot.speed, robot.times('heartbeat').length]).toEqual([0, beats]);
      expect(robot.times('heartbeat').at(-1)).toBeLessThan(robot.times('halt')[halts === 'throws' ? 1 : 6]);

      thea.type('go');
      await thea.says('Completed');
      thea.type('go');
      await thea.says('An operator must run `thea recover`');
      const sent = robot.times('halt').length;
      expect((await site.run(['recover', '--yes'])).code).toBe(0);
      await until(() => robot.times('heartbeat').length > beats + 5);
      expect(robot.times('halt')).toHaveLength(sent);
    },
  );

  test('is repeated before a one-Task run exits', async () => {
    const site = await siteOf('stdio', { config: QUICK, quirks: { next: Array(11).fill('throws') } });
    const thea = await site.moving(ONE_TASK);
    thea.child.kill('SIGTERM');
    await thea.ended;
    expect(site.robot.speed).toBe(0);
    expect(await site.run(['--check'])).toMatchObject(says(2, /is latched/));
  });

  test('case S7: an HTTP server that has restarted is connected to again, and halted', async () => {
    const site = await siteOf('http', { config: { robot: { keeper: false, mcp: { heartbeat: null } } } });
    const thea = site.start([]);
    await thea.says('Robot');
    await site.restartServer();
    await fetch(`${site.robot.url}/roll`, { method: 'POST', body: '{}' });
    expect(await site.run(['stop'])).toMatchObject(says(0, /Halt confirmed by process/));
    expect(site.robot.speed).toBe(0);
  });
});
