/** Failures as services really word them. */
import { describe, expect, it } from 'vitest';
import { createModel } from '../../src/index.ts';
import { rig, runTask } from '../support/rig.ts';
import { APIS, askOnce, failureOf, LOWER, lowerTool, rejection, standIn } from './services.ts';

const said = (status: number, message: string, code?: string) => ({ status, body: { error: { message, code } } });
const gemini = (code: number, message: string, more = {}) => ({
  status: code,
  body: [{ error: { code, message, ...more } }],
});
const saying = (kind: string, words: string) => ({ kind, message: expect.stringContaining(words) });
const waiting = (retryAfterMs: number) => ({ kind: 'transient', retryAfterMs });

const QUOTA = 'You exceeded your current quota, please check your plan and billing details.';
const QWEN = said(
  429,
  `${QUOTA} See https://help.aliyun.com/zh/model-studio/error-code#token-limit`,
  'insufficient_quota',
);
const TOO_LONG = gemini(400, 'The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).');
const BAD_CALL = said(400, 'Failed to parse tool call arguments as JSON', 'tool_use_failed');

describe.each(APIS)('%s', (api) => {
  it.each<[string, object, object]>([
    ['a bad call', BAD_CALL, { kind: 'transient', advice: expect.stringContaining('arguments as JSON') }],
    ['a bad call, behind a gateway', said(400, `GroqException - ${JSON.stringify(BAD_CALL.body)}`), waiting(0)],
    ['a bad call that quotes the model', said(500, "error parsing tool call: raw='context size'"), waiting(0)],
    ['a bad call in the stream', { events: [{ type: 'error', ...BAD_CALL.body }] }, waiting(0)],
    ["Qwen's minute", QWEN, waiting(2000)],
    ["Qwen's free quota", said(429, 'Free allocated quota exceeded.', 'insufficient_quota'), saying('fatal', 'credit')],
    ["Gemini's wait", gemini(429, QUOTA, { details: [{}, { retryDelay: '39s' }] }), waiting(39_000)],
    ['a wait in words', said(429, 'Rate limit reached. Please try again in 1m8.5s.'), waiting(68_500)],
    ['a short wait in words', said(429, 'Please try again in 350ms.'), waiting(350)],
    ['an allowance that is soon renewed', said(429, 'Usage limit reached. Try again in 20s.'), waiting(20_000)],
    ['a throttle under 400', said(400, 'Too many tokens, please wait before trying again.'), { kind: 'transient' }],
    [
      "a request over Groq's minute",
      said(413, 'Request too large on tokens per minute (TPM): Limit 6000, Requested 12328', 'rate_limit_exceeded'),
      saying('overflow', 'lower llm.max_tokens'),
    ],
    ['an overflow in a list', TOO_LONG, saying('overflow', 'HTTP 400: The input token count')],
    [
      'a bad key under 400',
      gemini(400, 'Please pass a valid API key'),
      saying('fatal', 'check the key in llm.api_key'),
    ],
    ['a bare string', { status: 400, body: { error: 'Prompt too long' } }, saying('overflow', '400: Prompt too long')],
    [
      '`detail`',
      { status: 422, body: { detail: [{ loc: ['body', 'n'], msg: 'Odd.' }] } },
      saying('fatal', 'body.n: Odd.'),
    ],
    [
      'words beside `error`',
      { status: 400, body: { error: 'Bad Request', message: 'Input is too long' } },
      { kind: 'overflow' },
    ],
    ['JSON in the words', said(400, JSON.stringify(gemini(400, 'Odd.').body)), saying('fatal', 'HTTP 400: Odd.')],
    ['an unknown shape', { status: 400, body: { why: 'Odd.' } }, saying('fatal', 'Odd.')],
    ['an error under 200', { status: 200, body: TOO_LONG.body }, { kind: 'overflow' }],
    [
      'a web page under 200',
      { status: 200, body: '<!DOCTYPE html><title>Sign in</title>' },
      saying('fatal', 'web page, "Sign in"'),
    ],
    [
      "LM Studio's wrong path",
      { status: 200, body: { error: 'Unexpected endpoint or method. (POST /chat/completions)' } },
      saying('fatal', 'llm.base_url'),
    ],
    [
      'a region',
      said(403, 'Country, region, or territory not supported', 'unsupported_country_region_territory'),
      saying('fatal', 'this region'),
    ],
    [
      'no credit under 403',
      said(403, 'user quota is not enough', 'insufficient_user_quota'),
      saying('fatal', 'credit'),
    ],
    ['a retired model', said(400, 'Unsupported model mimo-v2.5'), saying('fatal', 'set llm.model')],
    ['a cap that is too high', said(400, 'max_tokens is too large: 4096.'), saying('fatal', 'lower llm.max_tokens')],
  ])('reads %s', async (_, reply, expected) => {
    expect(await failureOf((await standIn(api, [reply])).llm)).toMatchObject(expected);
  });

  it('goes on after a bad call and a throttle', async () => {
    const server = await standIn(api, [BAD_CALL, { ...QWEN, headers: { 'retry-after': '0' } }, LOWER]);
    const lower = lowerTool();
    const { done } = await runTask(await rig({ tools: [lower] }, { llm: server.llm }));
    expect([done.task_status, lower.runs]).toEqual(['completed', [{ z: 0.3 }]]);
    expect(JSON.stringify(server.requests[1])).toContain('could not read your Tool Call');
  });

  it('waits out the minute when a throttle lasts', async () => {
    const model = await createModel((await standIn(api, [QWEN, QWEN, { text: 'Yes.' }, QWEN])).llm as any);
    const wait = async () => (await rejection(askOnce(model))).retryAfterMs;
    expect([await wait(), await wait(), (await askOnce(model)).text, await wait()]).toEqual([
      2000,
      60_000,
      'Yes.',
      2000,
    ]);
  });

  it('compacts after an overflow in a list', async () => {
    const server = await standIn(api, [LOWER, LOWER, TOO_LONG]);
    const { done, of } = await runTask(await rig({ tools: [lowerTool()] }, { llm: server.llm }));
    expect(done.task_status).toBe('completed');
    expect(of('context_compaction')).toMatchObject([{ success: true }]);
  });
});

it('names llm.api for a model that takes Tools only on Responses', async () => {
  const words = 'Function tools with reasoning_effort are not supported for gpt-5.6-terra in /v1/chat/completions.';
  const server = await standIn('openai', [said(400, `${words} To use function tools, use /v1/responses.`)]);
  expect(await failureOf(server.llm)).toMatchObject(saying('fatal', 'set llm.api: responses'));
});

it('reads a Messages server that does not stream', async () => {
  const content = [{ type: 'tool_use', id: 'a', name: 'lower', input: { z: 0.3 } }];
  const server = await standIn('anthropic', [{ status: 200, body: { content, stop_reason: 'tool_use' } }]);
  const lower = lowerTool();
  await runTask(await rig({ tools: [lower] }, { llm: server.llm }));
  expect(lower.runs).toEqual([{ z: 0.3 }]);
});
