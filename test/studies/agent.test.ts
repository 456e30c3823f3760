import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, test, vi } from 'vitest';
import { BOTTLE, EVAL, PATIENT, SLOW, SPONGE, study } from './study.ts';

const AGENT = resolve('test/studies/agent.mjs');
const agent = (...steps: string[]) => ['--agent', `node ${AGENT} ${steps.map((step) => `'${step}'`).join(' ')}`];
const FETCH = JSON.stringify({
  steps: [
    { tool: 'navigate_to', arguments: { target: 'bottle_1' } },
    { tool: 'pick_object', arguments: { target: 'bottle_1' }, retries: 3 },
  ],
});
const GRASP = { name: 'grasp', instruction: "pick up the bottle; it's $HOME", goal: { bottle: 'gripper' } };
const DONE = 'thea_finish:{"done":true,"report":"I have it."}';
const NO_KEY = { llm: {} };

test('an agent plays each episode afresh, with no key, and the simulator scores it', SLOW, async () => {
  const { run, attempts, result } = study({ ...NO_KEY, tasks: [GRASP, BOTTLE] });
  const { code } = await run([...EVAL, ...agent('list', 'thea_observe', `run_steps:${FETCH}`, DONE, 'thea_observe')]);
  expect(code).toBe(0);
  expect(attempts()).toMatchObject([
    { outcome: 'success', true_claims: 1, final_text: 'I have it.' },
    { outcome: 'failure', false_claims: 1 },
  ]);
  const [first, second] = [1, 2].map((episode) => result(`logs/${episode}/agent.log`));
  expect(first).toContain("told: pick up the bottle; it's $HOME, with [");
  expect(first).toMatch(/thea_observe OK [^]*\[image\][^]*run_steps OK [^]*thea_finish OK The Task has ended\.\n/);
  // It learns nothing of its score, and can do nothing after its report.
  for (const log of [first, second])
    expect(log).toMatch(
      /thea_finish OK The Task has ended\.\nthea_observe FAILED Nothing ran\. The Task has ended\.\n$/,
    );
  expect(result('report.html')).toContain('an agent (node, ');
  expect((await run([...EVAL, ...agent(DONE)])).code).toBe(2);
});

test("an agent has the Turns of a model, and none of a robot's own reset and score", SLOW, async () => {
  const robot = `import { createHarness } from '${pathToFileURL(resolve('dist/index.js')).href}';
    const trial = { reset() {}, score: () => ({ success: false }) };
    export default (config) => createHarness(config, { trial, driver: { halt() {} } });`;
  const suite = { harness_factory: './robot.mjs:default', simulated: true, max_turns: 2 };
  const tasks = [{ name: 'job', instruction: 'do it' }];
  const { run, attempts, result } = study({ ...suite, ...NO_KEY, tasks }, { 'robot.mjs': robot });
  expect((await run([...EVAL, ...agent('list', 'score', 'reset_scene', 'score')])).code).toBe(0);
  const [, tools, ...answers] = result('logs/1/agent.log').split('\n');
  expect(tools).not.toMatch(/score|reset/);
  expect(answers.join('\n')).toMatch(/score FAILED .*no Tool named[^]*score FAILED Nothing ran/);
  expect(attempts()).toMatchObject([{ termination_reason: 'turn_budget_exhausted', scored_by: 'robot' }]);
});

test('an agent that cannot start is an error, and one that hangs is ended with its episode', SLOW, async () => {
  const missing = study(NO_KEY);
  expect((await missing.run([...EVAL, '--agent', 'no-such-agent'])).code).toBe(1);
  expect(missing.attempts()).toMatchObject([
    { outcome: 'error', error: expect.stringMatching(/exit code 127.*not found/) },
  ]);

  const hung = study({ ...NO_KEY, episode_timeout_sec: 3 });
  await hung.run([...EVAL, '--agent', `echo $$ > pid; echo thinking; exec node ${AGENT} hang`]);
  expect(hung.attempts()).toMatchObject([
    { outcome: 'error', error: expect.stringContaining('ran out of time'), log: expect.any(String) },
  ]);
  expect(hung.result('logs/1/agent.log')).toContain('thinking');
  await vi.waitFor(() => expect(() => process.kill(Number(hung.read('pid')), 0)).toThrow('ESRCH'), PATIENT);
});

test('`done` is the claim whatever the report says, and no key of the command is kept', SLOW, async () => {
  const { run, attempts, result } = study({ ...NO_KEY, tasks: [BOTTLE] });
  const [, play] = agent('thea_finish:{"done":true,"report":"Not [JOB NOT DONE] at all."}');
  const keys = ['inline-9f8e7d6c5b4a', 'flag-1a2b3c4d5e6f'];
  await run([...EVAL, '--agent', `MY_KEY=${keys[0]}; echo $MY_KEY --api-key ${keys[1]}; ${play}`]);
  expect(attempts()).toMatchObject([{ outcome: 'failure', false_claims: 1 }]);
  for (const file of ['study.json', 'report.html', 'logs/1/agent.log'])
    expect(result(file)).not.toMatch(new RegExp(keys.join('|')));
});

test('a claim that the judge of the goal sends back still counts when the agent leaves', SLOW, async () => {
  const { run, attempts, result } = study({ ...NO_KEY, evaluation: { task: true }, tasks: [BOTTLE] });
  await run([...EVAL, ...agent(DONE)]);
  expect(result('logs/1/agent.log')).toMatch(/thea_finish FAILED The judge of the goal disagrees: \w[^]*done: false/);
  expect(attempts()).toMatchObject([{ outcome: 'failure', false_claims: 1 }]);
  expect(result('report.html')).toContain('the judge of the goal');
});

test('with `wait`, whoever has the printed token may play', SLOW, async () => {
  const { start, attempts } = study({ ...NO_KEY, tasks: [SPONGE] });
  const thea = start([...EVAL, '--agent', 'wait']);
  let printed = '';
  thea.child.stderr.on('data', (piece) => (printed += piece));
  await thea.until('THEA_INSTRUCTION');
  const env = Object.fromEntries([...printed.matchAll(/^(THEA_\w+)='(.*)'$/gm)].map(([, ...pair]) => pair));
  expect(env.THEA_INSTRUCTION).toBe(SPONGE.instruction);
  expect((await fetch(env.THEA_URL, { method: 'POST', headers: { Authorization: 'Bearer wrong' } })).status).toBe(401);
  const { stdout } = await promisify(execFile)(process.execPath, [AGENT, DONE], { env });
  expect(stdout).toContain('thea_finish OK');
  expect((await thea.ended).code).toBe(0);
  expect(attempts()).toMatchObject([{ outcome: 'success' }]);
});

test('a part of a suite runs under its own numbers, and the rest can follow', SLOW, async () => {
  const { run, attempts, summary, dir } = study({
    llm: { provider: 'planner' },
    seeds: [1, 2],
    tasks: [BOTTLE, SPONGE],
    variants: [{ name: 'a', min_success_rate: 1 }, { name: 'b' }],
  });
  expect(await run([...EVAL, '--task', 'spnge'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('bottle, sponge'),
  });
  expect(existsSync(join(dir, 'studies'))).toBe(false);
  expect((await run([...EVAL, '--task', 'sponge', '--variant', 'b', '--seed', '2'])).code).toBe(0);
  expect([attempts().map(({ episode }) => episode), summary().gates]).toEqual([[8], []]);
  await run([...EVAL, '--task', 'sponge', '--seed', '2', '--seed', '1']);
  expect(attempts().map(({ episode }) => episode)).toEqual([8, 5, 6, 7]);
});
