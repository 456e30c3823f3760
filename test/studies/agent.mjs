// An agent for `thea eval --agent`, on the official MCP client. Each argument is a Tool's name, with its input after a colon.
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

const { THEA_URL, THEA_TOKEN, THEA_INSTRUCTION } = process.env;
console.log(`pid ${process.pid}, told: ${THEA_INSTRUCTION}, with ${THEA_TOKEN}`);
for (const step of process.argv.slice(2)) {
  if (step === 'hang') await new Promise(() => setInterval(() => {}, 1000));
  // A connection for each call, as an agent in a shell makes.
  const client = new Client({ name: 'test', version: '1' });
  const requestInit = { headers: { Authorization: `Bearer ${THEA_TOKEN}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(THEA_URL), { requestInit }));
  const [, name, input = '{}'] = /^(\w+)(?::(.*))?$/.exec(step);
  if (name === 'list') console.log((await client.listTools()).tools.map((tool) => tool.name).join(' '));
  else {
    const { content, isError } = await client.callTool({ name, arguments: JSON.parse(input) });
    console.log(name, isError ? 'FAILED' : 'OK', content.map((part) => part.text ?? `[${part.type}]`).join(' '));
  }
  await client.close();
}
