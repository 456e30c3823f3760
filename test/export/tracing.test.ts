import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { spawnSync } from 'node:child_process';
import { trace } from '@opentelemetry/api';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { ModelError, modelEvaluator } from '../../src/index.ts';
import { Sender } from '../../src/runtime/tracing/sender.ts';
import { folder, ROOT } from '../cli/launch.ts';
import { call, judging, longMotion, never, PICK, pickTool, PIXEL, rig, runTask, scripted } from '../support/rig.ts';
import { receiver } from './receiver.ts';

const CAPTURE = 'OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT';
const observationProvider = { observe: () => ({ summary: 'A kitchen.', visuals: [PIXEL] }) };
const setEnv = (env: Record<string, string>) => Object.entries(env).forEach(([name, value]) => vi.stubEnv(name, value));
afterEach(() => void vi.unstubAllEnvs());

/** Runs one Task, and waits until its root span has arrived. */
async function traced(parts: any, { env = {}, config = {}, task = {}, during }: any = {}) {
  const collector = await receiver();
  setEnv({ ...collector.env, ...env });
  const harness = await rig({ tools: [pickTool()], observationProvider, ...parts }, config);
  const [run] = await Promise.all([runTask(harness, task), during?.(harness)]);
  await vi.waitUntil(() => collector.sent().includes('invoke_agent'), 20_000);
  const named = (start: string) => collector.spans().filter(({ name }) => name.startsWith(start));
  return { ...collector, ...run, harness, named };
}

function stderr() {
  const spy = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => spy.mockRestore());
  return spy.mock.calls;
}

test('a Task is one trace of Turns, model calls, segments and verdicts', async () => {
  const usage = { input_tokens: 100, output_tokens: 7, cache_read_tokens: 60 };
  const model = { ...scripted({ ...PICK, usage, stop_reason: 'tool_use' }, PICK), name: 'anthropic/claude-x' };
  const { tree, spans, named, done } = await traced(
    { model, evaluator: judging('failure') },
    { task: { goal: 'The cup is held.' } },
  );
  expect(tree()).toEqual([
    'invoke_agent thea: ok',
    '  turn: evaluation_failed',
    '    chat claude-x',
    '    execute_tool pick_object: evaluation_failed',
    '      segment pick_object',
    '      verdict: evaluation_failed',
    '  turn',
    '    chat claude-x',
    '    execute_tool pick_object: ok',
    '      segment pick_object',
    '      verdict: ok',
    '  turn',
    '    chat claude-x',
    '  goal verdict: ok',
  ]);
  expect(named('chat')[0]).toMatchObject({
    kind: 3,
    resource: { 'service.name': 'thea' },
    attributes: {
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': 'anthropic',
      'gen_ai.request.model': 'claude-x',
      'gen_ai.response.finish_reasons': ['tool_use'],
      'gen_ai.usage.input_tokens': 100,
      'gen_ai.usage.output_tokens': 7,
      'gen_ai.usage.cache_read.input_tokens': 60,
    },
  });
  expect(named('invoke')[0].attributes).toMatchObject({ 'thea.task.id': done.task_id, 'thea.task.turns': 3 });
  expect(new Set(spans().map(({ traceId }) => traceId)).size).toBe(1);
  for (const span of spans()) {
    const parent = spans().find(({ spanId }) => spanId === span.parentSpanId) ?? span;
    const times = [parent.startTimeUnixNano, span.startTimeUnixNano, span.endTimeUnixNano, parent.endTimeUnixNano];
    expect(times).toEqual(times.toSorted((a, b) => Number(BigInt(a) - BigInt(b))));
  }
});

test("a judge's model call is under its verdict", async () => {
  const text = JSON.stringify({ status: 'success', evidence: ['held'] });
  const judge = { name: 'openai/judge-x', call: () => ({ text, usage: { input_tokens: 9, output_tokens: 2 } }) };
  const { named } = await traced({ model: scripted(PICK), evaluator: modelEvaluator(judge) });
  expect(named('chat judge-x')).toMatchObject([
    { parentSpanId: named('verdict')[0].spanId, attributes: { 'thea.role': 'judge', 'gen_ai.usage.input_tokens': 9 } },
  ]);
});

