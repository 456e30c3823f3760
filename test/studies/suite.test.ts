import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseConfigFile } from '../../src/cli/config-file.ts';
import { parseConfig } from '../../src/protocols/parse-config.ts';
import { episodesOf, readSuite } from '../../src/studies/suite.ts';
import { folder } from '../cli/launch.ts';
import { BOTTLE, EVAL } from './study.ts';

const DEFAULTS = { name: 'suite', baseDir: '/' };
const LIBERO = { simulation: { benchmark: 'libero' }, tasks: [{ name: 'soup', task_id: 0 }] };
const read = (changes: object) =>
  readSuite(
    parseConfig({ version: 1, llm: { provider: 'planner' }, seeds: [1], tasks: [BOTTLE], ...changes }),
    DEFAULTS,
  );
const variant = (settings: object) => ({ variants: [{ name: 'one', ...settings }] });

test.each(readdirSync('suites').filter((name) => name.endsWith('.yaml')))('suites/%s is a suite', (name) => {
  const { config, problems } = parseConfigFile(readFileSync(`suites/${name}`, 'utf8'), name);
  expect(problems).toEqual([]);
  expect(episodesOf(readSuite(config, DEFAULTS)).length).toBeGreaterThan(1);
});

test('a suite is tasks × starts × variants, and the policy alone is first wherever it was written', () => {
  const variants = [{ name: 'thea' }, { name: 'alone', policy_alone: true }];
  const suite = read({ ...LIBERO, seeds: [7], initial_states: { first: 3, count: 2 }, variants });
  expect(episodesOf(suite).map((each) => Object.values(each).join(' '))).toEqual([
    '1 soup alone 7 3',
    '2 soup thea 7 3',
    '3 soup alone 7 4',
    '4 soup thea 7 4',
  ]);
});

test("a variant's sections go on top of the suite's, but another provider gets nothing of the first", () => {
  const { variants } = read({
    llm: { provider: 'openai', model: 'first', api_key_env: 'FIRST_KEY' },
    variants: [
      { name: 'warm', config: { llm: { temperature: 1 } } },
      { name: 'other', config: { llm: { provider: 'anthropic' } } },
    ],
  });
  expect(variants[0]!.config.llm).toMatchObject({ model: 'first', temperature: 1 });
  expect(JSON.stringify(variants[1]!.config.llm)).not.toMatch(/first/i);
});

test.each([
  [{ version: 2 }, 'version: a suite starts with `version: 1`'],
  [{ seeds: undefined }, 'seeds: say where episodes start'],
  [{ seeds: 20 }, 'seeds: expected a list of whole numbers, or a range'],
  [{ seeds: [1, 1] }, 'listed twice'],
  [{ seeds: { count: 1e12 } }, 'seeds'],
  [{ seeds: { count: 60_000 } }, 'this makes 120000 episodes'],
  [{ initial_states: [0] }, 'this is for LIBERO'],
  [{ tasks: [BOTTLE, BOTTLE] }, 'tasks.1.name: this name is used twice'],
  [{ tasks: [{ ...BOTTLE, goal: {} }] }, 'say where something must be'],
  [{ tasks: [{ ...BOTTLE, goal: { botle: 'table' } }] }, 'The nearest known key is "bottle"'],
  [{ tasks: [{ name: 'bare' }] }, 'needs `instruction` and `goal`'],
  [{ tasks: [{ ...BOTTLE, scene: 'garden' }] }, 'tasks.0.scene'],
  [{ tasks: [{ ...BOTTLE, goal: { jar: 'table' } }] }, '"jar" is not in the home without a `scene`'],
  [{ tasks: [{ ...BOTTLE, impossible: true }] }, 'an impossible job has no goal'],
  [{ tasks: [{ ...BOTTLE, unchanged: ['bottle'] }] }, 'the goal already says where "bottle" must be'],
  [{ ...LIBERO, tasks: [{ name: 'soup', task_id: 0, scene: 'plain' }] }, 'this is for the built-in world'],
  [{ ...LIBERO, tasks: [{ name: 'bare' }] }, 'needs `task_id`'],
  [{ llm: {} }, '"thea" needs a model'],
  [{ llm: { provider: 'openai', api_key: 'secret' } }, 'llm.api_key: a suite is saved with its results'],
  [{ servers: [{ command: 'arm' }] }, 'servers: a study runs only in simulation'],
  [variant({ config: { robot: { id: 'arm' } } }), 'variants.0.config.robot: a study runs only in simulation'],
  [variant({ config: { llm: { modle: 'x' } } }), 'variants.0.config.llm.modle: unknown key'],
  [variant({ config: { max_turns: 3 } }), 'a variant cannot set this'],
  [variant({ min_sucess_rate: 1 }), 'The nearest known key is "min_success_rate"'],
  [variant({ min_success_rate: 90 }), 'a share from 0 to 1'],
  [variant({ evaluator: 'model' }), 'the planner cannot judge'],
  [variant({ evaluator: 'none', evaluator_accuracy: 0.9 }), 'needs `evaluator: simulator`'],
  [variant({ policy_alone: true, evaluator: 'simulator' }), 'the policy alone has no evaluator'],
])('%j is refused', (changes, message) => {
  expect(() => read(changes)).toThrow(message);
});

test('a mistake is named with its file and line, also in a file that Windows saved', async () => {
  const text = readFileSync('suites/smoke.yaml', 'utf8').replace('{ key: table }', '{ key: tabel }');
  const line = text.split('\n').findIndex((each) => each.includes('tabel')) + 1;
  const { run } = folder({ 'suite.yaml': Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le') });
  const { code, stderr } = await run(EVAL);
  expect(stderr).toContain(`suite.yaml:${line}: tasks.1.goal.key:`);
  expect(code).toBe(2);
});
