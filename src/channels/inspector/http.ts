import { readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { messageOf } from '../../protocols/index.ts';
import { IMAGE_TYPES } from '../../store/run-log/encode.ts';
import { sameSecret } from '../same-secret.ts';
import type { Feed } from './feed.ts';

/** The same folder from `src/` and from `dist/`. */
const PAGE = new URL('../../../dist/visualizer/', import.meta.url);
const PAGE_TYPES: Record<string, string> = {
  html: 'text/html; charset=utf-8',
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
/** Any port, because an SSH tunnel may change it. Any other name is a page that has pointed its DNS here. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;

/** Whether a request may have run data. A browser sends no Origin for a page's own pictures. */
export function isAllowed(request: IncomingMessage, token: string, { needsOrigin }: { needsOrigin: boolean }): boolean {
  const { host = '', origin } = request.headers;
  const ownOrigin = origin === undefined ? !needsOrigin : origin === `http://${host}`;
  const given = new URLSearchParams(request.url?.split('?')[1]).get('token') ?? '';
  return LOOPBACK_HOST.test(host) && ownOrigin && sameSecret(given, token);
}

interface Reply {
  status: number;
  body: string | Buffer;
  headers?: Record<string, string>;
}

const NOT_FOUND: Reply = { status: 404, body: 'Not found.' };

async function pageFile(path: string): Promise<Reply> {
  const [, name = 'index.html', extension = 'html'] = /^\/(assets\/[\w.-]+\.(js|css|svg))$/.exec(path) ?? [];
  if (extension === 'html' && path !== '/') return NOT_FOUND;
  const body = await readFile(new URL(name, PAGE)).catch(() => undefined);
  if (body) return { status: 200, body, headers: { 'Content-Type': PAGE_TYPES[extension]! } };
  return path === '/' ? { status: 500, body: 'The page has not been built. Run `npm run build`.' } : NOT_FOUND;
}

async function picture(feed: Feed | undefined, name: string): Promise<Reply> {
  if (name === 'view') {
    const view = await feed?.live?.view();
    if (!view || !Object.values(IMAGE_TYPES).includes(view.mime_type)) return NOT_FOUND;
    return { status: 200, body: Buffer.from(view.data, 'base64'), headers: { 'Content-Type': view.mime_type } };
  }
  const type = IMAGE_TYPES[/^[0-9a-f]+\.(png|jpg|webp|gif)$/.exec(name)?.[1] ?? ''];
  const body = type && (await feed?.image(name));
  if (!body) return NOT_FOUND;
  // A picture is named for its content.
  return { status: 200, body, headers: { 'Content-Type': type, 'Cache-Control': 'private, max-age=3600' } };
}

function route(request: IncomingMessage, token: string, feeds: ReadonlyMap<number, Feed>): Promise<Reply> | Reply {
  const [path = ''] = (request.url ?? '').split('?');
  if (request.method !== 'GET' && request.method !== 'HEAD') return { status: 405, body: 'Only GET is served.' };
  const [, session, name] = /^\/sessions\/(\d+)\/([\w.]+)$/.exec(path) ?? [];
  if (!name) return pageFile(path);
  if (!isAllowed(request, token, { needsOrigin: false }))
    return { status: 403, body: 'Open the whole address that Thea printed, with its token.' };
  return picture(feeds.get(Number(session)), name);
}

/** Serves the page, which holds no run data, to anyone, and pictures to those with the token. */
export function serve(
  token: string,
  feeds: ReadonlyMap<number, Feed>,
): (request: IncomingMessage, response: ServerResponse) => void {
  return (request, response) =>
    void (async () => route(request, token, feeds))()
      .catch((error): Reply => ({ status: 500, body: messageOf(error) }))
      .then(({ status, body, headers }) =>
        response.writeHead(status, { 'Content-Type': 'text/plain; charset=utf-8', ...HEADERS, ...headers }).end(body),
      );
}
