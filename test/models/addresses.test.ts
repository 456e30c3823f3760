import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect, type Server } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { parseConfig } from '../../src/config/parse-config.ts';
import { resolveEndpoint } from '../../src/providers/endpoint.ts';
import { openModel } from '../../src/providers/providers.ts';
import { APIS, askOnce, failureOf, rejection, standIn } from './services.ts';

const llmOf = (llm: object) => parseConfig({ llm }).llm;
const resolved = (llm: any, env = {}) => resolveEndpoint(llm.provider, llmOf({ api_key: 'key', ...llm }), env);

it.each([
  ['ollama', 'http://localhost:11434/api', 'http://localhost:11434/v1'],
  ['ollama', 'http://lab:11434/api/chat', 'http://lab:11434/v1'],
  ['openai', 'https://api.openai.com', 'https://api.openai.com/v1'],
  ['openai', 'http://lab:1234/v1/models', 'http://lab:1234/v1'],
  ['openai', 'http://lab:4000/chat/completions', 'http://lab:4000'],
  ['openrouter', 'https://openrouter.ai', 'https://openrouter.ai/api/v1'],
  ['qwen', 'https://dashscope.aliyuncs.com/api/v1', 'https://dashscope.aliyuncs.com/compatible-mode/v1'],
  ['anthropic', 'https://api.anthropic.com/v1/messages/', 'https://api.anthropic.com'],
])('reads the address of %s in %s', (provider, base_url, expected) => {
  expect(resolved({ provider, base_url }).baseUrl).toBe(expected);
});

it('speaks Responses to an address that ends in it', () => {
  expect(resolved({ provider: 'openai', base_url: 'http://lab/v1/responses' }).api).toBe('responses');
});

it.each([
  [{ api_key: 'sk-1' }, 'https://api.xiaomimimo.com/v1'],
  [{ api_key: 'tp-1' }, 'https://token-plan-cn.xiaomimimo.com/v1'],
  [{ api_key: 'sk-1', base_url: 'https://lab/v1' }, 'https://lab/v1'],
])('sends MiMo with %j to %s', (llm, baseUrl) => {
  expect(resolved({ provider: 'mimo', ...llm })).toMatchObject({ baseUrl, model: 'mimo-v2.6-flash' });
});

it.each(['openai', 'responses'])('says what to write when an address of %s lacks /v1', async (api) => {
  const server = await standIn(api);
  const { message } = await failureOf({ ...server.llm, base_url: server.origin });
  expect(message).toContain(`llm.base_url: ${server.origin}/v1`);
});

it.each<[string, Record<string, string>, string | undefined]>([
  ['https://model.test', { HTTPS_PROXY: 'proxy:3128' }, 'http://proxy:3128'],
  ['https://model.test', { https_proxy: '', HTTPS_PROXY: 'http://a' }, 'http://a'],
  ['http://model.test', { HTTPS_PROXY: 'http://a' }, undefined],
  ['http://localhost:1', { HTTP_PROXY: 'http://a' }, undefined],
  ['http://127.0.0.2:1', { HTTP_PROXY: 'http://a' }, undefined],
  ['http://[::1]:1', { HTTP_PROXY: 'http://a' }, undefined],
  ['https://model.test', { HTTPS_PROXY: 'http://a', NO_PROXY: '*' }, undefined],
  ['https://gpu.lab.test', { HTTPS_PROXY: 'http://a', no_proxy: 'x, .LAB.test' }, undefined],
  ['https://biglab.test', { HTTPS_PROXY: 'http://a', NO_PROXY: 'lab.test,' }, 'http://a'],
  ['https://model.test', { HTTPS_PROXY: 'http://a', NO_PROXY: 'model.test:443' }, undefined],
  ['https://model.test', { HTTPS_PROXY: 'http://a', NO_PROXY: 'model.test:80' }, 'http://a'],
  ['http://192.0.2.7:1', { HTTP_PROXY: 'http://a', NO_PROXY: '192.0.2.0/24' }, undefined],
  ['http://192.0.2.7:1', { HTTP_PROXY: 'http://a', NO_PROXY: '192.0.2.0/30,192.0.2.0/99' }, 'http://a'],
])('chooses the proxy for %s from %j', (base_url, env, expected) => {
  expect(resolved({ provider: 'openai', base_url }, env).proxy?.address).toBe(expected);
});

