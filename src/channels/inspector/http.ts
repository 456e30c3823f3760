/** The console's page, pictures and socket, on a server that may have more routes. */
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { ConfigError, messageOf } from '../../protocols/index.ts';
import { IMAGE_TYPES } from '../../store/run-log/encode.ts';
import { backlog, giveWay, unhurried } from '../unhurried.ts';
import { type ConsoleAccess, hides, runsFor } from './feed.ts';
import type { Hub } from './hub.ts';

/** The same folder from `src/` and from `dist/`. */
const PAGE = new URL('../../../dist/visualizer/', import.meta.url);
const PAGE_TYPES: Record<string, string> = {
  js: 'text/javascript; charset=utf-8',
  css: 'text/css; charset=utf-8',
  svg: 'image/svg+xml',
};
const HEADERS = {
  'Content-Security-Policy':
    "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Referrer-Policy': 'no-referrer',
  'X-Content-Type-Options': 'nosniff',
  'Cache-Control': 'no-store',
};
const MAX_CONNECTIONS = 4000;
const MAX_BACKLOG = 10_000;
/** To send a whole request. */
const REQUEST_MS = 60_000;

export type Served = { Bindings: HttpBindings };

export interface Authenticator {
  /** Whether a request may name this host, besides loopback. Any other is a page that has pointed its DNS here. */
  knows?: (hostname: string) => boolean;
  /** Nothing, for a token that may not see the console. */
  admits: (token: string) => { consoleAccess?: ConsoleAccess } | undefined;
}

export const isLoopback = (hostname: string): boolean => /^(127(\.\d+){3}|localhost|::1|\[::1\])$/.test(hostname);

/** Any port, because an SSH tunnel may change it. A program sends no Origin, and nor does a page for its own pictures. */
export function isForeign({ headers: { host = '', origin } }: IncomingMessage, { knows }: Authenticator): boolean {
  const hostname = host.replace(/:\d+$/, '').toLowerCase();
  if (!isLoopback(hostname) && !knows?.(hostname)) return true;
  return origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`;
}

export const bearerOf = ({ headers }: IncomingMessage): string | undefined =>
  /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];

function tokenOf(request: IncomingMessage): string {
  const offered = request.headers['sec-websocket-protocol']?.split(/, */)[1];
  const inQuery = new URLSearchParams(request.url?.split('?')[1]).get('token');
  return bearerOf(request) ?? (offered ? Buffer.from(offered, 'base64url').toString() : (inQuery ?? ''));
}

/** The page holds no run data, so anyone gets it. */
export function consoleRoutes(hub: Hub, authenticator: Authenticator): Hono<Served> {
  const file = (name: string): Promise<Buffer<ArrayBuffer> | undefined> =>
    readFile(new URL(name, PAGE)).catch(() => undefined);
  return new Hono<Served>()
    .get('/', async (c) => {
      const page = await file('index.html');
      return page ? c.html(page.toString()) : c.text('The page has not been built. Run `npm run build`.', 500);
    })
    .get('/assets/:name{[\\w.-]+}', async (c) => {
      const name = c.req.param('name');
      const type = PAGE_TYPES[name.split('.').at(-1)!];
      const body = type && (await file(`assets/${name}`));
      return body ? c.body(body, 200, { 'Content-Type': type }) : c.notFound();
    })
    .get('/sessions/:session/:name', async (c) => {
      const { incoming } = c.env;
      const admitted = !isForeign(incoming, authenticator) && authenticator.admits(tokenOf(incoming));
      if (!admitted) return c.text('Open the whole address that Thea printed, with its token.', 403);
      const { session, name } = c.req.param();
      const feed = hub.feeds.get(Number(session));
      if (!feed || hides(admitted.consoleAccess, feed)) return c.notFound();
      if (name === 'view') {
        const view = await feed.live?.view();
        if (!view || !Object.values(IMAGE_TYPES).includes(view.mime_type)) return c.notFound();
        return c.body(Buffer.from(view.data, 'base64'), 200, { 'Content-Type': view.mime_type });
      }
      const run = runsFor(admitted.consoleAccess, feed).find(({ id }) => id === Number(c.req.query('run') ?? id));
      const type = IMAGE_TYPES[/^[0-9a-f]+\.(png|jpg|webp|gif)$/.exec(name)?.[1] ?? ''];
      const body = run && type && (await feed.image(name, run));
      // A picture is named for its content.
      const headers = { 'Content-Type': type!, 'Cache-Control': 'private, max-age=3600' };
      return body ? c.body(body as Buffer<ArrayBuffer>, 200, headers) : c.notFound();
    })
    .get('/failures', async (c) => {
      const admitted = !isForeign(c.env.incoming, authenticator) && authenticator.admits(tokenOf(c.env.incoming));
      if (!admitted) return c.text('Open the whole address that Thea printed, with its token.', 403);
      const overview = await hub.overview(admitted.consoleAccess);
      return overview ? c.json(overview) : c.text('The logs are being read for other pages. Try again.', 503);
    })
    .get('/session', (c) =>
      c.body(
        null,
        !isForeign(c.env.incoming, authenticator) && authenticator.admits(tokenOf(c.env.incoming)) ? 204 : 403,
      ),
    );
}

/** What may be a stop or a cancel. */
const isUrgent = ({ method, url }: IncomingMessage): boolean => method !== 'GET' && url !== '/v1/tasks';

export interface Listening {
  origin: string;
  close(): Promise<void>;
}

export async function listen(
  app: Pick<Hono<Served>, 'fetch'>,
  {
    hub,
    authenticator,
    host = '127.0.0.1',
    port,
  }: { hub: Hub; authenticator: Authenticator; host?: string; port: number },
): Promise<Listening> {
  const answer = getRequestListener(app.fetch as never, { overrideGlobalObjects: false });
  const server = createServer({ requestTimeout: REQUEST_MS }, (request, response) => {
    for (const [name, value] of Object.entries(HEADERS)) response.setHeader(name, value);
    if (isUrgent(request)) void answer(request, response);
    else if (backlog() < MAX_BACKLOG) unhurried(() => void answer(request, response));
    else response.writeHead(503, { 'Retry-After': 1 }).end();
  });
  server.on('connection', giveWay);
  server.maxConnections = MAX_CONNECTIONS;
  server.on('upgrade', (request, socket, head) => {
    socket.on('error', () => socket.destroy());
    const admitted =
      request.headers.origin && !isForeign(request, authenticator) && authenticator.admits(tokenOf(request));
    if (admitted && hub.admit(request, socket, head, admitted.consoleAccess)) return;
    const refusal = admitted ? '503 Service Unavailable' : '403 Forbidden';
    socket.end(`HTTP/1.1 ${refusal}\r\nConnection: close\r\n\r\n`, () => socket.destroy());
  });
  try {
    await once(server.listen(port, host, MAX_CONNECTIONS), 'listening');
  } catch (error) {
    throw new ConfigError(`Thea cannot listen on port ${port} of ${host}: ${messageOf(error)}. Choose another.`);
  }
  // A failure to accept a connection must not end a process that may have a motion open.
  server.on('error', () => {});
  const named = ['0.0.0.0', '::'].includes(host) ? '127.0.0.1' : host;
  return {
    origin: `http://${named.includes(':') ? `[${named}]` : named}:${(server.address() as AddressInfo).port}`,
    async close() {
      await hub.close();
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
