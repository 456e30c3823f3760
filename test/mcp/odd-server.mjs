// A server written against the wire, so that it can do what no SDK would. Its argument picks the oddity.
import { spawn } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const [mode, file] = process.argv.slice(2);
const read = { annotations: { readOnlyHint: true }, inputSchema: { type: 'object' } };
const tools = [
  { name: 'answer', ...read },
  { name: 'environment', ...read },
  { name: 'hang', inputSchema: { type: 'object' } },
  { name: 'flood', ...read },
  { name: 'halt', inputSchema: {} },
  { name: 'needy', inputSchema: { type: 'object', required: ['speed'] } },
  { name: 'evaluate_run', ...read },
];
if (mode === 'patient') tools.push({ name: 'patient', inputSchema: { properties: { timeout_sec: {} } } });
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);

if (mode === 'crash') {
  console.error('\x1b[31mImportError: no module named arm_sdk\x1b[0m');
  process.exit(3);
}
if (mode === 'stubborn') {
  const script = "process.on('SIGTERM', () => {}); setInterval(() => {}, 1000); console.log('up')";
  const child = spawn(process.execPath, ['-e', script], { stdio: ['ignore', 'pipe', 'inherit'] });
  await new Promise((resolve) => child.stdout.once('data', resolve));
  process.on('SIGTERM', () => console.error('ignoring SIGTERM'));
  process.stdin.on('end', () =>
    process.stderr.write('stopping\n', (error) => writeFileSync(`${file}.log`, `${!error}`)),
  );
  setInterval(() => {}, 1000);
  writeFileSync(file, JSON.stringify([process.pid, child.pid]));
}

function list(cursor = '0') {
  if (mode === 'endless') return { tools: [], nextCursor: 'again' };
  if (mode === 'listless') return {};
  if (mode === 'listing') return { tools: [...tools, ...JSON.parse(file)] };
  const next = Number(cursor) + 2;
  return { tools: tools.slice(Number(cursor), next), nextCursor: next < tools.length ? String(next) : undefined };
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (mode === 'mute' || id === undefined) continue;
  if (mode === 'noisy') process.stdout.write('Loading policy...\n{"loss": 0.1}\n50%\r');
  if (method === 'initialize' && mode === 'greeting') send({ id, ...JSON.parse(file) });
  else if (method === 'initialize') {
    const serverInfo = { name: 'odd', version: '1' };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  }
  if (method === 'tools/list') send({ id, result: list(params?.cursor) });
  if (method !== 'tools/call') continue;
  if (mode === 'recording') appendFileSync(file, `${params.name}\n`);
  if (params.name === 'answer') send({ id, ...params.arguments });
  if (params.name === 'environment')
    send({ id, result: { structuredContent: { env: process.env, cwd: process.cwd() } } });
  if (params.name === 'halt') send({ id, result: { content: [] } });
  if (params.name === 'flood') process.stdout.write('x'.repeat(65 * 2 ** 20));
  if (params.name === 'hang')
    send({ method: 'notifications/progress', params: { progressToken: params._meta.progressToken, progress: 0 } });
}
