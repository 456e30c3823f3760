import { inspect } from 'node:util';
import { describe, expect, it, vi } from 'vitest';
import { rig, runTask } from '../support/rig.ts';
import { APIS, failureOf, standIn } from './services.ts';

const said = (status: number, message: string, code?: string) => ({ status, body: { error: { message, code } } });

describe.each(APIS)('%s', (api) => {
  it.each<[object, object]>([
    [
      { status: 429, headers: { 'retry-after': '7' } },
      { kind: 'transient', retryAfterMs: 7000 },
    ],
    [{ status: 408 }, { kind: 'transient' }],
    [{ status: 529 }, { kind: 'transient' }],
    [{ status: 502, body: '<html>Bad gateway</html>' }, { kind: 'transient' }],
    [said(429, 'Too many tokens a minute'), { kind: 'transient' }],
    [said(429, 'You exceeded your current quota', 'insufficient_quota'), { kind: 'fatal' }],
    [said(400, 'prompt is too long: 210000 tokens > 200000 maximum'), { kind: 'overflow' }],
    [said(400, 'Too much.', 'context_length_exceeded'), { kind: 'overflow' }],
    [{ status: 400, body: { message: "This model's maximum context length is 4096 tokens" } }, { kind: 'overflow' }],
    [{ status: 413 }, { kind: 'overflow' }],
    [said(500, 'image input is not supported'), { kind: 'fatal', message: expect.stringContaining('llm.images') }],
    [said(404, 'No such model'), { kind: 'fatal', message: expect.stringContaining('llm.model') }],
    [
      { status: 307, headers: { location: '/elsewhere' } },
      { kind: 'fatal', message: expect.stringContaining('redirects') },
    ],
  ])('makes one attempt at %j', async (reply, expected) => {
    const server = await standIn(api, [reply]);
    expect(await failureOf(server.llm)).toMatchObject({ name: 'ModelError', ...expected });
    expect(server.requests).toHaveLength(1);
  });

  it('keeps the key and control codes out of an error', async () => {
    const server = await standIn(api, () => said(401, `Bad key \u001b[2J${server.llm.api_key}`));
    const error = await failureOf(server.llm);
    expect(error.message).toMatch(/Bad key \[2J\[redacted\] \(check the key in llm.api_key\)$/);
    expect(inspect(error, { depth: 9 })).not.toContain(server.llm.api_key);
  });

  it('names the address of a server that hangs up', async () => {
    const server = await standIn(api, async () => (await server.close(), {}));
    expect(await failureOf(server.llm)).toMatchObject({
      kind: 'transient',
      message: expect.stringContaining(server.url),
    });
  });

  it('is tried again by the Turn', async () => {
    const server = await standIn(api, [{ status: 503, headers: { 'retry-after': '0' } }]);
    const { done } = await runTask(await rig({}, { llm: server.llm }));
    expect(done.task_status).toBe('completed');
    expect(server.requests).toHaveLength(2);
  });

  it.each([
    ['a stream', { events: [{ type: 'ping' }], hang: true }, 1],
    ['the wait for a retry', { status: 429, headers: { 'retry-after': '60' } }, 0],
  ])('leaves %s on a cancel', async (_, reply, abandoned) => {
    const server = await standIn(api, [reply]);
    const cancel = new AbortController();
    const on = ({ type }: any) => type === 'model_error' && cancel.abort();
    const task = runTask(await rig({}, { llm: server.llm }), { signal: cancel.signal, on });
    await vi.waitUntil(() => server.requests.length, 20_000);
    if (abandoned) cancel.abort();

    expect((await task).done.termination_reason).toBe('cancelled');
    await vi.waitUntil(() => server.abandoned === abandoned, 20_000);
    expect(server.requests).toHaveLength(1);
  });
});
