import { mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { call, PIXEL, runTask } from '../support/rig.ts';
import { configured, freePort, odd, refusalOf, scratch } from './servers.ts';

afterEach(() => vi.unstubAllEnvs());

const text = (value: unknown) => ({ type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value) });
const source = { type: 'base64', media_type: 'image/png', data: PIXEL.data };
const url = `data:image/png;base64,${PIXEL.data}`;

test('every form of answer becomes an envelope, among whatever else the server prints', async () => {
  const visual_outputs = [{ type: 'image', source }, { type: 'image_url', image_url: { url } }, PIXEL];
  const cases: [answer: unknown, envelope: unknown][] = [
    [
      { structuredContent: { a: 1 }, content: [text({ a: 2 })] },
      { success: true, a: 1 },
    ],
    [{ structuredContent: { result: { success: true, run_id: 7 } } }, { success: true, run_id: '7' }],
    [{ structuredContent: { result: { a: 1 }, b: 2 } }, { success: true, result: { a: 1 }, b: 2 }],
    [{ content: [text({ success: false, reason: 'No.' })] }, { success: false, reason: 'No.' }],
    [
      { content: [text('{"success": false, "error": "NaN in pose", "z": -Infinity}')] },
      { success: false, reason: 'NaN in pose', error: 'NaN in pose', z: null },
    ],
    [{ content: [text('one'), text('two')] }, { success: true, text: 'one\ntwo' }],
    [{ content: [] }, { success: true, text: '' }],
    [
      { isError: true, content: [text({ success: true, message: 'Overheated.', run_id: 'r' })] },
      { success: false, kind: 'mcp_tool_error', reason: 'Overheated.', message: 'Overheated.', run_id: 'r' },
    ],
    [
      { content: [text({ success: true, visual_outputs })] },
      { success: true, pictures: ['view_1', 'view_2', 'front'] },
    ],
    [
      { content: [{ type: 'audio', mimeType: 'audio/wav', data: 'AAAA' }] },
      { success: true, text: '[audio audio/wav]' },
    ],
    [{ content: [text({ success: 'false' })] }, expect.objectContaining({ kind: 'tool_protocol_violation' })],
    [null, { success: false, kind: 'mcp_tool_error', reason: expect.stringMatching(/"odd".*not valid MCP/) }],
  ];
  const calls = cases.map(([result]) => call('answer', { result }));
  const { harness } = await configured({ servers: [odd('noisy')] }, calls);
  expect((await runTask(harness)).results).toEqual(cases.map(([, envelope]) => envelope));
});

test('every page of Tools is listed, and a Tool moves unless the server or `effects` says otherwise', async () => {
  const { harness } = await configured({ servers: [{ ...odd(), effects: { needy: 'message', flood: 'motion' } }] });
  expect(Object.fromEntries(harness.tools.map(({ name, effect }) => [name, effect]))).toEqual({
    answer: 'read',
    environment: 'read',
    hang: 'motion',
    flood: 'motion',
    halt: 'motion',
    needy: 'message',
    run_steps: 'message',
  });
});

test('case 6: a command on PATH starts with its own variable and a small environment, but no key', async () => {
  const dir = realpathSync(scratch());
  mkdirSync(join(dir, 'work'));
  symlinkSync(process.execPath, join(dir, 'robot-node'));
  const secrets = ['ANTHROPIC_API_KEY', 'OPENAI_API_KEY', 'NVIDIA_API_KEY', 'LARK_APP_SECRET', 'ROS_LLM', 'UNRELATED'];
  const needed = ['ROS_DOMAIN_ID', 'CYCLONEDDS_URI', 'PYTHONPATH', 'LD_LIBRARY_PATH', 'CUDA_VISIBLE_DEVICES', 'ARM_IP'];
  for (const name of [...secrets, ...needed]) vi.stubEnv(name, 'x');
  vi.stubEnv('PATH', `${dir}:${process.env.PATH}`);
  const entry = { ...odd(), command: 'robot-node', cwd: 'work', env: { PROFILE: 7 }, inherit_env: ['ARM_IP'] };
  const config = { servers: [entry], paths: { base_dir: dir }, llm: { api_key_env: 'ROS_LLM' } };
  const { harness } = await configured(config, [call('environment')]);
  const [{ env, cwd }] = (await runTask(harness)).results;
  expect(env).toMatchObject({ PROFILE: '7', ...Object.fromEntries(needed.map((name) => [name, 'x'])) });
  expect(secrets.filter((name) => name in env)).toEqual([]);
  expect(cwd).toBe(join(dir, 'work'));
});

