/** How hardware is reached, in a form that is the same however it was written. */
import { hash } from 'node:crypto';
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import type { Address } from '../protocols/index.ts';

const LOOPBACK = /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/;

const keyOf = (...parts: unknown[]): string => hash('sha256', JSON.stringify(parts)).slice(0, 24);

/** `within` tells apart robots behind one port. It has no login and no query, which may hold a secret. */
export function networkAddress(url: string, within = (path: string): string => path): Address[] {
  if (!URL.canParse(url)) return [];
  const { protocol, hostname, port, pathname } = new URL(url);
  const host = LOOPBACK.test(hostname) ? 'localhost' : hostname.replace(/\.$/, '');
  const label = `${host}:${port || (protocol.endsWith('s:') && protocol !== 'ws:' ? 443 : 80)}${within(pathname)}`;
  return [{ key: keyOf(label), label, remote: true }];
}

/** A name under /dev/serial/by-id lasts, and the port that it leads to is what another file may give. */
export const deviceAddress = (port: string): Address[] =>
  [...new Set([port, existsSync(port) ? realpathSync(port) : port])].map((path) => ({ key: keyOf(path), label: path }));

/** A program that Thea runs or loads. `settings` tell apart its uses, and its copy elsewhere has the same `copy`. */
export function programAddress(program: { file?: string; folder?: string; name: string; settings: unknown }): Address {
  const { folder, name, settings } = program;
  const file = program.file && realpathSync(program.file);
  const content = file ? hash('sha256', readFileSync(file)) : name;
  const label = `${file ?? name}${folder && !file?.startsWith(folder) ? ` in ${folder}` : ''}`;
  return { key: keyOf(file ?? name, folder, settings), copy: keyOf(content, settings), label };
}
