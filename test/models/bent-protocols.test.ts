import { describe, expect, it } from 'vitest';
import { chunk } from '../support/loopback-openai.ts';
import { rig, runTask } from '../support/rig.ts';
import { LOWER, lowerTool, standIn } from './services.ts';

const piece = (where: object, name: string | undefined, text: unknown) =>
  chunk({ tool_calls: [{ ...where, function: { name, arguments: text } }] });
const END = [chunk({}, 'tool_calls'), '[DONE]'];
const Z = '{"z":0.3}';

async function play(reply: object, provider = 'openai', llm = {}) {
  const server = await standIn(provider, [reply]);
  const lower = lowerTool();
  const outcome = await runTask(await rig({ tools: [lower] }, { llm: { ...server.llm, max_retries: 0, ...llm } }));
  return { ...outcome, runs: lower.runs, server };
}

describe('one call, whatever its form', () => {
  const a = { index: 0, id: 'a' };
  it.each<[string, unknown[]]>([
    ['no index', [piece({ id: 'a' }, 'lower', '{"z":'), piece({}, undefined, '0.3}'), ...END]],
    ['no id', [piece({ index: 0 }, 'lower', Z), ...END]],
    ['an index that starts at 1', [piece({ index: 1, id: 'a' }, 'lower', Z), ...END]],
    ['id and name on every fragment', [piece(a, 'lower', '{"z":'), piece(a, 'lower', '0.3}'), ...END]],
    ['empty ids and names later', [piece(a, 'lower', '{"z":'), piece({ index: 0, id: '' }, '', '0.3}'), ...END]],
    [
      'a new id on each fragment',
      [piece(a, 'lower', '{"z":'), piece({ index: 0, id: 'b' }, undefined, '0.3}'), ...END],
    ],
    ['a name in pieces', [piece(a, 'low', ''), piece({ index: 0 }, 'er', Z), ...END]],
    ['a name after the arguments', [piece(a, undefined, Z), piece({ index: 0 }, 'lower', ''), ...END]],
    ['a name with a namespace', [piece(a, 'functions.lower', Z), ...END]],
    ['arguments as an object', [piece(a, 'lower', { z: 0.3 }), ...END]],
    ['arguments encoded twice', [piece(a, 'lower', JSON.stringify(Z)), ...END]],
    ['an empty object first', [piece(a, 'lower', '{}'), piece({ index: 0 }, undefined, Z), ...END]],
    ['the call again under another index', [piece(a, 'lower', Z), piece({ index: 1, id: 'a' }, 'lower', Z), ...END]],
    ['`stop` as the reason', [piece(a, 'lower', Z), chunk({}, 'stop')]],
    ['no reason but the end mark', [piece(a, 'lower', Z), '[DONE]']],
    ['chunks with nothing in them', [{}, { choices: null }, { choices: [{}] }, piece(a, 'lower', Z), ...END]],
    ['the old function_call', [chunk({ function_call: { name: 'lower', arguments: Z } }, 'function_call')]],
  ])('%s', async (_, events) => {
    const { runs, results, done } = await play({ events });
    expect(runs).toEqual([{ z: 0.3 }]);
    expect(results).toHaveLength(1);
    expect(done.task_status).toBe('completed');
  });

  it('a server that does not stream', async () => {
    const message = { content: null, tool_calls: [{ id: 'a', function: { name: 'lower', arguments: Z } }] };
    const { runs } = await play({ status: 200, body: { choices: [{ message, finish_reason: 'tool_calls' }] } });
    expect(runs).toEqual([{ z: 0.3 }]);
  });
});

describe('two calls are never merged', () => {
  it.each<[string, object, object]>([
    ['both at index 0', { index: 0, id: 'a' }, { index: 0, id: 'b' }],
    ['with no index and no id', {}, {}],
    ['with one id', { index: 0, id: 'a' }, { index: 1, id: 'a' }],
  ])('%s', async (_, first, second) => {
    const events = [piece(first, 'lower', Z), piece(second, 'lower', '{"z":9}'), ...END];
    const { runs, results, server } = await play({ events });
    expect(runs).toEqual([{ z: 0.3 }]);
    expect(results.map(({ kind }) => kind)).toContain('one_tool_per_turn');
    expect(server.refusals).toEqual([]);
  });
});