test('a call ends at call_timeout_sec, which a declared timeout_sec argument lengthens', async () => {
  const entry = { ...odd('patient'), effects: { hang: 'read' }, call_timeout_sec: 0.2, timeout_argument_margin_sec: 5 };
  const { harness } = await configured({ servers: [entry] }, [call('hang')]);
  expect((await runTask(harness)).results).toMatchObject([{ kind: 'tool_timeout' }]);
  const timeoutMs = harness.tools.at(-2)!.timeoutMs as (input: object) => number;
  expect([{}, { timeout_sec: 600 }, { timeout_sec: 'soon' }].map(timeoutMs)).toEqual([200, 605_000, 200]);
});

test('a server that floods its output is ended, and later calls say why', async () => {
  const { harness } = await configured({ servers: [odd()] }, [call('flood'), call('environment')]);
  const { results, done } = await runTask(harness);
  expect(results).toMatchObject([
    { kind: 'tool_error', reason: expect.stringMatching(/"odd".*more than 64 MiB/) },
    { kind: 'mcp_server_unavailable', reason: expect.stringMatching(/"odd".*restarted.*64 MiB/) },
  ]);
  expect(done.task_status).toBe('completed');
});

test('one error names every server that did not start, and why', async () => {
  const servers = [
    { name: 'missing', command: 'no-such-robot-command' },
    { name: 'joined', command: 'no-such-python server.py' },
    { ...odd('crash'), name: 'crash' },
    { ...odd('mute'), name: 'mute', startup_timeout_sec: 0.3 },
    { ...odd('endless'), name: 'endless' },
    { ...odd('listless'), name: 'listless' },
    { ...odd(), name: 'lost', cwd: join(scratch(), 'gone') },
    { name: 'off', url: `http://127.0.0.1:${await freePort()}/mcp` },
    { name: 'bare', url: 'robot:8000' },
    { name: 'empty' },
    { ...odd(), name: 'typo', effects: { hnag: 'read' } },
  ];
  expect((await refusalOf({ servers })).split('\n')).toEqual(
    [
      /^ConfigError: servers.0: MCP server "missing" did not start: the command "no-such-robot-command" was not found/,
      /"joined".*"no-such-python", which begins "no-such-python server.py", was not found/,
      /"crash".*exited with code 3. Its last output: ImportError: no module named arm_sdk$/,
      /"mute".*no answer within 0.3 s \(startup_timeout_sec\)/,
      /"endless".*repeats a page/,
      /"listless".*not valid MCP, at tools$/,
      /"lost".*gone, is not a folder/,
      /"off".*ECONNREFUSED/,
      /"bare" needs a `url` that starts with http/,
      /"empty" needs a `command`/,
      /^servers.10.effects.hnag: .*The nearest is "hang"/,
    ].map((line) => expect.stringMatching(line)),
  );
});

test.each([
  [{ servers: [odd(), { ...odd(), name: 'twin' }] }, /"odd" and MCP server "twin" each have a Tool named "answer"/],
  [{ servers: [odd(), odd()] }, /two servers are named "odd"/],
  [{ servers: [odd()], robot: { mcp: { server: 'od' } } }, /robot.mcp.server: .*The nearest is "odd"/],
  [{ servers: [odd()], robot: { mcp: { server: 'odd', halt: 'hatl' } } }, /robot.mcp.halt: .*The nearest is "halt"/],
  [{ servers: [odd()], robot: { mcp: { server: 'odd', halt: 'needy' } } }, /requires speed, but gets no argument/],
  [{ servers: [odd()], robot: { mcp: { server: 'odd', heartbeat: 'answer' } } }, /needs a `halt` too/],
])('a mistake in the set-up is refused at start: %#', async (config, message) => {
  expect(await refusalOf(config)).toMatch(message);
});
