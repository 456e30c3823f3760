/** A robot is its hardware. Each controller keeps its own record, and all the Theas of a test are one user's. */
import { cpSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { createHarness } from '../../src/index.ts';
import { connect } from '../../src/robot.ts';
import { MCP_SERVER } from '../stop/site.ts';
import { ONE_TASK, says, siteOf } from '../stop/sites.ts';
import { call, runTask, scripted } from '../support/rig.ts';

const NO_ID = { robot: { id: undefined, keeper: false } };
const SHORT = [['drive', { seconds: 0.05, speed_m_s: 0.2 }]];
const NEVER = { says: 'Never drive.', states: { parked: { forbid: ['drive'] } } };

const configOf = (dir: string) => JSON.parse(readFileSync(join(dir, 'config.yaml'), 'utf8'));
function edit(dir: string, change: (config: any) => unknown, to = 'config.yaml') {
  const config = configOf(dir);
  change(config);
  writeFileSync(join(dir, to), JSON.stringify(config));
  return ['--config', join(dir, to)];
}
function copyOf(site: any) {
  const cwd = join(site.dir, 'copy');
  mkdirSync(cwd);
  for (const name of ['config.yaml', '.env']) cpSync(join(site.dir, name), join(cwd, name));
  return { cwd };
}
const kindOf = ({ events }: any) => events('tool_result').map(({ result }: any) => result.kind ?? 'ran');
const drives = (site: any) => site.robot.times('drive').length;

describe('case I1: two robots in two folders, with no robot.id', () => {
  test.each(['stdio', 'http'] as const)('are stopped and recovered one by one, over %s', async (kind) => {
    const left = await siteOf(kind, { config: NO_ID });
    const { HOME, THEA_RUNTIME_DIR } = left.env;
    const right = await siteOf(kind, { config: NO_ID, env: { HOME, THEA_RUNTIME_DIR } });
    const theas = [await left.moving(), await right.moving()];
    expect(await right.run(['stop'])).toMatchObject(says(0, new RegExp(`confirmed by process ${theas[1]!.child.pid}`)));
    expect([left.robot.speed > 0, left.robot.times('halt'), right.robot.speed]).toEqual([true, [], 0]);

    await left.run(['stop']);
    expect((await right.run(['recover', '--yes'])).code).toBe(0);
    expect(kindOf(await left.run(ONE_TASK))).toEqual(['robot_held']);
    await right.moving(ONE_TASK);
  });

  test('and so are two that `thea init` has given one id', async () => {
    const left = await siteOf('stdio', { calls: SHORT });
    const { HOME, THEA_RUNTIME_DIR } = left.env;
    const right = await siteOf('stdio', { calls: SHORT, env: { HOME, THEA_RUNTIME_DIR } });
    await left.run(ONE_TASK);
    expect((await right.run(ONE_TASK)).text).toContain('taken for another robot');
    await left.run(['stop']);
    expect(kindOf(await right.run(ONE_TASK))).toEqual(['ran']);
  });

  test('a halt confirms only the hardware that it reached', async () => {
    const [site, other] = [
      await siteOf('http', { config: NO_ID }),
      await siteOf('http', { quirks: { halts: 'throws' } }),
    ];
    await site.moving();
    edit(site.dir, (config) =>
      Object.assign(config, { servers: configOf(other.dir).servers, safety: { halt_timeout_sec: 1 } }),
    );
    expect(await site.run(['stop'])).toMatchObject(says(1, /NOT confirmed by this command/));
    expect(other.robot.times('halt').length).toBeGreaterThan(0);
  });
});

describe('case I2: a held robot stays held', () => {
  const changes: [string, (site: any) => object | void][] = [
    ['under a robot.id', (site) => void edit(site.dir, (config) => (config.robot.id = 'renamed'))],
    ['under a state.dir', (site) => void edit(site.dir, (config) => (config.state = { dir: 'state' }))],
    [
      'after a restart under another XDG_STATE_HOME',
      (site) => ({ env: { XDG_STATE_HOME: site.elsewhere.cwd, THEA_RUNTIME_DIR: join(site.dir, 'new') } }),
    ],
  ];

  test.each((['stdio', 'factory'] as const).flatMap((kind) => changes.map((change) => [kind, ...change] as const)))(
    '%s: %s',
    async (kind, _, change) => {
      const site = await siteOf(kind, { config: NO_ID, calls: SHORT });
      await site.run(['stop']);
      const options = change(site);
      expect([kindOf(await site.run(ONE_TASK, options)), drives(site)]).toEqual([['robot_held'], 0]);
      await site.run(['recover', '--yes'], options);
      expect(kindOf(await site.run(ONE_TASK, options))).toEqual(['ran']);
    },
  );

  test('from a copied folder that spells its URL otherwise, and from a program', async () => {
    const site = await siteOf('http', { config: NO_ID });
    await site.run(['stop']);
    const copy = copyOf(site);
    edit(copy.cwd, (config) => {
      config.servers[0].url = config.servers[0].url.replace('127.0.0.1', 'localhost');
      config.robot.id = 'another';
    });
    expect(kindOf(await site.run(ONE_TASK, copy))).toEqual(['robot_held']);

    vi.stubEnv('THEA_HOME', join(site.dir, '.thea'));
    const { servers, robot } = configOf(site.dir);
    const model = () => scripted(call('drive'));
    for (const harness of [
      await createHarness({ servers, robot }, { model: model() }),
      await createHarness({}, { ...(await connect({ servers, robot })), model: model() }),
    ])
      expect((await runTask(harness).finally(() => harness.close())).results).toMatchObject([{ kind: 'robot_held' }]);
    vi.unstubAllEnvs();
    expect(drives(site)).toBe(0);
  });

  test.each([
    ['--same', 'robot_held'],
    ['--new', 'ran'],
  ])('a copied folder with its own server is in doubt, until `thea identify %s`', async (word, kind) => {
    const site = await siteOf('stdio', { config: NO_ID, calls: SHORT });
    await site.run(['stop']);
    const copy = copyOf(site);
    for (const args of [ONE_TASK, ['recover', '--yes']])
      expect(await site.run(args, copy)).toMatchObject(says(2, /thea identify --same.*thea identify --new/));
    const halts = site.robot.times('halt').length;
    await site.run(['stop'], copy);
    expect([site.robot.times('halt').length > halts, drives(site)]).toEqual([true, 0]);
    expect((await site.run(['identify', word], copy)).code).toBe(0);
    expect([kindOf(await site.run(ONE_TASK, copy)), kindOf(await site.run(ONE_TASK))]).toEqual([
      [kind],
      ['robot_held'],
    ]);
  });

  test('when its folder is moved with its journal in it', async () => {
    const site = await siteOf('http', { config: { ...NO_ID, state: { dir: 'state' } } });
    await site.run(['stop']);
    const moved = copyOf(site);
    renameSync(join(site.dir, 'state'), join(moved.cwd, 'state'));
    expect(kindOf(await site.run(ONE_TASK, moved))).toEqual(['robot_held']);
  });

  test('when it was stopped under another name while the map could not be read', async () => {
    const site = await siteOf('stdio', { calls: SHORT });
    const other = edit(site.dir, (config) => (config.robot.id = 'other'), 'other.yaml');
    for (const flags of [[], other]) await site.run([...flags, ...ONE_TASK]);
    const map = join(site.env.HOME, '.thea', 'robots.json');
    const sound = readFileSync(map);
    writeFileSync(map, '{"vers');
    await site.run(['stop', ...other]);
    writeFileSync(map, sound);
    expect(await site.run(ONE_TASK)).toMatchObject({ code: 2, text: expect.stringMatching(/held.*thea recover/) });
    expect(drives(site)).toBe(2);
    expect((await site.run(['recover', '--yes'])).code).toBe(0);
    expect(kindOf(await site.run(ONE_TASK))).toEqual(['ran']);
  });

  test('and cannot be forgotten; a map that cannot be read lets nothing move, and keeps no stop back', async () => {
    const site = await siteOf('stdio');
    await site.run(['stop']);
    expect(await site.run(['identify', '--forget'])).toMatchObject(says(1, /thea recover/));
    await site.run(['recover', '--yes']);
    const thea = await site.moving();
    writeFileSync(join(site.dir, '.thea/robots.json'), '{"version": 1, "rob');
    expect(await site.run(ONE_TASK)).toMatchObject(says(2, /map of robots.*cannot be read/));
    expect((await site.run(['stop'])).text).toContain(`Halt confirmed by process ${thea.child.pid}`);
  });
});

describe("case I3: a robot's limits bind every file", () => {
  test.each([
    [{ rules: { never: NEVER } }, 'rule_violation'],
    [{ sandbox: { drive: { speed_m_s: { max: 0.02 } } } }, 'sandbox_violation'],
    [{ approval: { tools: 'motion', timeout_sec: 0.1 } }, expect.stringMatching(/^approval_/)],
  ])('%j binds an older copy, until the file that set it drops it', async (controls, kind) => {
    const site = await siteOf('stdio', { config: { controls }, calls: SHORT });
    const older = edit(site.dir, (config) => (config.controls = { approval: { timeout_sec: 0.1 } }), 'older.yaml');
    await site.run(ONE_TASK);
    const bound = await site.run([...older, ...ONE_TASK]);
    expect([kindOf(bound), drives(site)]).toEqual([[kind], 0]);
    expect(bound.text).toContain('config.yaml has set on this robot bind here too');
    edit(site.dir, (config) => delete config.controls);
    expect([kindOf(await site.run(ONE_TASK)), kindOf(await site.run([...older, ...ONE_TASK]))]).toEqual([
      ['ran'],
      ['ran'],
    ]);
  });

  test('another file cannot loosen a bound or redefine a rule, and a plain copy does not pin them', async () => {
    const controls = { rules: { never: NEVER }, sandbox: { drive: { speed_m_s: { max: 0.02 } } } };
    const site = await siteOf('stdio', { config: { controls }, calls: SHORT });
    const same = edit(site.dir, () => {}, 'same.yaml');
    const looser = edit(
      site.dir,
      (config) => (config.controls = { sandbox: { drive: { speed_m_s: { max: 2 } } } }),
      'looser.yaml',
    );
    const redefined = edit(
      site.dir,
      (config) => (config.controls.rules.never.states.parked.forbid = []),
      'redefined.yaml',
    );
    for (const file of [[], same, looser, redefined])
      expect(kindOf(await site.run([...file, ...ONE_TASK]))).toEqual(['rule_violation']);
    edit(site.dir, (config) => delete config.controls);
    expect(kindOf(await site.run(ONE_TASK))).toEqual(['ran']);
  });

  test('a suite in another folder is bound too', async () => {
    const site = await siteOf('http', { config: { ...NO_ID, controls: { rules: { never: NEVER } } }, calls: SHORT });
    await site.run(ONE_TASK);
    const { servers, robot, llm } = configOf(site.dir);
    const suite = {
      version: 1,
      servers,
      robot,
      llm,
      seeds: { first: 1, count: 1 },
      tasks: [{ name: 'go', instruction: 'go' }],
    };
    writeFileSync(join(site.elsewhere.cwd, 'suite.yaml'), JSON.stringify(suite));
    const study = await site.run(['eval', 'suite.yaml'], { ...site.elsewhere, input: 'clear\nno\n' });
    expect([study.text, drives(site)]).toEqual([expect.stringContaining('[1/1]'), 0]);
  });
});

describe('case I4: what has run as a real robot is no simulator', () => {
  const SIMULATE = ['--mode', 'simulation', ...ONE_TASK];

  test('a server that is marked `simulated`, in a file or in a suite', async () => {
    const site = await siteOf('http', { config: NO_ID, calls: SHORT });
    await site.run(['stop']);
    const { servers, robot, llm } = configOf(site.dir);
    const write = (name: string, content: object) =>
      writeFileSync(join(site.elsewhere.cwd, name), JSON.stringify(content));
    write('sim.yaml', { llm, servers: [{ ...servers[0], simulated: true }] });
    write('suite.yaml', {
      version: 1,
      simulated: true,
      servers,
      robot,
      llm,
      seeds: { first: 1, count: 1 },
      tasks: [{ name: 'go', instruction: 'go' }],
    });
    for (const args of [
      ['--config', 'sim.yaml', ...SIMULATE],
      ['eval', 'suite.yaml'],
    ])
      expect(await site.run(args, site.elsewhere)).toMatchObject(says(2, /has run as the real robot/));
    expect(kindOf(await site.run(['--config', 'sim.yaml', ...ONE_TASK], site.elsewhere))).toEqual(['robot_held']);
    expect(drives(site)).toBe(0);
  });

  test('a factory, whether .env calls it real or it has run so; one that has not still simulates', async () => {
    const site = await siteOf('factory', { calls: SHORT });
    const named = [...SIMULATE, '--harness-factory', join(MCP_SERVER, '../factory.mjs')];
    expect(await site.run(SIMULATE)).toMatchObject(says(2, /is a real robot/));
    expect(kindOf(await site.run(named))).toEqual(['ran']);
    await site.run(ONE_TASK);
    expect(await site.run(named)).toMatchObject(says(2, /has run as the real robot/));
    expect(drives(site)).toBe(2);
    await site.run(['identify', '--forget']);
    expect(kindOf(await site.run(named))).toEqual(['ran']);
  });
});
