/** A robot in this process, a deployment for it in a folder, and Theas in processes of their own. It needs no Vitest. */
import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { startBridge } from '../ros/bridge.ts';
import { example } from '../ros/example.ts';
import { startController } from './controller.ts';

const here = (file: string) => fileURLToPath(new URL(file, import.meta.url));
export const THEA = here('../../dist/cli/main.js');
export const MCP_SERVER = here('mcp-server.mjs');
export type Kind = 'factory' | 'stdio' | 'http' | 'ros';

export async function until<T>(check: () => T, what = String(check), ms = 40_000) {
  for (const deadline = Date.now() + ms; Date.now() < deadline; await sleep(5)) {
    const found = check();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what}`);
}

function merged(base: any, over: any): any {
  const both = [base, over].every((each) => each?.constructor === Object);
  return both
    ? { ...base, ...Object.fromEntries(Object.keys(over).map((key) => [key, merged(base[key], over[key])])) }
    : over;
}

/** The keeper that a Thea has started. */
export const keeperOf = ({ pid }: ChildProcess, name = 'keeper') =>
  spawnSync('ps', ['-o', 'pid=,args=', '--ppid', String(pid)], { encoding: 'utf8' })
    .stdout.split('\n')
    .flatMap((line) => (line.includes(name) ? [Number.parseInt(line, 10)] : []))[0];

export async function openSite(
  kind: Kind,
  { config: own = {}, quirks = {}, calls, env: more = {}, server: ownServer, second }: any = {},
) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'thea-stop-')));
  const children: ChildProcess[] = [];
  const bridge = kind === 'ros' ? await startBridge() : undefined;
  const robot: any = bridge
    ? Object.assign(bridge.robot, { cruise: 0.05, wall: 11 }, quirks)
    : await startController(quirks);
  const env = { PATH: process.env.PATH, HOME: dir, ROBOT_URL: robot.url, THEA_RUNTIME_DIR: join(dir, 'run'), ...more };

  let mcp: ChildProcess;
  async function serve(port = '0') {
    children.push((mcp = spawn(process.execPath, [MCP_SERVER, port], { env })));
    return String((await once(mcp.stdout!, 'data'))[0]).trim();
  }
  const port = kind === 'http' ? await serve() : '';
  const stdio = { command: process.execPath, args: [MCP_SERVER], inherit_env: ['ROBOT_URL', 'NEEDY'] };
  const server = { name: 'base', ...(port ? { url: `http://127.0.0.1:${port}/mcp` } : stdio), ...ownServer };
  const others = second ? [{ name: 'second', ...stdio, env: { PREFIX: 'b_' }, ...second }] : [];
  const roles = { server: 'base', halt: 'halt', positions: 'positions', heartbeat: 'heartbeat' };
  const usual = bridge
    ? merged(example(bridge.url, { heartbeat: '/heartbeat' }), {
        evaluation: { post_conditions: undefined, task: false },
      })
    : kind === 'factory'
      ? { servers: others }
      : { servers: [server, ...others], robot: { mcp: roles } };
  const llm = { provider: 'mock', replay_path: join(dir, 'replay.jsonl') };
  const config = merged(merged(usual, { llm, robot: { id: 'base', heartbeat_sec: 0.1 } }), own);
  const first = bridge ? ['navigate_to', { x: 10, y: 0 }] : ['drive', {}];
  const decisions = (calls ?? [first]).map(([name, input = {}]: any) => ({ tool_calls: [{ name, input }] }));
  writeFileSync(
    llm.replay_path,
    [...decisions, { text: 'Done. [JOB DONE]' }, ...decisions].map((each) => JSON.stringify(each)).join('\n'),
  );
  writeFileSync(join(dir, 'config.yaml'), JSON.stringify(config));
  writeFileSync(
    join(dir, '.env'),
    `THEA_MODE=robot\n${kind === 'factory' ? `LARK_HARNESS_FACTORY=${here('factory.mjs')}` : ''}`,
  );
  mkdirSync(join(dir, 'elsewhere'));

  function start(args: string[], options: any = {}) {
    const [command, ...before] = [...(options.under ?? []), process.execPath, THEA];
    const child = spawn(command, [...before, ...args], {
      cwd: options.cwd ?? dir,
      env: { ...env, ...options.env },
      detached: true,
    });
    children.push(child);
    const seen = { stdout: '', text: '' };
    child.stdout.on('data', (chunk) => ((seen.stdout += chunk), (seen.text += chunk)));
    child.stderr.on('data', (chunk) => (seen.text += chunk));
    child.stdin.on('error', () => {});
    const events = (type: string) =>
      seen.stdout
        .split('\n')
        .slice(0, -1)
        .filter((line) => line.includes(`"type":"${type}"`))
        .map((line) => JSON.parse(line));
    const exited = once(child, 'exit').then(() => Date.now());
    const ended = once(child, 'close').then(async ([code]) => ({ code, at: await exited, ...seen, events }));
    const says = (words: string) =>
      until(() => seen.text.includes(words), `"${words}"`).catch((error) =>
        Promise.reject(new Error(`${error.message} in:\n${seen.text}`)),
      );
    return { child, seen, events, ended, says, type: (line: string) => child.stdin.write(`${line}\n`) };
  }

  return {
    dir,
    env,
    robot,
    bridge: bridge!,
    start,
    run(args: string[], options?: any) {
      const { child, ended } = start(args, options);
      child.stdin.end(options?.input);
      return ended;
    },
    /** From a folder with nothing in it. */
    elsewhere: { cwd: join(dir, 'elsewhere') },
    named: ['--config', join(dir, 'config.yaml'), '--env', join(dir, '.env')],
    stateDir: join(dir, '.local/state/thea-harness'),
    journal: () => readFileSync(join(dir, '.local/state/thea-harness/robots/base/journal.jsonl'), 'utf8'),
    /** A Thea that reads further lines, and whose first motion has begun. */
    async moving(args: string[] = ['--json'], options?: any) {
      const thea = start(args, options);
      if (!args.includes('--instruction')) thea.type('go');
      await until(() => robot.speed > 0, 'the robot to move').catch((error) =>
        Promise.reject(new Error(`${error.message}:\n${thea.seen.text}`)),
      );
      return thea;
    },
    async restartServer() {
      mcp.kill('SIGKILL');
      await once(mcp, 'exit');
      await serve(port);
    },
    close() {
      for (const child of children) child.kill('SIGKILL');
      (bridge ?? robot).close();
      rmSync(dir, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}
