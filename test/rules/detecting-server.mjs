// A robot whose detector names its objects, and whose `pour` answers with what it was sent.
import { createInterface } from 'node:readline';

const tools = [
  { name: 'detect', annotations: { readOnlyHint: true }, inputSchema: { type: 'object' } },
  { name: 'halt', inputSchema: { type: 'object' } },
  { name: 'pour', inputSchema: { properties: { target: {}, ml: { type: 'number', default: 50 } } } },
];
const detections = [
  { label: 'laptop', id: 'laptop', position: [0, 0, 0] },
  { label: 'cup', id: 'track-7', position: [1, 0, 0] },
];
const answers = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'detecting', version: '1' },
  }),
  'tools/list': () => ({ tools }),
  'tools/call': ({ name, arguments: got }) => ({
    content: [],
    structuredContent: name === 'detect' ? { detections, robot: { holding: 'track-7' } } : { success: true, got },
  }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: answers[method]?.(params) ?? {} }));
}
