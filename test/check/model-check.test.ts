import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { PRODUCTION } from '../../src/check/slots.ts';
import { explore } from '../../src/check/explore.ts';
import { FAULTS } from '../../src/check/faults.ts';
import { checkRun, PROPERTIES } from '../../src/check/index.ts';
import { checkCharts, checkMutant, MUTANT_BOUNDS } from '../../src/check/model-check.ts';
import { allMutants, drawMutants } from '../../src/check/mutants.ts';
import { plant } from '../../src/check/plant.ts';
import { RealActors } from '../../src/check/replay.ts';
import { System } from '../../src/check/system.ts';
import { readRunLog } from '../../src/store/run-log/read.ts';
import { judging, PICK, pickTool, rig, runTask, scripted } from '../support/rig.ts';
import * as embedded from '../../src/embed.ts';
import { routineMachine } from '../../src/machines/routine.ts';

const dir = mkdtempSync(join(tmpdir(), 'thea-check-'));
afterAll(() => rmSync(dir, { recursive: true }));
const thea = (...args: string[]) =>
  spawnSync(process.execPath, ['dist/cli/main.js', 'model-check', ...args], { encoding: 'utf8' });
const SMALL = { sessions: 1 as const, turns: 1, segments: 1, extras: [] };
const faulty = (name: string) => plant(FAULTS.find((fault) => fault.name === name)!);

test('the charts that are checked are the charts that run', () => {
  for (const [name, { config, implementations }] of Object.entries(PRODUCTION)) {
    // The keeper's two charts get their actors where they run.
    if (name.startsWith('keeper')) continue;
    const machine = ({ ...embedded, routineMachine } as any)[`${name}Machine`];
    expect(machine.config).toBe(config);
    for (const kind of ['guards', 'actions', 'delays'] as const)
      expect(machine.implementations[kind]).toEqual(implementations[kind]);
  }
});

test('every property holds, every transition is replayed, and every planted fault is caught by its property', async () => {
  const { status, stdout } = thea('--json', '--planted', '--save', join(dir, 'traces'));
  const report = JSON.parse(stdout);
  const names = Object.keys(PROPERTIES);
  expect(report.properties).toEqual(names.map((name) => ({ name, holds: true })));
  expect(report.bounds).toMatchObject([
    { sessions: 1, turns: 3, segments: 3 },
    { sessions: 2, turns: 1, segments: 2 },
    {},
    {},
    { extras: ['motions', 'options'] },
    { extras: ['goals'] },
    { extras: ['rest', 'motions'] },
    { extras: ['rest', 'others'] },
    { extras: ['rest', 'debugger'] },
    { extras: ['routines', 'crashes'] },
    { routine: true },
    { keeper: true },
    { processes: 2 },
  ]);
  expect(report.unreached).toEqual([]);
  expect(report.replay.covered).toBe(report.replay.total);
  expect(report.planted).toMatchObject(FAULTS.map(({ name, property }) => ({ name, property, caught: true })));
  expect(new Set(FAULTS.map(({ property }) => property))).toEqual(new Set(names));
  expect(report.planted.filter(({ spans }: any) => spans.length > 1).length).toBeGreaterThanOrEqual(5);
  expect(status).toBe(0);

  const saved = readdirSync(join(dir, 'traces'));
  expect(saved).toHaveLength(FAULTS.length);
  const { events } = await readRunLog(join(dir, 'traces', 'skipped-calls-get-no-result.jsonl'));
  expect(checkRun(events)[0]).toMatchObject({ property: 'one_result_per_call' });
}, 600_000);

test('a property that fails gives its shortest trace in words', async () => {
  const { properties } = await checkCharts([SMALL], { charts: faulty('a Turn starts at its decision') });
  expect(properties.find(({ name }) => name === 'fresh_evidence')).toMatchObject({
    holds: false,
    trace: [
      'A: recovery ends',
      'A: the user gives an instruction',
      'A: building the context ends',
      'A: the model writes its report',
      'so the model decided without fresh evidence',
    ],
  });
});

