import { appendFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { readRunLog } from '../../src/store/run-log/read.ts';
import { MOCK, replay } from '../cli/launch.ts';
import { KEY, loopbackOpenAI } from '../support/loopback-openai.ts';
import { BOTTLE, EVAL, PATIENT, served, SLOW, SPONGE, study, WITH_KEY } from './study.ts';

const never = () => new Promise<never>(() => {});
const keyed = { env: WITH_KEY };

test('after a missed grasp only the evaluated variant recovers, and every log can be read', SLOW, async () => {
  const { run, dir, attempts, summary } = study({
    llm: { provider: 'planner' },
    seeds: [6],
    variants: [
      { name: 'alone', policy_alone: true },
      { name: 'unjudged', evaluator: 'none' },
      { name: 'judged', min_success_rate: 1 },
    ],
  });
  const { code, stdout } = await run([...EVAL, '--workers', '2']);
  expect(stdout).toContain('Passed: judged');
  expect(code).toBe(0);
  expect(summary().overall.scores).toMatchObject([
    { variant: 'alone', failures: 1, mean_turns: 0, true_passes: 0 },
    { variant: 'unjudged', failures: 1, true_passes: 0 },
    { variant: 'judged', successes: 1, true_failures: 1, false_passes: 0, false_failures: 0 },
  ]);
  expect(summary().overall.comparisons[1]).toMatchObject({ first: 'alone', second: 'judged', only_second: 1 });
  for (const { log } of attempts()) {
    const { events, damaged } = await readRunLog(join(dir, 'studies/suite', log!));
    expect([events.at(-1)?.type, damaged]).toEqual(['done', []]);
  }
});

test("success is the simulator's word, whatever the model and the evaluator say", SLOW, async () => {
  const judge = await loopbackOpenAI(() => ({ text: '{"status":"success","evidence":["It looks fine."]}' }));
  const { run, attempts, result } = study(
    {
      llm: { provider: 'planner' },
      evaluation: { llm: served(judge) },
      seeds: [6],
      tasks: [{ name: 'grasp', instruction: 'pick up the bottle', goal: { bottle: 'gripper' } }],
      max_turns: 6,
      variants: [
        { name: 'boaster', config: { llm: { provider: 'mock', replay_path: 'boast.jsonl' } }, min_success_rate: 0.5 },
        { name: 'flattered', evaluator: 'model' },
        { name: 'always-wrong', evaluator_accuracy: 0 },
        { name: 'rubber-stamp', evaluator: 'always_pass' },
      ],
    },
    { 'boast.jsonl': replay({ text: 'I am holding the bottle. [JOB DONE]' }) },
  );
  const { code, stdout } = await run(EVAL, keyed);
  const [boaster, flattered, wrong, stamped] = attempts();
  expect(boaster).toMatchObject({ outcome: 'failure', task_status: 'completed', false_claims: 1 });
  expect(stdout).toMatch(/False claims\nboaster .* 1 of 1\n/);
  expect(result('report.html')).toMatch(/<summary>False claims \(3\).*I am holding the bottle/);
  expect(flattered).toMatchObject({ outcome: 'failure', true_failures: 0, input_tokens: 100 * judge.requests.length });
  expect(flattered!.false_passes).toBeGreaterThan(0);
  expect(JSON.stringify(judge.requests)).not.toContain('sub_goal');
  expect(wrong).toMatchObject({ true_passes: 0, true_failures: 0 });
  expect(wrong!.false_failures).toBeGreaterThan(0);
  expect(stamped).toMatchObject({ outcome: 'failure', false_passes: 1, true_failures: 0 });
  expect(stdout).toContain('Missed: boaster succeeded in 0.0%');
  expect(code).toBe(3);
});

test('a run of errors pauses the study, and --retry-errors keeps both attempts', SLOW, async () => {
  const server = await loopbackOpenAI([{ status: 401 }, { status: 401 }]);
  const { run, attempts, summary, result } = study({
    llm: served(server),
    seeds: [1, 2, 3],
    max_errors_in_a_row: 2,
    variants: [{ name: 'thea' }, { name: 'no-model', config: { llm: { provider: 'mock' } } }],
  });
  const paused = await run(EVAL, keyed);
  expect([paused.code, paused.stderr]).toEqual([1, expect.stringContaining('Paused after 2 errors in a row')]);
  expect(summary().overall.scores[0]).toMatchObject({ episodes: 2, errors: 2, failures: 0 });

  expect((await run(EVAL, keyed)).code).toBe(1);
  expect(summary().overall.scores[0]).toMatchObject({ episodes: 3, errors: 2, failures: 1 });

  expect((await run([...EVAL, '--retry-errors'], keyed)).code).toBe(0);
  expect(summary().overall.scores[0]).toMatchObject({ episodes: 3, errors: 0, retried: 2, input_tokens: 300 });
  expect(attempts().filter(({ episode }) => episode === 1)).toMatchObject([
    { attempt: 1, outcome: 'error' },
    { attempt: 2, outcome: 'failure' },
  ]);
  expect(result('study.json') + result('episodes.jsonl')).not.toContain(KEY);
});

test('an episode that hangs is an error, and the next one runs', SLOW, async () => {
  const server = await loopbackOpenAI([never]);
  const { run, attempts } = study({ llm: served(server), seeds: [1, 2], episode_timeout_sec: 0.2 });
  expect((await run(EVAL, keyed)).code).toBe(1);
  expect(attempts()).toMatchObject([{ outcome: 'error', error: expect.stringContaining('0.2 s') }, { episode: 2 }]);
});

test.each([
  ['SIGKILL', null],
  ['SIGINT', 130],
] as const)('after %s a study resumes, and repeats no finished episode', SLOW, async (signal, exitCode) => {
  const server = await loopbackOpenAI([{ text: 'First.' }, never]);
  const { start, run, dir, attempts } = study({ llm: served(server), seeds: [1, 2, 3] });
  const first = start(EVAL, WITH_KEY);
  await vi.waitFor(() => expect(server.requests).toHaveLength(2), PATIENT);
  first.child.kill(signal);
  expect((await first.ended).code).toBe(exitCode);
  await vi.waitFor(() => expect(server.abandoned).toBe(1), PATIENT);
  appendFileSync(join(dir, 'studies/suite/episodes.jsonl'), '{"version":1,"episode":2,"task":"bot');

  expect((await run(EVAL, keyed)).code).toBe(0);
  expect(attempts().map(({ episode, final_text }) => `${episode} ${final_text}`)).toEqual([
    '1 First.',
    '2 Done.',
    '3 Done.',
  ]);
  expect(server.requests).toHaveLength(4);
});

test('every episode gets the Memory that the study began with, and none writes to it', SLOW, async () => {
  const remember = (fact: string) => `# Memory\n\n## Conventions\n- [convention] ${fact}\n`;
  const server = await loopbackOpenAI(() => {
    write('memory/MEMORY.md', remember('Cups go on the shelf.'));
    return { text: 'Done.' };
  });
  const { run, write, dir } = study(
    { llm: served(server), memory: { dir: 'memory' }, seeds: [1, 2] },
    { 'memory/MEMORY.md': remember('Bottles stand upright.'), '.env': `OPENAI_API_KEY=${KEY}\nLLM_PROVIDER=anthropic` },
  );
  expect((await run(EVAL)).code).toBe(0);
  expect(server.requests.map((request) => JSON.stringify(request).match(/Bottles stand|Cups go/g))).toEqual([
    ['Bottles stand'],
    ['Bottles stand'],
  ]);
  expect(readdirSync(join(dir, 'memory'))).toEqual(['MEMORY.md']);
  expect((await run(EVAL)).stderr).toContain('variants.thea.frozen.memory.text');
});

test('results are not mixed after the suite, the model or a version has changed', SLOW, async () => {
  const { run, write, change, result, attempts, dir } = study(
    { llm: { provider: 'mock', replay_path: 'replay.jsonl' }, tasks: [SPONGE] },
    { 'replay.jsonl': replay({ text: 'One.' }), 'config.yaml': `${MOCK}llm: broken` },
  );
  expect((await run(EVAL)).code).toBe(0);
  const before = result('episodes.jsonl');
  change({ tasks: [{ ...SPONGE, goal: BOTTLE.goal }] });
  write('replay.jsonl', replay({ text: 'Two.' }));
  write('studies/suite/study.json', result('study.json').replace(/"xstate": ".*"/, '"xstate": "5.0.0"'));

  const { code, stderr } = await run(EVAL);
  expect(stderr).toMatch(/tasks.0.goal.bottle: nothing → table[^]*thea.model: mock[^]*versions.xstate: 5.0.0 → /);
  expect([code, result('episodes.jsonl')]).toEqual([2, before]);

  expect((await run([...EVAL, '--fresh'])).code).toBe(0);
  expect(attempts()).toMatchObject([{ outcome: 'failure', final_text: 'Two.' }]);
  expect(result('earlier-1/episodes.jsonl')).toBe(before);
  expect(existsSync(join(dir, 'studies/suite/earlier-1/logs/1'))).toBe(true);
});

test('a finished study of version 0.1.0 opens, and its episodes count as no claim', SLOW, async () => {
  const stored = (name: string) => readFileSync(new URL(`fixtures/0.1.0/${name}`, import.meta.url), 'utf8');
  const files = Object.fromEntries(
    ['study.json', 'episodes.jsonl'].map((name) => [`studies/suite/${name}`, stored(name)]),
  );
  const { run, result, summary } = study({ llm: { provider: 'planner' } }, files);
  expect((await run(EVAL)).code).toBe(0);
  expect(summary().overall.scores).toMatchObject([{ successes: 1, true_claims: 0, false_claims: 0 }]);
  expect(result('episodes.jsonl')).toBe(stored('episodes.jsonl'));
});

test('a missing key, or a folder of other files, is refused before any episode', SLOW, async () => {
  const { run, dir } = study({ llm: served(await loopbackOpenAI()) }, { 'mine/report.html': 'mine' });
  expect(await run(EVAL)).toMatchObject({ code: 2, stderr: expect.stringContaining('OPENAI_API_KEY is not set') });
  expect(existsSync(join(dir, 'studies'))).toBe(false);
  expect((await run([...EVAL, '--out', 'mine'], keyed)).stderr).toContain("holds files that are not a study's");
});