test('a halted motion is an error, with its halt', async () => {
  const { tool, begun } = longMotion();
  const { tree, named } = await traced(
    { model: scripted(PICK), tools: [tool], driver: { halt() {} } },
    { during: (harness) => begun.then(() => harness.send({ type: 'cancel' })) },
  );
  expect(tree()).toEqual([
    'invoke_agent thea: cancelled',
    '  turn: cancelled',
    '    chat',
    '    execute_tool pick_object: cancelled',
    '      segment pick_object: halted',
  ]);
  expect(named('execute')[0].events.map(({ name }) => name)).toContain('thea.halt');
});

test('a model call that is cancelled is an error', async () => {
  const model = scripted(never);
  const during = (harness) => vi.waitUntil(() => model.requests.length).then(() => harness.send({ type: 'cancel' }));
  const { tree } = await traced({ model }, { during });
  expect(tree()).toEqual(['invoke_agent thea: cancelled', '  turn: interrupted', '    chat: interrupted']);
});

test.each([
  [
    'a refused call',
    { hooks: [{ beforeTool: () => ({ block: 'No.' }) }] },
    'execute_tool pick_object: blocked_by_hook',
  ],
  [
    'an evaluator that is down',
    { evaluator: { evaluate: () => Promise.reject(new Error('down')) } },
    'verdict: evaluator_unavailable',
  ],
  [
    'a Tool that throws',
    { tools: [pickTool({ run: () => Promise.reject(new Error('jam')) })] },
    'execute_tool pick_object: tool_error',
  ],
  ['a model that fails', { model: scripted(new ModelError('fatal', 'no')) }, 'chat: model_error'],
  ['a Tool that does not exist', { model: scripted(call('fly to the moon')) }, 'execute_tool unknown: unknown_tool'],
  ['an unjudged Task', { model: scripted() }, 'invoke_agent thea'],
])('nothing is OK after %s', async (_, parts, line) => {
  const { tree, spans } = await traced({ model: scripted(PICK), ...parts });
  expect(tree().map((each) => each.trim())).toContain(line);
  expect(spans().filter(({ status }) => status === 'ok')).toEqual([]);
});

const talkative = () => ({
  model: scripted({ ...call('pick_object', { target: 'ARGUMENT' }), text: 'REMARK' }, { text: 'REPORT' }),
  tools: [pickTool({ run: () => ({ success: true, run_id: 'run-1', note: 'RESULT', password: 'hunter2' }) })],
  evaluator: judging({ status: 'failure', evidence: ['EVIDENCE'], failure_reason: 'REASON' }),
});
const WORDS = ['INSTRUCTION', 'ARGUMENT', 'REMARK', 'RESULT', 'EVIDENCE', 'REASON', 'REPORT', 'A kitchen.'];

test.each([
  [{}, []],
  [{ [CAPTURE]: 'NO_CONTENT', THEA_TRACE_PICTURES: 'true' }, []],
  [{ [CAPTURE]: 'true' }, WORDS],
  [{ [CAPTURE]: 'SPAN_ONLY', THEA_TRACE_PICTURES: 'true' }, [...WORDS, PIXEL.data]],
])('only what is asked for leaves, and never a secret: %j', async (asked, expected) => {
  const env = {
    ...asked,
    ARM_API_KEY: 'sk-of-the-arm',
    OTEL_EXPORTER_OTLP_HEADERS: 'authorization=Bearer%20of-collector',
  };
  const { sent, requests } = await traced(talkative(), {
    env,
    task: { text: 'INSTRUCTION sk-of-the-arm of-collector' },
  });
  const all = [...WORDS, PIXEL.data, 'sk-of-the-arm', 'of-collector', 'hunter2'];
  expect(all.filter((word) => sent().includes(word))).toEqual(expected);
  expect(requests[0]!.headers.authorization).toBe('Bearer of-collector');
});

test("a decision's output holds its words and its call", async () => {
  const { named } = await traced(talkative(), { env: { [CAPTURE]: 'true' } });
  expect(JSON.parse(named('chat')[0].attributes['gen_ai.output.messages'])).toMatchObject([
    { role: 'assistant', parts: [{ content: 'REMARK' }, { type: 'tool_call', arguments: { target: 'ARGUMENT' } }] },
  ]);
});

