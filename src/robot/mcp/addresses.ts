/** Where a server may be, given the address that someone copied, and what its refusals mean. */
import type { ServerConfig } from '../../config/schema.ts';
import { keysInQuery } from '../../config/server-variables.ts';

export interface Address {
  url: string;
  transport: 'http' | 'sse';
}

const REDIRECTS = [301, 302, 303, 307, 308];

/** The one that was written comes first. The others differ from it only by a last `/`, `/mcp` or `/sse`. */
export function addressesOf({ url, transport }: ServerConfig): Address[] {
  const { pathname, href } = new URL(url!);
  const at = (path: string): string => Object.assign(new URL(href), { pathname: path }).href;
  const base = pathname.replace(/(\/mcp|\/sse)?\/*$/, '');
  const written: Address[] = [
    { url: url!, transport: 'http' },
    { url: url!, transport: 'sse' },
  ];
  const near: Address[] = [
    { url: at(pathname.endsWith('/') ? pathname.slice(0, -1) : `${pathname}/`), transport: 'http' },
    { url: at(`${base}/mcp`), transport: 'http' },
    { url: at(`${base}/sse`), transport: 'sse' },
  ];
  return [...(transport === 'sse' ? written.toReversed() : written), ...near.filter((each) => each.url !== href)];
}

/**
 * Something answered, but it is not an MCP server of that kind. The SDK's code for a wrong content type is -1. It
 * follows no redirect that would take the headers to another origin, or turn a POST into a GET.
 */
export function isElsewhere(error: unknown, { transport }: Address): boolean {
  const { code } = error as { code?: number };
  return [404, 405, ...REDIRECTS, ...(transport === 'sse' ? [200, 400, 406] : [-1])].includes(code!);
}

/** Without its query, and with its variables as they were written: either may hold a key. */
export function pathOf({ url }: Address, written: ServerConfig): string {
  let path = new URL(url).pathname;
  for (const [whole, name] of written.url!.replace(/^\w+:\/\/[^/]*/, '').matchAll(/\$\{(?:env:)?(\w+)[^}]*\}/g)) {
    const value = process.env[name!]?.trim();
    if (value) path = path.replace(encodeURI(value), () => whole);
  }
  return path;
}

export function adviceOn(status: unknown, { url, headers = {} }: ServerConfig): string {
  if (status !== 401 && status !== 403) return '';
  if (keysInQuery(url).length) return '. Check the token in its `url`';
  return Object.keys(headers).length
    ? '. Check the token in its `headers`'
    : '. If it wants a token, put that in .env and write headers: { Authorization: "Bearer ${MY_TOKEN}" }';
}
