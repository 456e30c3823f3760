import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { resolveEndpoint } from '../../src/providers/endpoint.ts';
import { openModel } from '../../src/providers/providers.ts';
import { parseConfig } from '../../src/config/parse-config.ts';
import { PIXEL, rig, runTask } from '../support/rig.ts';
import { changingCamera, LOWER, lowerTool, messagesOf, standIn } from './services.ts';

const llmOf = (llm: object) => parseConfig({ llm }).llm;

it.each<[object, Record<string, string>, string]>([
  [{ provider: 'anthropic' }, { ANTHROPIC_API_KEY: '  ' }, 'ANTHROPIC_API_KEY is not set'],
  [{ provider: 'qwen' }, { OPENAI_API_KEY: 'secret' }, 'DASHSCOPE_API_KEY is not set'],
  [{ provider: 'openai', api_key_env: 'LAB_KEY' }, { OPENAI_API_KEY: 'secret' }, 'LAB_KEY is not set'],
  [{ provider: 'openai', api_key_env: 'sk-secret' }, {}, 'not the key itself'],
  [{ provider: 'openai' }, { OPENAI_API_KEY: 'secret\nrest' }, 'OPENAI_API_KEY holds a line break'],
  [{ provider: 'ollama', base_url: 'localhost:11434' }, {}, 'llm.base_url is not an http'],
  [{ provider: 'ollama' }, { OLLAMA_BASE_URL: 'http://me:secret@localhost' }, 'OLLAMA_BASE_URL holds a user name'],
  [{ provider: 'planner' }, {}, '--mode simulation'],
])('refuses %j at the start', async (llm, env, words) => {
  const error = await openModel(llmOf(llm), { env }).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: 'ConfigError', message: expect.stringContaining(words) });
  expect(error.message).not.toContain('secret');
});

it.each<[any, Record<string, string>, object]>([
  [{ provider: 'openai' }, { OPENAI_BASE_URL: '' }, { api: 'responses', baseUrl: 'https://api.openai.com/v1' }],
  [
    { provider: 'openai' },
    { OPENAI_BASE_URL: 'http://lab/v1/', OPENAI_MODEL: 'm' },
    { api: 'chat', baseUrl: 'http://lab/v1', model: 'm' },
  ],
  [
    { provider: 'openai', model: 'yaml', base_url: 'http://lab/v1/chat/completions' },
    { OPENAI_MODEL: 'm' },
    { baseUrl: 'http://lab/v1', model: 'yaml' },
  ],
  [{ provider: 'anthropic', base_url: 'http://lab/v1' }, {}, { baseUrl: 'http://lab' }],
  [{ provider: 'ollama', base_url: 'http://lab:11434' }, {}, { baseUrl: 'http://lab:11434/v1' }],
])('reads %j with %j', (llm, env, expected) => {
  expect(resolveEndpoint(llm.provider, llmOf({ api_key: 'key', ...llm }), env)).toMatchObject(expected);
});

it('loads no SDK before the first call', async () => {
  vi.resetModules();
  const loaded: string[] = [];
  for (const name of ['openai', '@anthropic-ai/sdk', 'sharp']) {
    vi.doMock(name, (original) => (loaded.push(name), original()));
    onTestFinished(() => vi.doUnmock(name));
  }
  const fresh = await import('../../src/providers/providers.ts');
  await fresh.openModel(llmOf((await standIn('anthropic')).llm));
  const model = await fresh.openModel(llmOf((await standIn('openai')).llm));
  expect(loaded).toEqual([]);

  const messages = [{ role: 'user' as const, content: 'Hello' }];
  await model.call({ purpose: 'decide', system: '', tools: [], messages }, { signal: new AbortController().signal });
  expect(loaded).toEqual(['openai']);
});

describe('a request', () => {
  async function secondRequest(provider: string, llm = {}) {
    const server = await standIn(provider, [LOWER]);
    const parts = { tools: [lowerTool()], observationProvider: changingCamera(PIXEL) };
    await runTask(await rig(parts, { llm: { ...server.llm, ...llm } }));
    expect(server.refusals).toEqual([]);
    return { body: server.requests[1], headers: server.headers[1] };
  }

  it.each<[string, object]>([
    [
      'anthropic',
      { max_tokens: 99, output_config: { effort: 'low' }, tool_choice: { disable_parallel_tool_use: true } },
    ],
    ['responses', { max_output_tokens: 99, reasoning: { effort: 'low' }, parallel_tool_calls: false, store: false }],
    ['openai', { max_completion_tokens: 99, reasoning_effort: 'low', parallel_tool_calls: false }],
    ['openrouter', { max_tokens: 99, reasoning: { effort: 'low' }, parallel_tool_calls: false }],
  ])('to %s has its words for the settings, and no setting that was not made', async (provider, expected) => {
    const { body } = await secondRequest(provider, { max_tokens: 99, reasoning_effort: 'low' });
    expect(body).toMatchObject(expected);
    expect(Object.keys(body).filter((key) => ['temperature', 'service_tier', 'thinking'].includes(key))).toEqual([]);
  });

  it.each([
    ['anthropic', 'claude-sonnet-5-6'],
    ['openrouter', 'anthropic/claude-sonnet-5.6'],
    ['responses', 'gpt-5.6-terra'],
  ])('to %s marks the cache just before the Refreshed context', async (provider, model) => {
    const messages = messagesOf((await secondRequest(provider, { model })).body);
    const marked = messages.map((message) => /cache_control|prompt_cache_breakpoint/.test(JSON.stringify(message)));
    expect(marked.slice(-2)).toEqual([true, false]);
  });

  it.each(['deepseek', 'ollama', 'openai'])(
    "to %s at another address holds nothing of the OpenAI account's",
    async (provider) => {
      vi.stubEnv('OPENAI_ORG_ID', 'org-private');
      vi.stubEnv('OPENAI_API_KEY', 'sk-private');
      vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'X-Gateway: private\nAuthorization: Bearer private');
      onTestFinished(() => void vi.unstubAllEnvs());
      const { headers } = await secondRequest(provider, provider === 'ollama' ? { api_key: undefined } : {});
      expect(JSON.stringify(headers)).not.toContain('private');
    },
  );
});
