// `npm run test:conformance`: the MCP project's suite, against `thea serve`. It needs Node 22, which npx fetches.
// Its other server scenarios call Tools, prompts and resources that only its own sample server has.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

const SCENARIOS = [
  'server-initialize',
  'ping',
  'logging-set-level',
  'tools-list',
  'server-sse-multiple-streams',
  'dns-rebinding-protection',
];
const SUITE = ['--yes', '-p', 'node@24', '-p', '@modelcontextprotocol/conformance@0.1.16', 'conformance', 'server'];

const cwd = mkdtempSync(join(tmpdir(), 'thea-conformance-'));
const env = { PATH: process.env.PATH, XDG_STATE_HOME: cwd, THEA_RUNTIME_DIR: cwd };
const thea = spawn(process.execPath, [resolve('dist/cli/main.js'), 'serve', '--mode', 'simulation', '--port', '0'], {
  cwd,
  env,
});
let said = '';
thea.stderr.on('data', (chunk) => (said += chunk));
while (!said.includes('serving')) await once(thea.stderr, 'data', { signal: AbortSignal.timeout(60_000) });
const [, url, authorization] = /Agents +(\S+).*(Bearer \w+)/.exec(said);

// The suite cannot send a token, so this adds it, and changes nothing else.
const proxy = createServer((incoming, outgoing) => {
  const onward = request(
    url,
    { method: incoming.method, headers: { ...incoming.headers, authorization } },
    (answer) => {
      outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.pipe(outgoing);
    },
  );
  incoming.pipe(onward.on('error', () => outgoing.destroy()));
  outgoing.on('close', () => onward.destroy());
}).listen(0, '127.0.0.1');
await once(proxy, 'listening');

for (const scenario of SCENARIOS) {
  const args = [...SUITE, '--url', `http://127.0.0.1:${proxy.address().port}/mcp`, '--scenario', scenario];
  const [code] = await once(spawn('npx', args, { cwd, stdio: 'inherit' }), 'exit');
  if (code !== 0) process.exitCode = 1;
}
proxy.close().closeAllConnections();
thea.kill('SIGTERM');
await once(thea, 'exit');
rmSync(cwd, { recursive: true });
console.log(process.exitCode ? 'A scenario failed.' : `All ${SCENARIOS.length} scenarios pass.`);
