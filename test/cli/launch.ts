/** Runs the built `thea` in a folder of its own, with none of this machine's keys or state. */
import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished, vi } from 'vitest';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const ARM = readFileSync(new URL('fixtures/arm.ts.txt', import.meta.url), 'utf8');

export const replay = (...decisions: object[]) => decisions.map((each) => JSON.stringify(each)).join('\n');
export const MOCK = 'llm: { provider: mock, replay_path: replay.jsonl }\n';

export function folder(files: Record<string, string | Buffer> = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'thea-cli-')));
  const write = (name: string, content: string | Buffer) => {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));

  function start(args: string[], env: Record<string, string> = {}) {
    const child = spawn(process.execPath, [join(ROOT, 'dist/cli/main.js'), ...args], {
      cwd: dir,
      env: {
        PATH: process.env.PATH,
        HOME: dir,
        XDG_STATE_HOME: join(dir, 'state'),
        THEA_RUNTIME_DIR: process.env.THEA_RUNTIME_DIR,
        ...env,
      },
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    const seen = { stdout: '', stderr: '' };
    child.stdout.on('data', (chunk) => (seen.stdout += chunk));
    child.stderr.on('data', (chunk) => (seen.stderr += chunk));
    child.stdin.on('error', () => {});
    const ended = new Promise<typeof seen & { code: number | null }>((resolve) =>
      child.on('close', (code) => resolve({ code, ...seen })),
    );
    const until = (text: string) =>
      vi.waitFor(
        () => {
          const all = seen.stdout + seen.stderr;
          if (!all.includes(text)) throw new Error(`"${text}" is not in:\n${all}`);
        },
        { timeout: 50_000 },
      );
    return { child, ended, until };
  }

  function run(args: string[], { env = {}, input = '' }: { env?: Record<string, string>; input?: string } = {}) {
    const { child, ended } = start(args, env);
    child.stdin.end(input);
    return ended;
  }

  return { dir, write, start, run, read: (name: string) => readFileSync(join(dir, name), 'utf8') };
}

export const eventsOf = (stdout: string) =>
  stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
