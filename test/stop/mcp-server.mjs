// The controller behind the official MCP SDK: over stdio or, given a port, over HTTP. Its answers are passed on as text.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { DRIVE, send } from './client.mjs';

const bare = { type: 'object', properties: {} };
const readOnly = { inputSchema: bare, annotations: { readOnlyHint: true } };
const needy = { type: 'object', properties: { robot: { type: 'string' } }, required: ['robot'] };
const prefix = process.env.PREFIX ?? '';
const tools = [
  { name: 'drive', inputSchema: DRIVE },
  { name: 'halt', inputSchema: process.env.NEEDY ? needy : bare },
  { name: 'heartbeat', ...readOnly },
  { name: 'positions', ...readOnly },
].map((tool) => ({ ...tool, name: prefix + tool.name }));

function connect(transport) {
  const server = new Server({ name: 'base', version: '1' }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }) => {
    const answer = await send(params.name.slice(prefix.length), params.arguments);
    return { content: [{ type: 'text', text: typeof answer === 'string' ? answer : JSON.stringify(answer) }] };
  });
  return server.connect(transport);
}

const [port] = process.argv.slice(2);
const sessions = new Map();
if (port === undefined) await connect(new StdioServerTransport());
else {
  const http = createServer(async (request, response) => {
    const id = request.headers['mcp-session-id'];
    if (id && !sessions.has(id)) return void response.writeHead(404).end();
    const transport =
      sessions.get(id) ??
      new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (own) => void sessions.set(own, transport),
      });
    if (!id) await connect(transport);
    await transport.handleRequest(request, response);
  });
  http.listen(Number(port), '127.0.0.1', () => console.log(http.address().port));
}
