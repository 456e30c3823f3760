/** Where a server may be, given the address that someone copied, and what its refusals mean. */
import type { ServerConfig } from '../../protocols/index.ts';

export interface Address {
  url: string;
  transport: 'http' | 'sse';
}

/** The one that was written comes first. The others differ from it only by a last `/mcp` or `/sse`. */
export function addressesOf({ url, transport }: ServerConfig): Address[] {
  const ending = (last: string): string => {
    const other = new URL(url!);
    other.pathname = other.pathname.replace(/(\/mcp|\/sse)?\/*$/, last);
    return other.href;
  };
  const written: Address[] = [
    { url: url!, transport: 'http' },
    { url: url!, transport: 'sse' },
  ];
  const near: Address[] = [
    { url: ending('/mcp'), transport: 'http' },
    { url: ending('/sse'), transport: 'sse' },
  ];
  return [...(transport === 'sse' ? written.toReversed() : written), ...near.filter((each) => each.url !== url)];
}

/** Something answered, but it is not an MCP server of that kind. The SDK's code for a wrong content type is -1. */
export function isElsewhere(error: unknown, { transport }: Address): boolean {
  const { code } = error as { code?: number };
  return [404, 405, ...(transport === 'sse' ? [200, 400, 406] : [-1])].includes(code!);
}

/** Without its query, which may hold a key. */
export const pathOf = ({ url }: Address): string => new URL(url).pathname;

export function adviceOn(status: unknown, { headers = {} }: ServerConfig): string {
  if (status !== 401 && status !== 403) return '';
  return Object.keys(headers).length
    ? '. Check the token in its `headers`'
    : '. If it wants a token, put that in .env and write headers: { Authorization: "Bearer ${MY_TOKEN}" }';
}