test("the standard variables hold, and a host app's tracer is left alone", async () => {
  const own = await receiver();
  setEnv({ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${own.url}/spans`, OTEL_SERVICE_NAME: 'kitchen-robot' });
  await (await rig({ model: scripted() })).run('Hello');
  await vi.waitUntil(() => own.sent().includes('invoke_agent'), 20_000);
  expect(own.requests[0]).toMatchObject({ url: '/spans', headers: { 'content-type': 'application/x-protobuf' } });
  expect(own.sent()).toContain('kitchen-robot');
  expect(trace.getTracer('host').startSpan('its own').isRecording()).toBe(false);
});

test.each([
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: 'no address' }, 'the OTLP endpoint is not a URL'],
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, 'the OTLP protocol is "grpc"'],
])('a bad setting is a warning: %j', async (env, cause) => {
  setEnv({ ...(await receiver()).env, ...env });
  expect((await rig({ model: scripted() })).warnings).toEqual([expect.stringContaining(cause)]);
});

test('a collector that is gone is reported once, and Tasks go on', async () => {
  const [collector, said] = [await receiver(), stderr()];
  await collector.close();
  setEnv({ ...collector.env, OTEL_EXPORTER_OTLP_TIMEOUT: '100' });
  const harness = await rig({ model: scripted() });
  expect(await harness.run('Hello')).toMatchObject({ task_status: 'completed' });
  expect(await harness.run('Again')).toMatchObject({ task_status: 'completed' });
  await harness.close();
  expect(said).toEqual([[expect.stringContaining('Spans may not be reaching the OTLP collector')]]);
});

test('spans beyond the bound are dropped', async () => {
  const [collector, said] = [await receiver(), stderr()];
  setEnv(collector.env);
  const sender = new Sender({ protocol: 'http/json', content: true, pictures: false, secrets: [] });
  await sender.ready;
  const span = { traceId: '1'.repeat(32), id: '1'.repeat(16), startMs: 1, endMs: 2, attributes: {} };
  for (let n = 0; n < 1000; n++) sender.add({ ...span, name: 'early' });
  expect(said).toEqual([[expect.stringContaining('256 spans are waiting')]]);
  await vi.waitUntil(() => collector.spans().length === 256, 20_000);
  await sender.flush();
  sender.add({ ...span, name: 'late' });
  await vi.waitUntil(() => collector.sent().includes('late'), 20_000);
  expect(collector.spans()).toHaveLength(257);
});

const built = (path: string) => JSON.stringify(pathToFileURL(join(ROOT, 'dist', path)));

/** Runs a Task in a program that closes nothing, and says whether any of the tracer was loaded. */
function program(env: Record<string, string>, access = 'drive') {
  const { dir } = folder({
    'hooks.mjs': `import { writeSync } from 'node:fs';
      export const load = (url, context, next) => (writeSync(1, url + '\\n'), next(url, context));`,
    'main.mjs': `(await import('node:module')).register('./hooks.mjs', import.meta.url);
      const { withOpening } = await import(${built('runtime/opening.js')});
      const { createHarness } = await import(${built('index.js')});
      const model = { call: () => ({ text: 'Hello.' }) };
      await (await withOpening({ access: '${access}' }, () => createHarness({}, { model }))).run('Hello');`,
  });
  const { stdout, status } = spawnSync(process.execPath, ['main.mjs'], { cwd: dir, env, timeout: 40_000 });
  return { status, loaded: /@opentelemetry|tracing\/(?!start)/.test(String(stdout)) };
}

test('a collector that hangs keeps no process alive', async () => {
  const { env } = await receiver({ hangs: true });
  expect(program({ ...env, OTEL_EXPORTER_OTLP_TIMEOUT: '600000' })).toEqual({ status: 0, loaded: true });
});

test('nothing is loaded without an endpoint, when it is switched off, or in a session that only halts', async () => {
  const { env } = await receiver();
  const untraced = { status: 0, loaded: false };
  expect(program({})).toEqual(untraced);
  expect(program({ ...env, OTEL_SDK_DISABLED: 'TRUE' })).toEqual(untraced);
  expect(program({ ...env, OTEL_TRACES_EXPORTER: 'none' })).toEqual(untraced);
  expect(program(env, 'halt')).toEqual(untraced);
});

test('the launcher sends its trace before it exits, to an endpoint in .env', async () => {
  const { env, tree } = await receiver();
  const lines = Object.entries(env).map(([name, value]) => `${name}=${value}\n`);
  const { run } = folder({ '.env': lines.join(''), 'config.yaml': 'llm: { provider: mock }\n' });
  expect(await run(['--mode', 'cli', '--instruction', 'Hello'])).toMatchObject({ code: 0 });
  expect(tree()).toEqual(['invoke_agent thea', '  turn', '    chat none']);
});
