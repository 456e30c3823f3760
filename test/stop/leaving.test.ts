import { expect, test } from 'vitest';
import { until } from './site.ts';
import { says, siteOf } from './sites.ts';

const NO_KEEPER = { config: { robot: { keeper: false } } };

test.each(['/quit', 'SIGTERM'])(
  '%s halts a robot with no positions that a finished Task has left moving',
  async (how) => {
    const site = await siteOf('factory', { config: { rig: { positions: false } }, calls: [['set_off']] });
    const thea = await site.moving();
    await until(() => thea.events('done').length);
    if (how === 'SIGTERM') thea.child.kill(how);
    else thea.type(how);
    await thea.ended;
    expect([site.robot.speed, site.journal().includes('"held"')]).toEqual([0, false]);
  },
);

test('an idle Thea halts the robot of one that dies in mid-motion', async () => {
  const site = await siteOf('http', NO_KEEPER);
  const idle = site.start([]);
  await idle.says('robot mode');
  (await site.moving()).child.kill('SIGKILL');
  await idle.says('Thea stopped while drive');
  await until(() => !site.robot.speed);
});

test('an idle Thea with a server of its own says that it cannot, and confirms nothing', async () => {
  const site = await siteOf('stdio');
  const idle = site.start([]);
  await idle.says('robot mode');
  (await site.moving()).child.kill('SIGKILL');
  await idle.says('cannot halt what it started');
  expect(site.journal()).not.toContain('"confirmed"');
});

test.each(['http', 'factory'] as const)(
  'stop --all, from elsewhere, halts the %s robot of a dead Thea',
  async (kind) => {
    const site = await siteOf(kind, NO_KEEPER);
    const thea = await site.moving();
    thea.child.kill('SIGKILL');
    await thea.ended;
    expect(await site.run(['stop', '--all'], site.elsewhere)).toMatchObject(says(0, /Halt confirmed by this command/));
    expect(site.robot.speed).toBe(0);
  },
);
