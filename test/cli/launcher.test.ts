import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { KEY, loopbackOpenAI } from '../support/loopback-openai.ts';
import { call } from '../support/rig.ts';
import { eventsOf, folder, MOCK, replay } from './launch.ts';

const READY = 'Notify the user that the Harness is ready, then explain what ran.';
const NOTIFY = [call('notify_user', { message: 'The Harness is ready.' }), { text: 'I ran notify_user.' }];

describe('against a loopback model', () => {
  it('--check passes without a request, and --instruction runs one Task and logs it', async () => {
    const server = await loopbackOpenAI([...NOTIFY]);
    const home = folder({
      'config.yaml': `llm: { provider: openai, model: loopback, base_url: "${server.url}" }`,
      '.env': `export OPENAI_API_KEY=${KEY}`,
    });
    expect(await home.run(['--mode', 'cli', '--check'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Preflight passed'),
    });
    expect(server.requests).toHaveLength(0);

    const { code, stdout, stderr } = await home.run(['--mode', 'cli', '--instruction', `${READY} ${KEY}`]);
    expect([code, stderr]).toEqual([0, '']);
    expect(stdout).toContain('Notice: The Harness is ready.\nThea: I ran notify_user.\nCompleted (2 Turns');
    const runs = 'state/thea-harness/runs';
    const log = join(runs, readdirSync(join(home.dir, runs))[0]!);
    expect(statSync(join(home.dir, log)).mode & 0o777).toBe(0o600);
    expect(home.read(log)).toContain('I ran notify_user.');
    expect(home.read(log)).not.toContain(KEY);
  });

  it('the REPL keeps its history across Tasks, and --resume across runs', async () => {
    const server = await loopbackOpenAI([...NOTIFY, { text: 'Second.' }, { text: 'Third.' }, { text: 'Fourth.' }]);
    const home = folder();
    const { env } = server;
    const last = () => JSON.stringify(server.requests.at(-1));
    expect(await home.run(['--mode', 'cli'], { env, input: `${READY}\nagain\n/quit\n` })).toMatchObject({ code: 0 });
    expect(last()).toContain('I ran notify_user.');

    expect((await home.run(['--resume'], { env })).stdout).toMatch(/Resumed +6 messages/);
    expect(server.requests).toHaveLength(3);
    await home.run(['--resume', '--instruction', 'more'], { env });
    expect(last()).toContain('Second.');
    await home.run(['--instruction', 'afresh'], { env });
    expect(last()).not.toContain('Second.');
  });
});

describe('a mistake gives one message and exit 2', () => {
  it.each<[string, string[], RegExp, Record<string, string>?]>([
    ['a missing key', ['--instruction', 'go'], /ANTHROPIC_API_KEY/],
    ['a broken config.yaml', [], /config\.yaml:2: llm\.modle: .*"model"/, { 'config.yaml': 'llm:\n  modle: x' }],
    ['an unknown flag', ['--instructoin', 'go'], /unknown option '--instructoin'/],
    ['an unknown command', ['dmeo'], /Did you mean "demo"/],
    ['a Task with no flag', ['demo', 'pick up the can'], /thea demo --instruction/],
    ['a bad number', ['--max-turns', '0'], /whole number from 1/],
    ['a missing file', ['--config', 'nope.yaml'], /no file .*nope\.yaml/],
    ['a bad THEA_MODE', [], /THEA_MODE is "sim"/, { '.env': 'THEA_MODE=sim' }],
    ['a flag that Lark would ignore', ['--mode', 'channel', '--instruction', 'go'], /--channel terminal/],
    [
      'a Tool that is not there',
      [],
      /config\.yaml:3: evaluation\.required_tools: no Tool is named "pick"/,
      { 'config.yaml': `${MOCK}evaluation:\n  required_tools: [pick]`, 'replay.jsonl': replay({ text: 'Hi.' }) },
    ],
  ])('%s', async (_, args, message, files) => {
    const { code, stdout, stderr } = await folder(files).run(args);
    expect([code, stdout]).toEqual([2, '']);
    expect(stderr).toMatch(message);
    expect(stderr.trim().split('\n').length).toBeLessThanOrEqual(2);
  });
});

it("uses the checkout's files only where the working folder has none", async () => {
  const checkout = folder({ 'config.yaml': 'llm: { provider: qwen }', '.env': 'LARK_HARNESS_CONFIG=./config.yaml' });
  const env = { THEA_CHECKOUT: checkout.dir };
  expect((await folder().run([], { env })).stderr).toContain('DASHSCOPE_API_KEY');
  const own = folder({ 'config.yaml': 'llm: { provider: deepseek }' });
  expect((await own.run([], { env })).stderr).toContain('DEEPSEEK_API_KEY');
});

it('exits 1 when the Task is aborted, as by a question with nobody to answer', async () => {
  const home = folder({ 'config.yaml': MOCK, 'replay.jsonl': replay(call('query_user', { question: 'Which?' })) });
  const { code, stdout } = await home.run(['--instruction', 'fetch it', '--json']);
  expect([code, eventsOf(stdout).at(-1).termination_reason]).toEqual([1, 'query_user_cancelled']);
});

describe('the built-in world', () => {
  it('demo recovers from a failure, says who decides, and reads no configuration', async () => {
    const { code, stdout } = await folder({ 'config.yaml': 'llm: [' }).run(['demo'], { env: { FORCE_COLOR: '1' } });
    expect(code).toBe(0);
    expect(stdout).toMatch(/not a language model.*✗ failure.*✓ success.*Completed \(.*goal verified/s);
    expect(stdout.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  });

  it('--mode simulation gives it to the configured model, and touches neither the real robot nor its journal', async () => {
    const server = await loopbackOpenAI([call('move_base', { direction: 'left', distance_m: 0.05 }), { text: 'Ok.' }]);
    const home = folder({
      'config.yaml': 'servers: [{ name: arm, command: no-such-program }]\nrobot: { mcp: { server: arm, halt: halt } }',
    });
    const { stdout } = await home.run(['--mode', 'simulation', '--instruction', 'go', '--json'], { env: server.env });
    expect(eventsOf(stdout).find(({ type }) => type === 'tool_result')).toMatchObject({ executed: true });
    expect(readdirSync(join(home.dir, 'state/thea-harness')).sort()).toEqual(['runs', 'sessions']);
  });
});
