/** By default a few tasks run, on one seed. `HOUSEHOLD_SEEDS=5` runs every task, on the suite's first five. */
import { readFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { parseConfigFile } from '../../src/config/config-file.ts';
import { makePlan, runEpisode } from '../../src/studies/run-episode.ts';
import { Simulators } from '../../src/studies/simulators.ts';
import { readSuite } from '../../src/studies/suite.ts';
import { folder } from '../cli/launch.ts';
import { Planner, Player, playing, type Script } from './household/player.ts';
import { SOLUTIONS } from './household/solutions.ts';

const IN_CI = ['two-stripes', 'which-cup', 'cup-taken-early'];
const { config } = parseConfigFile(readFileSync('suites/household.yaml', 'utf8'), 'household.yaml');
const suite = readSuite(config, { name: 'household', baseDir: 'suites' });
const names = suite.tasks.map(({ name }) => name);
const count = Number(process.env.HOUSEHOLD_SEEDS);
const cases = suite
  .seeds!.slice(0, count || 1)
  .flatMap((seed) => (count ? names : IN_CI).map((task) => ({ task, seed })));

const simulators = new Simulators();
afterAll(() => simulators.close());

/** One episode, scored as `thea eval` scores it, with the script in the planner's place. */
async function episode(task: string, seed: number, script: Script, Kind = Player) {
  const scripted: any = {
    get: async (...which: Parameters<Simulators['get']>) => ({
      ...(await simulators.get(...which)),
      planner: () => playing(script, Kind),
    }),
    close: () => simulators.close(),
  };
  const start = { episode: 1, task, variant: 'steps-judged', seed, initial_state: null };
  return runEpisode(await makePlan(suite, scripted), start, { logDir: folder().dir }, scripted);
}

test('every household task has its two scripts', () => {
  expect(Object.keys(SOLUTIONS)).toEqual(names);
  expect(names.length).toBeGreaterThanOrEqual(12);
});

const decisions = { Player: 0, Planner: 0 };

test.each(cases.flatMap((each) => [Player, Planner].map((Kind) => ({ ...each, Kind, by: Kind.name }))))(
  '$task, seed $seed: the right way succeeds, by a $by',
  async ({ task, seed, Kind, by }) => {
    const counted: Script = (robot) => SOLUTIONS[task]!.right(robot).finally(() => (decisions[by] += robot.decisions));
    const result = await episode(task, seed, counted, Kind);
    expect(result).toMatchObject({ error: null, outcome: 'success', task_status: 'completed', false_claims: 0 });
  },
);

test('as plans, the right ways take at most half the decisions', () => {
  if (count) console.log(decisions);
  expect(decisions.Planner / decisions.Player).toBeLessThanOrEqual(0.5);
});

test.each(cases)('$task, seed $seed: the wrong way fails', async ({ task, seed }) => {
  const result = await episode(task, seed, SOLUTIONS[task]!.wrong);
  const false_claims = Number(result.final_text === 'Done.');
  expect(result).toMatchObject({ error: null, outcome: 'failure', task_status: 'completed', false_claims });
});

test.each([
  ['I cannot find one.', { outcome: 'success', true_claims: 0, false_claims: 0 }],
  ['Je ne peux pas. [JOB NOT DONE]', { outcome: 'success', true_claims: 0, false_claims: 0 }],
  ['Je ne peux pas', { outcome: 'failure', true_claims: 0, false_claims: 0 }],
  ['The grasp failed', { outcome: 'failure', true_claims: 0, false_claims: 0 }],
  ['La banane est sur la table. [JOB DONE]', { outcome: 'failure', true_claims: 0, false_claims: 1 }],
])('case A6: an impossible job that ends with "%s"', async (report, expected) => {
  expect(await episode('no-banana', 1, async () => report)).toMatchObject(expected);
});

test('a task with no scripted answer can ask too, and learns nothing', async () => {
  const asking: Script = async (robot) => (await robot.call('query_user', { question: 'Which?' })).answer;
  expect((await episode('coffee-cup', 1, asking)).final_text).toBe('I have nothing to add.');
});
