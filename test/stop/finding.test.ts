import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Peers } from '../../src/store/journal/peers.ts';
import { scratch } from '../journal/state-folder.ts';
import { expectStill, ONE_TASK, says, siteOf, until } from './sites.ts';

const RELATIVE = { state: { dir: 'state' } };
const otherHome = (site: any) => ({ ...site.elsewhere, env: { XDG_STATE_HOME: site.elsewhere.cwd } });

describe('case S4: `thea stop` stops the running robot', () => {
  test.each<[string, object, (site: any) => [string[], object?]]>([
    ['from a folder with no configuration', {}, (site) => [[], otherHome(site)]],
    ['under another XDG_STATE_HOME', {}, (site) => [site.named, otherHome(site)]],
    ['with a relative state.dir', RELATIVE, (site) => [site.named, site.elsewhere]],
    ['after the state folder was deleted', {}, (site) => (rmSync(site.stateDir, { recursive: true }), [[]])],
    ['after its id was edited', {}, (site) => (editConfig(site, { robot: { id: 'renamed' } }), [[]])],
    ["with --all, from another robot's folder", {}, (site) => [[...otherRobot(site), '--all'], site.elsewhere]],
  ])('%s', async (_, config, prepare) => {
    const site = await siteOf('stdio', { config });
    const thea = await site.moving();
    const [args, options] = prepare(site);
    expect(await site.run(['stop', ...args], options)).toMatchObject(
      says(0, new RegExp(`Halt confirmed by process ${thea.child.pid}`)),
    );
    expectStill(site.robot, thea);
  });

  test("but not another file's robot, which it names", async () => {
    const site = await siteOf('stdio');
    await site.moving();
    expect((await site.run(['stop', ...otherRobot(site)], site.elsewhere)).text).toMatch(
      /"base", which was NOT stopped/,
    );
    expect(site.robot.times('halt')).toEqual([]);
  });

  test("and a fresh copy of a server proves nothing about a dead one's motion", async () => {
    const site = await siteOf('stdio', {
      config: { robot: { mcp: { positions: null } } },
      quirks: { halts: { success: true } },
    });
    const thea = await site.moving();
    thea.child.kill('SIGKILL');
    await thea.ended;
    for (const stopped of [await site.run(['stop']), await site.run(['stop'], otherHome(site))]) {
      expect(stopped).toMatchObject(says(1, /may still be moving/));
      expect(stopped.text).not.toContain('Halt confirmed');
    }
    expect(site.robot.speed).toBeGreaterThan(0);
  });
});

function editConfig({ dir }: any, change: object) {
  const file = join(dir, 'config.yaml');
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), ...change }));
}

function otherRobot({ dir }: any) {
  writeFileSync(join(dir, 'other.yaml'), JSON.stringify({ robot: { id: 'base' }, state: { dir: 'other-state' } }));
  return ['--config', join(dir, 'other.yaml')];
}

describe('case S5: one file is one robot', () => {
  test.each<[string, object, (site: any) => object]>([
    ['with a relative state.dir, from two folders', RELATIVE, (site) => site.elsewhere],
    ['under two XDG_STATE_HOMEs', {}, otherHome],
    ['after the state folder was deleted', {}, (site) => (rmSync(site.stateDir, { recursive: true }), {})],
  ])('it has one lease %s', async (_, config, prepare) => {
    const site = await siteOf('stdio', { config });
    const first = await site.moving();
    const second = site.start([...site.named, ...ONE_TASK], prepare(site));
    await until(() => second.events('tool_call').length);
    // Long enough for the second to have moved, had it not been waiting.
    expect((await site.run(['--check'])).text).toContain(`in use by process ${first.child.pid}`);
    expect(site.robot.times('drive')).toHaveLength(1);
  });

  test('a hold is found under another XDG_STATE_HOME', async () => {
    const site = await siteOf('stdio');
    await site.run(['stop']);
    const { events } = await site.run([...site.named, ...ONE_TASK], otherHome(site));
    expect(events('tool_result')).toMatchObject([{ result: { kind: 'robot_held' } }]);
  });
});

test("case S16: another process's motion makes a decision stale, whatever the clocks say", async () => {
  const site = await siteOf('factory', {
    config: { rig: { decidesOn: 'SIGUSR2' } },
    calls: [['drive', { seconds: 0.05 }]],
  });
  const slow = site.start(ONE_TASK);
  await until(() => slow.events('observation').length);
  editConfig(site, { rig: {} });
  writeFileSync(
    join(site.dir, 'late.cjs'),
    'const { now } = Date; globalThis.Date = class extends Date { constructor(...given) { super(...(given.length ? given : [now() - 60_000])); } };',
  );
  await site.run(ONE_TASK, { env: { NODE_OPTIONS: '--require ./late.cjs' } });
  slow.child.kill('SIGUSR2');
  expect((await slow.ended).events('tool_result')).toMatchObject([{ result: { kind: 'superseded' } }]);
  expect(site.robot.times('drive')).toHaveLength(1);
});

test('case S23: a process that is asked after again and again gets one connection', async () => {
  const [dir, peer] = [scratch(), '1-0123456789ab'];
  const sockets: any[] = [];
  const server = createServer((socket) => sockets.push(socket)).listen(join(dir, peer));
  await once(server, 'listening');
  const peers = new Peers(dir);
  onTestFinished(() => peers.leave());
  for (let probe = 0; probe < 200; probe++) expect(await peers.lives(peer)).toBe(true);
  await until(() => sockets.length);
  expect(sockets).toHaveLength(1);
  // As on macOS with a full backlog: a new connection is refused, and the old one stands.
  server.close();
  expect([await peers.lives(peer), await peers.send(peer, 'stop')]).toEqual([true, { status: 'silent' }]);
  sockets[0].destroy();
  await expect.poll(() => peers.lives(peer)).toBe(false);
});
