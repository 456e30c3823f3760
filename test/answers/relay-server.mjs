// An MCP server whose motion and whose read answer what they are told to, as text.
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';

const inputSchema = { type: 'object', properties: { said: {}, isError: { type: 'boolean' } } };
const tools = [
  { name: 'move', inputSchema },
  { name: 'leave', inputSchema },
  { name: 'read_log', inputSchema, annotations: { readOnlyHint: true } },
  { name: 'stop', inputSchema },
];
const server = new Server({ name: 'relay', version: '1' }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
server.setRequestHandler(CallToolRequestSchema, ({ params: { arguments: { said = 'ok', isError } = {} } }) => ({
  content: [{ type: 'text', text: typeof said === 'string' ? said : JSON.stringify(said) }],
  isError,
}));
await server.connect(new StdioServerTransport());
