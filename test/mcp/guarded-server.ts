/** A lift on the official TypeScript SDK, over both HTTP transports, that may want a token. */
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { onTestFinished } from 'vitest';

export async function lift({
  token = '',
  paths = ['/mcp', '/sse'],
  moved = { from: '', status: 0, location: '' },
} = {}) {
  const state = { moving: false, halts: 0, requests: 0, streams: [] as ServerResponse[] };
  const sessions = new Map<string, SSEServerTransport>();
  const said = (text: string) => ({ content: [{ type: 'text' as const, text }] });
  function mcp() {
    const server = new McpServer({ name: 'lift', version: '1' });
    server.registerTool('whoami', { annotations: { readOnlyHint: true } }, () => said(`You are ${token}.`));
    server.registerTool('raise', {}, () => ((state.moving = true), new Promise(() => {})));
    server.registerTool('halt', {}, () => ((state.moving = false), state.halts++, said('Stopped.')));
    return server;
  }
  const http = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, 'http://lift');
    const { authorization = 'nothing' } = request.headers;
    state.requests++;
    if (pathname === moved.from) return response.writeHead(moved.status, { location: moved.location }).end();
    if (![...paths, '/messages'].includes(pathname)) return response.writeHead(404).end('<!DOCTYPE html><p>Not found');
    if (token && authorization !== `Bearer ${token}`)
      return response.writeHead(401).end(`Unknown token: ${authorization.split(' ').at(-1)}`);
    if (pathname === '/messages')
      return sessions.get(searchParams.get('sessionId')!)!.handlePostMessage(request, response);
    if ((request.method === 'GET') !== (pathname === '/sse')) return response.writeHead(405).end();
    if (pathname === '/sse') {
      const transport = new SSEServerTransport('/messages', response);
      sessions.set(transport.sessionId, transport);
      state.streams.push(response);
      return mcp().connect(transport);
    }
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await mcp().connect(transport);
    return transport.handleRequest(request, response);
  });
  await new Promise<void>((done) => http.listen(0, '127.0.0.1', done));
  onTestFinished(() => http.close().closeAllConnections());
  return Object.assign(state, { origin: `http://127.0.0.1:${(http.address() as AddressInfo).port}` });
}