const SELF_SIGNED = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=model.test -keyout -';
const pem = execFileSync('openssl', SELF_SIGNED.split(' '), { stdio: 'pipe' });

async function portOf(server: Server) {
  server.on('connection', (socket) => void socket.on('error', () => {}));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as any).port as number;
}

function joined(socket: any, port: number) {
  const onward = connect(port, '127.0.0.1').on('error', () => socket.destroy());
  socket
    .on('error', () => onward.destroy())
    .pipe(onward)
    .pipe(socket);
}

/** A proxy that wants a login, and that alone knows `model.test`. It tunnels only to port 443, as Squid does. */
async function behindProxy(api: string) {
  const server = await standIn(api);
  const port = Number(new URL(server.origin).port);
  const tlsPort = await portOf(createTlsServer({ key: pem, cert: pem }, (socket) => joined(socket, port)));
  const admits = ({ headers }: any) => headers['proxy-authorization'] === `Basic ${btoa('me:hunter2')}`;
  const proxy = createServer((asked, response) => {
    if (!admits(asked)) return void response.writeHead(407).end();
    const options = {
      host: '127.0.0.1',
      port,
      path: new URL(asked.url!).pathname,
      method: asked.method,
      headers: asked.headers,
    };
    asked.pipe(request(options, (answer) => answer.pipe(response.writeHead(answer.statusCode!, answer.headers))));
  }).on('connect', (asked, socket) => {
    if (!admits(asked) || asked.url !== 'model.test:443') return void socket.end('HTTP/1.1 407 Who?\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    joined(socket, tlsPort);
  });
  const proxyPort = await portOf(proxy);
  return async (scheme: string, login = 'me:hunter2') => {
    const env = { [`${scheme.toUpperCase()}_PROXY`]: `http://${login}@127.0.0.1:${proxyPort}` };
    return askOnce(await openModel(llmOf({ ...server.llm, base_url: `${scheme}://model.test/v1` }), { env }));
  };
}

describe.each(APIS)('%s', (api) => {
  it.each(['https', 'http'])('is reached over %s through a proxy', async (scheme) => {
    vi.stubEnv('NODE_TLS_REJECT_UNAUTHORIZED', '0');
    onTestFinished(() => void vi.unstubAllEnvs());
    expect((await (await behindProxy(api))(scheme)).text).toBe('Done.');
  });

  it.each(['https', 'http'])('names the proxy that refuses %s, and not its password', async (scheme) => {
    const { message } = await rejection((await behindProxy(api))(scheme, 'me:mistyped'));
    expect(message).toContain(`check the proxy in ${scheme.toUpperCase()}_PROXY`);
    expect(message).not.toContain('mistyped');
  });

  it.each([403, 502])('names the proxy for a plain HTTP %i, which may be its own', async (status) => {
    const port = await portOf(createServer((_, response) => response.writeHead(status).end('denied')));
    const llm = llmOf({ ...(await standIn(api)).llm, base_url: 'http://model.test/v1' });
    const model = await openModel(llm, { env: { HTTP_PROXY: `127.0.0.1:${port}` } });
    expect((await rejection(askOnce(model))).message).toContain('check the proxy in HTTP_PROXY');
  });

  it('says how to trust a certificate', async () => {
    expect((await rejection((await behindProxy(api))('https'))).message).toContain('NODE_EXTRA_CA_CERTS');
  });

  it('says that a server does not speak TLS', async () => {
    const server = await standIn(api);
    const { message } = await failureOf({ ...server.llm, base_url: server.url.replace('http:', 'https:') });
    expect(message).toContain('Write llm.base_url with http://');
  });

  it("does not leave a long deadline to Node's own fetch, which waits five minutes", async () => {
    const own = vi.spyOn(globalThis, 'fetch');
    onTestFinished(() => own.mockRestore());
    const model = await openModel(llmOf({ ...(await standIn(api)).llm, timeout_sec: 900 }));
    expect([(await askOnce(model)).text, own.mock.calls]).toEqual(['Done.', []]);
  });
});
