import { describe, expect, test } from 'vitest';
import { isRunning } from '../mcp/servers.ts';
import { keeperOf } from './site.ts';
import { ONE_TASK, says, siteOf, until } from './sites.ts';

const ASKED = { robot: { keeper: true } };
const KEPT = [
  ['ros', {}],
  ['http', {}],
  ['factory', ASKED],
] as const;

describe.each(KEPT)('on a %s robot, the keeper', (kind, config) => {
  test("outlives a kill of Thea's whole group, halts the robot, and leaves", async () => {
    const site = await siteOf(kind, { config });
    const { child } = await site.moving();
    const keeper = keeperOf(child)!;
    process.kill(-child.pid!, 'SIGKILL');
    await until(() => site.robot.speed === 0 && !site.robot.goal);
    await until(() => !isRunning(keeper));
  });

  test('halts it when Thea freezes, and Thea then starts nothing until it is recovered', async () => {
    const site = await siteOf(kind, { config });
    const thea = await site.moving([]);
    thea.child.kill('SIGSTOP');
    await until(() => site.robot.speed === 0 && !site.robot.goal);
    thea.child.kill('SIGCONT');
    await thea.says('is latched: Thea was silent');
    await thea.says('Aborted');
    for (const line of ['/resume', 'go', 'go']) thea.type(line);
    await thea.says('An operator must run `thea recover`');
    expect(site.robot.speed).toBe(0);
    expect(await site.run(['recover', '--yes'])).toMatchObject(says(0, /may move again/));
  });
});

describe('the keeper', () => {
  test('halts between two segments too', async () => {
    const site = await siteOf('factory', { config: ASKED, quirks: { judgeMs: 60_000 }, calls: [['policy']] });
    const { child } = await site.moving();
    await until(() => site.robot.times('verdict').length);
    child.kill('SIGKILL');
    await until(() => site.robot.speed === 0);
  });

  test('sends nothing, not even a heartbeat, when no call is open, and leaves with Thea', async () => {
    const site = await siteOf('factory', { config: ASKED, calls: [['drive', { seconds: 0.05 }], ['wait']] });
    const thea = await site.moving();
    await until(() => thea.events('tool_call')[1]);
    const keeper = keeperOf(thea.child)!;
    thea.child.kill('SIGKILL');
    const { at } = await thea.ended;
    await until(() => !isRunning(keeper));
    expect(site.robot.record.filter((each: any) => each.command === 'halt' || each.at > at + 50)).toEqual([]);
  });

  test('goes on trying after Thea has given up and exited', async () => {
    const site = await siteOf('http', { config: { safety: { halt_timeout_sec: 1 } }, quirks: { halts: 'throws' } });
    const thea = await site.moving(ONE_TASK);
    thea.child.kill('SIGTERM');
    await thea.ended;
    site.robot.halts = 'waits';
    await until(() => site.robot.speed === 0);
  });

  test('is started again if it dies', async () => {
    const site = await siteOf('http');
    const thea = await site.moving([]);
    process.kill(keeperOf(thea.child)!, 'SIGKILL');
    await thea.says('The keeper has died');
    await until(() => keeperOf(thea.child, 'thea-keeper'));
    thea.child.kill('SIGKILL');
    await until(() => site.robot.speed === 0);
  });

  test.each([
    ['http', { robot: { keeper: false } }],
    ['stdio', {}],
    ['factory', {}],
  ] as const)('is not there for a %s robot with %j', async (kind, config) => {
    const { child } = await (await siteOf(kind, { config })).moving();
    expect(keeperOf(child)).toBeUndefined();
  });

  test('that was asked for and cannot reach the robot is named at the start', async () => {
    const site = await siteOf('stdio', { config: ASKED });
    expect((await site.run([])).text).toContain('there is no keeper');
    expect(await site.run(['--check'])).toMatchObject(says(2, /robot.keeper is set/));
  });
});