describe('nothing moves', () => {
  const whole = piece({ index: 0, id: 'a' }, 'lower', Z);
  const toolUse = {
    type: 'content_block_start',
    index: 0,
    content_block: { type: 'tool_use', id: 'a', name: 'lower', input: {} },
  };
  const item = { type: 'function_call', call_id: 'a', name: 'lower', arguments: Z };

  it.each<[string, string, object, string]>([
    ['the stream just ends', 'openai', { events: [whole] }, 'ended before'],
    [
      'the end mark comes before any argument',
      'openai',
      { events: [piece({}, 'lower', ''), '[DONE]'] },
      'ended before',
    ],
    ['a chunk is not JSON', 'openai', { events: [whole, '{"choi', ...END] }, 'not JSON'],
    [
      'an error follows the call',
      'openrouter',
      { events: [whole, { error: { code: 502, message: 'Gone.' } }] },
      'Gone.',
    ],
    ['an error comes under HTTP 200', 'openai', { status: 200, body: { error: { message: 'No room.' } } }, 'No room.'],
    ['a web page comes', 'openai', { status: 200, body: '<html>Sign in</html>' }, 'web page'],
    ['the server runs short', 'deepseek', { ...LOWER, stop_reason: 'insufficient_system_resource' }, 'broke off'],
    ['the call is plain text', 'ollama', { text: `<tool_call>{"name":"lower","arguments":${Z}}` }, '--jinja'],
    ['Messages ends early', 'anthropic', { events: [toolUse] }, 'ended before'],
    [
      'Messages is overloaded half way',
      'anthropic',
      { events: [toolUse, { type: 'error', error: { message: 'Overloaded' } }] },
      'Overloaded',
    ],
    ['Messages pauses', 'anthropic', { ...LOWER, stop_reason: 'pause_turn' }, 'pause_turn'],
    ['Responses ends early', 'responses', { events: [{ type: 'response.output_item.done', item }] }, 'ended before'],
    [
      'Responses fails',
      'responses',
      { events: [{ type: 'response.failed', response: { error: { message: 'Broke.' } } }] },
      'Broke.',
    ],
  ])('when %s', async (_, provider, reply, words) => {
    const { runs, done, events } = await play(reply, provider);
    expect(runs).toEqual([]);
    expect(done.termination_reason).toBe('model_call_failed');
    expect(JSON.stringify(events)).toContain(words);
  });

  it.each([
    ['anthropic', 'refusal'],
    ['openai', 'content_filter'],
    ['responses', 'content_filter'],
  ])('when %s stops for %s', async (provider, stop_reason) => {
    const { runs, done } = await play({ ...LOWER, stop_reason }, provider);
    expect(runs).toEqual([]);
    expect(done.termination_reason).toBe(`model_stop_${stop_reason}`);
  });

  it.each<[string, unknown[]]>([
    ['`length` is followed by `stop`', [whole, chunk({}, 'length'), chunk({}, 'stop')]],
    ['two different arguments run together', [whole, piece({ index: 0 }, undefined, '{"z":9}'), ...END]],
    ['the arguments are Python', [piece({}, 'lower', "{'z': 0.3}"), ...END]],
  ])('when %s', async (_, events) => {
    const { runs, results } = await play({ events });
    expect(runs).toEqual([]);
    expect(results).toMatchObject([{ kind: 'invalid_tool_arguments' }]);
  });
});

it('keeps a <think> block out of the text', async () => {
  const { done, of } = await play({ text: ['\n<thi', 'nk>Is it?</th', 'ink>\n\nIt ', 'is <think> here.'] });
  expect(done.final_text).toBe('It is <think> here.');
  expect(of('text_delta').map(({ text }) => text)).toEqual(['It ', 'is ', '<think> here.']);
});

it('stops sending a parameter of its own that the server refuses by name', async () => {
  const refusal = {
    status: 422,
    body: { detail: [{ loc: ['stream_options'], msg: 'Extra inputs are not permitted' }] },
  };
  const { done, server } = await play(refusal, 'openai', { max_retries: 1 });
  expect(done.task_status).toBe('completed');
  expect(server.requests.map((body) => 'stream_options' in body)).toEqual([true, false]);
});

it.each([
  ['google-gemini-v1', [{ type: 'reasoning.text', text: 'Go low.', signature: 's', format: 'google-gemini-v1' }]],
  ['anthropic-claude-v1', undefined],
])("joins OpenRouter's reasoning_details, and sends back those that stay valid (%s)", async (format, expected) => {
  const detail = (rest: object) => chunk({ reasoning_details: [{ type: 'reasoning.text', format, ...rest }] });
  const events = [
    detail({ text: 'Go ' }),
    detail({ text: 'low.' }),
    detail({ signature: 's' }),
    piece({}, 'lower', Z),
    ...END,
  ];
  const { server } = await play({ events }, 'openrouter');
  expect(server.requests[1].messages.find((each: any) => each.tool_calls).reasoning_details).toEqual(expected);
});

it('keeps user messages apart once a chat template has asked for that', async () => {
  const refusal = { status: 500, body: { error: { message: 'Conversation roles must alternate user/assistant/...' } } };
  const server = await standIn('ollama', [refusal, LOWER]);
  const parts = { tools: [lowerTool()], observationProvider: { observe: () => ({ summary: 'A table.' }) } };
  await runTask(await rig(parts, { llm: server.llm }));
  expect(server.requests.map(({ messages }) => messages.map(({ role }: any) => role).join(' '))).toEqual([
    'system user user',
    'system user assistant user',
    'system user assistant tool assistant user',
  ]);
});

it.each(['openai', 'anthropic'])(
  'reuses no connection to a local %s server, which may have closed it',
  async (provider) => {
    const { server } = await play(LOWER, provider);
    expect(server.headers.map(({ connection }) => connection)).toEqual(['close', 'close']);
  },
);
