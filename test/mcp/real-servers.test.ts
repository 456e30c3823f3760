import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { resolve } from 'node:path';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { describe, expect, onTestFinished, test } from 'vitest';
import { loopbackOpenAI } from '../support/loopback-openai.ts';
import { call, PIXEL, runTask } from '../support/rig.ts';
import { configured, onceMoving, python, pythonOverHttp } from './servers.ts';

const EVERYTHING = resolve('node_modules/@modelcontextprotocol/server-everything/dist');
const everythingOverStdio = { command: process.execPath, args: [`${EVERYTHING}/index.js`], startup_timeout_sec: 50 };

/** Its own HTTP entry point listens on every interface, so the same server is put on loopback here. */
async function everythingOverHttp() {
  const { server, cleanup } = (await import(`${EVERYTHING}/server/index.js`)).createServer();
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await server.connect(transport);
  const http = createServer((request, response) => void transport.handleRequest(request, response));
  await new Promise<void>((done) => http.listen(0, '127.0.0.1', done));
  onTestFinished(() => {
    cleanup(transport.sessionId);
    http.close().closeAllConnections();
  });
  return { url: `http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp` };
}

describe.each(['stdio', 'http'])('over %s', (transport) => {
  test('the everything server gives text, structure, pictures, links and progress', async () => {
    const entry = transport === 'stdio' ? everythingOverStdio : await everythingOverHttp();
    const { harness, model } = await configured({ servers: [{ name: 'everything', ...entry }] }, [
      call('echo', { message: 'hello' }),
      call('get-structured-content', { location: 'Chicago' }),
      call('get-tiny-image'),
      call('get-resource-links', { count: 1 }),
      call('trigger-long-running-operation', { duration: 0.4, steps: 2 }),
      call('get-sum', { a: 'one', b: 2 }),
    ]);
    const { results, of, done } = await runTask(harness);
    expect(results).toMatchObject([
      { success: true, text: 'Echo: hello' },
      { success: true, temperature: expect.any(Number) },
      { success: true, pictures: ['view_1'] },
      { success: true, text: expect.stringContaining('[resource_link') },
      { success: true, text: expect.stringContaining('completed') },
      { success: false, kind: 'invalid_tool_arguments' },
    ]);
    expect(JSON.stringify(model.requests[3])).toContain('iVBORw0KGgo');
    expect(of('tool_progress')[0]).toMatchObject({ message: '1 of 2', fraction: 0.5 });
    expect(done.task_status).toBe('completed');
  });

  test('a server on the Python SDK gives results, is cancelled, and is halted after its Tool throws', async () => {
    const entry = transport === 'stdio' ? python : (await pythonOverHttp()).entry;
    const config = {
      servers: [entry],
      robot: { mcp: { server: 'arm', halt: 'halt' } },
      safety: { halt_timeout_sec: 30 },
    };
    const calls = [call('add', { a: 2, b: 3 }), call('photograph'), call('lost_track'), call('jam'), call('count')];
    const { harness, model } = await configured(config, [...calls, call('reach'), call('count')]);
    const { results, of } = await runTask(harness, { on: onceMoving(() => harness.send({ type: 'cancel' })) });
    expect(results).toMatchObject([
      { success: true, result: 5 },
      { success: true, pictures: ['view_1'] },
      { success: false, reason: 'Tracking was lost.', error_m: null },
      { success: false, kind: 'mcp_tool_error', reason: expect.stringContaining('jam') },
      { success: true, halts: 1 },
      { success: false, kind: 'cancelled', reason: expect.stringContaining('partly') },
    ]);
    expect(JSON.stringify(model.requests[2])).toContain(PIXEL.data);
    expect(of('tool_progress')).toMatchObject([{ message: 'reaching', fraction: 0.25 }]);
    expect(of('halt').map(({ status }) => status)).toEqual(['requested', 'confirmed', 'requested', 'confirmed']);
    expect((await runTask(harness)).results[0].cancels).toBe(1);
  });
});

test("all the everything server's Tools pass a strict provider, and one that must run as an MCP task works", async () => {
  const provider = await loopbackOpenAI([call('simulate-research-query', { topic: 'grasping' }), { text: 'Done.' }]);
  const config = { llm: provider.llm, servers: [{ name: 'everything', ...everythingOverStdio }] };
  const { harness } = await configured(config, [], { model: undefined });
  const { results, done } = await runTask(harness);
  expect(harness.tools.length).toBeGreaterThan(10);
  expect(results).toMatchObject([{ success: true, text: expect.stringContaining('grasping') }]);
  expect(done.task_status).toBe('completed');
});
