import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { folder, ROOT } from '../cli/launch.ts';
import { until } from '../mcp/servers.ts';
import { startController } from '../stop/controller.ts';

export { until };

const ROLES = { ada: 'operate', bob: 'operate', root: 'admin', eye: 'watch', bot: 'agent', bot2: 'agent' };
export const tokenOf = (user: string) => `token-of-${user}-0123456789`;

/** A folder whose robot is a controller in this process, with a user of each role. */
export async function deployed(more: any = {}) {
  const robot = await startController();
  onTestFinished(() => robot.close());
  const names = Object.keys(ROLES);
  const users = Object.fromEntries(names.map((name) => [name, { role: ROLES[name], token_env: `OF_${name}` }]));
  const service = { users, requests_per_sec: 1000, ...more.service };
  const site = folder({
    'config.yaml': JSON.stringify({ controls: { approval: { tools: ['pour'] } }, ...more, service }),
    '.env': [
      'THEA_MODE=robot',
      `ROBOT_URL=${robot.url}`,
      `LARK_HARNESS_FACTORY=${join(ROOT, 'test/server/factory.mjs')}`,
      ...names.map((name) => `OF_${name}=${tokenOf(name)}`),
    ].join('\n'),
  });
  return { ...site, robot };
}

export async function serve<Site extends ReturnType<typeof folder>>(site: Site, ...args: string[]) {
  const thea = site.start(['serve', '--port', '0', ...args]);
  let said = '';
  thea.child.stderr.on('data', (chunk) => (said += chunk));
  await thea.until('serving');
  const url = new URL(/http:\S+/.exec(said)![0]);

  /** Not `fetch`, which would not send a Host of one's own. */
  const ask = (token: string, method: string, path: string, body?: unknown, headers: object = {}) =>
    new Promise<any>((resolve, reject) => {
      const usual = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
      request(url.origin + path, { method, headers: { ...usual, ...headers }, agent: false }, async (response) => {
        const raw = await text(response);
        const json = response.headers['content-type']?.includes('json') && JSON.parse(raw);
        resolve({ status: response.statusCode, headers: response.headers, raw, body: json });
      })
        .on('error', reject)
        .end(typeof body === 'string' || body === undefined ? body : JSON.stringify(body));
    });

  function as(user: string, token = tokenOf(user)) {
    const get = (path: string, headers?: object) => ask(token, 'GET', path, undefined, headers);
    const post = (path: string, body?: unknown, headers?: object) => ask(token, 'POST', path, body, headers);
    const task = async (id: string) => (await get(`/v1/tasks/${id}`)).body;
    return {
      get,
      post,
      task,
      start: async (instruction: string, headers?: object) =>
        (await post('/v1/tasks', { instruction }, headers)).body.id,
      command: (id: string, command: object) => post(`/v1/tasks/${id}/commands`, command),
      asked: (id: string) => until(async () => (await task(id)).view.asking),
      async events(id: string, headers?: object) {
        const { raw } = await get(`/v1/tasks/${id}/events`, headers);
        return [...raw.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
      },
    };
  }
  return { ...site, ...thea, url, as, said: () => said };
}

export const served = async (more?: object) => serve(await deployed(more));
