import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { entriesIn, journalOf, scratch, until } from './state-folder.ts';

export const ROOT = fileURLToPath(new URL('../../', import.meta.url));
export const THEA = join(ROOT, 'dist/cli/main.js');

/** A process with a home of its own, which is killed after the test. */
export function launch(argv: string[], cwd: string, env: Record<string, string> = {}) {
  const child = spawn(argv[0]!, argv.slice(1), {
    cwd,
    env: {
      PATH: process.env.PATH,
      HOME: cwd,
      XDG_STATE_HOME: cwd,
      THEA_RUNTIME_DIR: process.env.THEA_RUNTIME_DIR,
      ...env,
    },
  });
  const seen = { stdout: '', text: '' };
  child.stdout.on('data', (chunk) => ((seen.stdout += chunk), (seen.text += chunk)));
  child.stderr.on('data', (chunk) => (seen.text += chunk));
  const events = (type: string) =>
    seen.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter((event) => event.type === type);
  const ended = once(child, 'close').then(([code]) => ({ code, text: seen.text, events }));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await ended;
  });
  return { child, ended, events, says: (words: string) => until(() => seen.text.includes(words)), seen };
}

/** A copy of examples/factory-robot, with its controller running. */
export async function exampleRobot({ pickMs = 600_000, watchdogMs = 600_000 } = {}) {
  const dir = scratch();
  cpSync(join(ROOT, 'examples/factory-robot'), dir, { recursive: true });
  const timing = { ARM_PORT: '0', ARM_PICK_MS: `${pickMs}`, ARM_WATCHDOG_MS: `${watchdogMs}` };
  const controller = launch([process.execPath, 'controller.mjs'], dir, timing);
  const [, port = ''] = await until(() => /listening: (\d+)\n/.exec(controller.seen.text));
  const thea = (args: string[], before: string[] = []) =>
    launch([...before, process.execPath, THEA, ...args], dir, { ARM_PORT: port });
  const robotMode = ['--mode', 'robot', '--harness-factory', 'factory.ts'];
  const journal = journalOf(join(dir, 'thea-harness'), 'example-arm');
  const pick = (flags: string[] = [], before?: string[]) =>
    thea([...robotMode, '--json', '--instruction', 'Pick up the red cup', ...flags], before);
  return {
    dir,
    controller,
    journal,
    pick,
    run: (...args: string[]) => thea(args).ended,
    entries: () => entriesIn(journal),
    arm: async () => (await fetch(`http://127.0.0.1:${port}/state`, { method: 'POST', body: '{}' })).json(),
    /** A Thea that waits for a line to be typed. */
    async idle(...flags: string[]) {
      const process = thea([...robotMode, ...flags]);
      await process.says('example-arm');
      return process;
    },
    /** A Thea whose pick has begun. */
    async moving() {
      const process = pick();
      await controller.says('picking');
      return process;
    },
  };
}