test('the replay fails when the real actors are not the model', async () => {
  const system = new System(PRODUCTION, SMALL);
  const stage = new RealActors(faulty('a Turn starts at its decision'), SMALL);
  await expect(stage.replay(system, explore(system).witnesses().at(-1)!)).rejects.toThrow(/differ after/);
});

test('bounds are flags, the output states them, and what they leave unreached is listed', () => {
  const { stdout, status } = thea('--turns', '1', '--segments', '1');
  expect(stdout).toMatch(/1 session, 1 Turn, 1 segment: [\d,]+ states/);
  expect(stdout).toContain('state tool-execution.approving');
  expect([status, thea('--turns', '0').status, thea('--with', 'luck').status]).toEqual([0, 2, 2]);
});

describe('mutants', () => {
  const named = (name: string) => allMutants(1).find((mutant) => mutant.name === name)!;

  test('are of every kind and from every chart, each builds, and a seed always draws the same', () => {
    const all = allMutants(1);
    expect(new Set(all.map(({ name }) => name)).size).toBe(all.length);
    expect(new Set(all.flatMap(({ edits }) => Object.keys(edits)))).toEqual(new Set(Object.keys(PRODUCTION)));
    for (const kind of ['drop the transition', 'drop action', 'drop the guard', 'drop the timer', 'negate', 'go to'])
      expect(all.some(({ name }) => name.includes(kind))).toBe(true);
    for (const mutant of all) plant(mutant);
    const draw = (seed: number) => drawMutants(20, seed).map(({ name }) => name);
    expect(draw(2)).toEqual(draw(2));
    expect(draw(2)).not.toEqual(draw(3));
  });

  test('no edit at all is not caught, so the score is of the edits', () => {
    expect(checkMutant({ name: 'none', edits: {} }, MUTANT_BOUNDS.slice(0, -2))).toMatchObject({ caught: false });
  }, 200_000);

  test('one is caught by a violation with its trace, or by what it leaves unreached', () => {
    expect(
      checkMutant(named('turn.deciding after modelTimeout #2: drop action 2, endTask model_call_failed')),
    ).toMatchObject({
      property: 'endings_are_true',
      trace: expect.arrayContaining(['the modelTimeout timer fires in A.turn.deciding']),
    });
    const shadowing = named('task.releasing on released #2: drop the guard');
    expect(checkMutant(shadowing, [SMALL])).toMatchObject({
      trace: [expect.stringContaining('task.releasing on released #3')],
    });
  });

  test('--json lists them', () => {
    const { mutants } = JSON.parse(
      thea('--turns', '1', '--segments', '1', '--mutants', '2', '--seed', '7', '--json').stdout,
    );
    expect(mutants).toMatchObject(
      drawMutants(2, 7).map(({ name }) => ({ name, caught: true, trace: expect.any(Array) })),
    );
  });
});

describe('--log', () => {
  async function check(edit: (events: any[]) => any[]) {
    const { events } = await runTask(
      await rig({ model: scripted(PICK), tools: [pickTool({ segmented: true })], evaluator: judging('process') }),
    );
    const file = join(dir, 'run.jsonl');
    writeFileSync(
      file,
      edit(events)
        .map((event) => `${JSON.stringify(event)}\n`)
        .join(''),
    );
    return thea('--log', file);
  }
  const without = (type: string) => (events: any[]) => events.filter((event) => event.type !== type);

  test('passes a real run', async () => {
    expect(await check((events) => events)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('properties hold'),
    });
  });

  test.each([
    ['verdict', 'one_verdict_per_segment'],
    ['safety_check', 'admitted_segments'],
    ['done', 'every_task_ends'],
  ])('fails a run with no %s', async (type, property) => {
    expect(await check(without(type))).toMatchObject({
      status: 1,
      stdout: expect.stringContaining(`FAILS  ${property}`),
    });
  });

  test('fails a run that moves though its look has failed', async () => {
    const blind = (events: any[]) =>
      events.map((event) => (event.type === 'observation' ? { ...event, status: 'unavailable' } : event));
    expect((await check(blind)).stdout).toContain('FAILS  fresh_evidence');
  });

  test('refuses a file with no events, rather than pass it', async () => {
    expect((await check(() => [])).status).toBe(2);
  });
});
