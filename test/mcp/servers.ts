import { execFileSync, spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { createHarness } from '../../src/index.ts';
import { scripted } from '../support/rig.ts';

export const PYTHON = resolve('.venv/bin/python');
const PATIENT = { startup_timeout_sec: 50 };

export const until = <T>(condition: () => T | Promise<T>) => vi.waitUntil(condition, { timeout: 50_000, interval: 20 });

export function scratch() {
  const dir = mkdtempSync(join(tmpdir(), 'thea-mcp-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export const odd = (...args: string[]) => ({
  name: 'odd',
  command: process.execPath,
  args: [resolve('test/mcp/odd-server.mjs'), ...args],
  ...PATIENT,
});

export const python = { name: 'arm', command: PYTHON, args: [resolve('test/mcp/python_server.py')], ...PATIENT };

export async function pythonOverHttp(port?: number, ...more: string[]) {
  port ??= await freePort();
  const child = spawn(PYTHON, [...python.args, String(port), ...more], { stdio: 'ignore' });
  onTestFinished(() => void child.kill('SIGKILL'));
  await until(() => accepts(port));
  return { entry: { name: 'arm', url: `http://127.0.0.1:${port}/mcp`, ...PATIENT }, child, port };
}

export async function freePort() {
  const server = createServer();
  await new Promise<void>((done) => server.listen(0, '127.0.0.1', done));
  const { port } = server.address() as AddressInfo;
  await new Promise((done) => server.close(done));
  return port;
}

function accepts(port: number) {
  return new Promise<boolean>((answer) => {
    const socket = connect(port, '127.0.0.1', () => (socket.destroy(), answer(true)));
    socket.on('error', () => answer(false));
  });
}

/** A zombie has ended: in a container nobody may be there to reap it. */
export function isRunning(pid: number) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).startsWith('Z');
  } catch {
    return false;
  }
}

/** A harness with nothing but a configuration and a model that gives these responses. */
export async function configured(config: any, responses: any[] = [], parts: any = {}) {
  const model = scripted(...responses);
  const harness = await createHarness(config, { model, ...parts });
  onTestFinished(() => harness.close());
  return { harness, model };
}

/** The message with which a configuration is refused. */
export const refusalOf = (config: any) =>
  configured(config).then(
    () => 'it started',
    (error) => `${error.name}: ${error.message}`,
  );

/** For `runTask`: acts once, when the Tool first reports progress. */
export function onceMoving(act: () => unknown) {
  let acted = false;
  return (event: any) => {
    if (event.type !== 'tool_progress' || acted) return;
    acted = true;
    act();
  };
}
