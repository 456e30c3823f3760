import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { readScore } from '../../src/robot/mcp/results.ts';
import { openpiServer, ROBOTWIN, standInLog } from '../bridge/stand-ins.ts';
import { replay } from '../cli/launch.ts';
import { KIT_PYTHON } from '../kit/arm.ts';
import { PYTHON } from '../mcp/servers.ts';
import { call } from '../support/rig.ts';
import { loopbackOpenAI } from '../support/loopback-openai.ts';
import { EVAL, served, SLOW, SPONGE, study, WITH_KEY } from './study.ts';

test('two workers compare two policies on a simulator in the kit', SLOW, async () => {
  const { run, attempts, summary, result } = study(
    {
      simulated: true,
      servers: [
        { name: 'slider', command: KIT_PYTHON, args: [resolve('test/studies/slider.py')], startup_timeout_sec: 100 },
      ],
      robot: { mcp: { server: 'slider' } },
      llm: { provider: 'mock', replay_path: 'replay.jsonl' },
      seeds: [1, 2, 3, 10],
      tasks: [{ name: 'push', instruction: 'push it past 4' }],
      variants: [
        { name: 'short', policy: '1' },
        { name: 'long', policy: '3' },
      ],
    },
    { 'replay.jsonl': replay(call('push'), { text: 'Done.' }) },
  );
  const { code } = await run([...EVAL, '--workers', '2']);
  const ordered = attempts().toSorted((a, b) => a.episode - b.episode);
  expect(ordered.map(({ outcome }) => outcome[0]).join('')).toBe('fsfsssse');
  expect(ordered[7].error).toContain('a score is True, False');
  expect(code).toBe(1);
  expect(summary()).toMatchObject({
    scored_by: 'robot',
    overall: { comparisons: [{ only_second: 2, only_first: 1 }] },
  });
  expect(result('episodes.csv')).toContain(',counted,true_claims,false_claims,scored_by,cost,actor_tokens,');
  // No episode's Scene Graph holds what another saw.
  for (const { log, seed } of ordered) {
    const sensed = JSON.parse(
      result(log!)
        .split('\n')
        .find((line) => line.startsWith('{"type":"sensed"'))!,
    );
    expect(sensed.scene.objects).toMatchObject([{ label: `mark ${seed}` }]);
    expect(result(log!)).not.toContain('trial_');
  }
});

test.each([
  [{ structuredContent: { success: true, distance_m: 0.01 } }, true],
  [{ structuredContent: { success: false, reason: 'It fell.' } }, false],
  [{ structuredContent: { result: false } }, false],
  [{ content: [{ type: 'text', text: 'True' }] }, true],
  [{ content: [{ type: 'text', text: '{"success": false}' }] }, false],
  [{ structuredContent: { distance_m: 0.01 } }, undefined],
  [{ structuredContent: { success: 0.4 } }, undefined],
  [{ structuredContent: { success: false, error: 'the camera is off' } }, undefined],
  [{ content: [{ type: 'text', text: 'true' }], isError: true }, undefined],
  [{ content: [] }, undefined],
])('the MCP answer %j is the score %s', (answer, score) => {
  expect(readScore(answer, 'arm')).toMatchObject(
    score === undefined ? { success: false } : { success: true, scored: score },
  );
});

test("each task of a suite on RoboTwin's stand-in has its own `env`", SLOW, async () => {
  const env = { STAND_IN_LOG: `${standInLog().dir}/calls.jsonl` };
  const { url } = await openpiServer();
  const simulation = {
    benchmark: 'robotwin',
    python: PYTHON,
    max_steps: 4,
    robotwin: ROBOTWIN,
    openpi: { url },
  };
  const tasks = [{ name: 'plain' }, { name: 'missing', env: 'robotwin_task:Nothing' }];
  const { run, change, attempts } = study({ simulation, tasks, variants: [{ name: 'alone', policy_alone: true }] });
  expect(await run(EVAL, { env })).toMatchObject({ code: 2, stderr: expect.stringContaining('Nothing') });
  change({ tasks: [tasks[0], { name: 'laptop', env: 'robotwin_task:Laptop' }] });
  await run(EVAL, { env });
  expect(attempts()).toMatchObject([
    { scored_by: 'simulator', error: null },
    { task: 'laptop', error: expect.stringContaining('arm_tag') },
  ]);
});

test("the report gives each variant's tokens by role, and a cost where its model has a price", SLOW, async () => {
  const llm = {
    ...served(await loopbackOpenAI([{ text: 'Done.' }, { text: 'Done.' }])),
    prices: { loopback: { input: 1e6, output: 2e6 } },
  };
  const variants = [{ name: 'priced' }, { name: 'unpriced', config: { llm: { model: 'other' } } }];
  const { run, summary } = study({ llm, tasks: [SPONGE], variants });
  const { stdout } = await run(EVAL, { env: WITH_KEY });
  const [{ input_tokens, output_tokens, ...priced }, unpriced] = summary().overall.scores;
  expect(input_tokens).toBeGreaterThan(0);
  expect(priced).toMatchObject({
    cost: input_tokens + 2 * output_tokens,
    tokens_by_role: { actor: input_tokens + output_tokens, judge: 0 },
  });
  expect(unpriced.cost).toBeNull();
  expect(stdout).toMatch(/Memory +Total +Cost\npriced .* \d+\.00\nunpriced .* –\n/);
});
