/** Runs one gate in a shell. File names reach it as arguments, so no name is ever read as a command. */
import { spawn } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../protocols/errors.ts';
import { shellWord } from '../text/shell-word.ts';
import type { Atlas } from './atlas.ts';

const FILES = /"\{files\}"|'\{files\}'|\{files\}/g;
/** Well under what any system allows for the arguments of one command. */
const MAX_ARGUMENT_BYTES = 100_000;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** The start of a shell command that runs this Thea. */
export const THIS_THEA = [process.execPath, fileURLToPath(new URL('../cli/main.js', import.meta.url))]
  .map(shellWord)
  .join(' ');

export const gatePath = ({ dir }: Atlas): string =>
  [join(dir, 'node_modules', '.bin'), process.env.PATH].join(delimiter);

export const takesFiles = (command: string): boolean => command.includes('{files}');

/** The command as a person could paste it into a shell in the atlas's folder. */
export const filledIn = (command: string, files: string[]): string =>
  command.replaceAll(FILES, () => files.map(shellWord).join(' '));

/** Resolves to why the gate failed, or to undefined. Its output goes to `output`, a file descriptor. */
export async function runGate(
  atlas: Atlas,
  command: string,
  files: string[],
  output: number,
): Promise<string | undefined> {
  // `thea` in a gate means this Thea, wherever it is installed.
  const bin = await mkdtemp(join(tmpdir(), 'thea-gate-'));
  const PATH = [bin, gatePath(atlas)].join(delimiter);
  try {
    await writeFile(join(bin, 'thea'), `#!/bin/sh\nexec ${THIS_THEA} "$@"\n`, { mode: 0o755 });
    for (const batch of takesFiles(command) ? batches(files) : [[]]) {
      const problem = await runShell(
        ['-ec', command.replaceAll(FILES, () => '"$@"'), 'gate', ...batch],
        atlas,
        PATH,
        output,
      );
      if (problem) return problem;
    }
    return undefined;
  } finally {
    await rm(bin, { recursive: true });
  }
}

function batches(files: string[]): string[][] {
  const all: string[][] = [];
  let room = 0;
  for (const file of files) {
    const size = Buffer.byteLength(file) + 16;
    if (room < size) {
      all.push([]);
      room = MAX_ARGUMENT_BYTES;
    }
    all.at(-1)!.push(file.startsWith('-') ? `./${file}` : file);
    room -= size;
  }
  return all;
}

function runShell(
  args: string[],
  { dir, timeoutMs }: Atlas,
  PATH: string,
  output: number,
): Promise<string | undefined> {
  return new Promise((resolve) => {
    // A group of its own, so that its deadline ends everything that it started.
    const child = spawn('/bin/sh', args, {
      cwd: dir,
      env: { ...process.env, PATH },
      stdio: ['ignore', output, 2],
      detached: true,
    });
    const end = (problem: string | undefined): void => {
      clearTimeout(timer);
      for (const signal of SIGNALS) process.off(signal, passOn);
      resolve(problem);
    };
    const kill = (signal: NodeJS.Signals): void => {
      try {
        process.kill(-child.pid!, signal);
      } catch {
        // It has just ended by itself.
      }
    };
    const passOn = (signal: NodeJS.Signals): void => {
      kill(signal);
      process.exit(130);
    };
    const timer = setTimeout(() => {
      kill('SIGKILL');
      end(`it did not finish within ${timeoutMs / 1000} s`);
    }, timeoutMs);
    for (const signal of SIGNALS) process.on(signal, passOn);
    child.on('error', (error) => end(`it could not run: ${messageOf(error)}`));
    child.on('exit', (code, signal) => {
      if (code === 126 || code === 127) end(`it could not run: a command is missing or not executable (exit ${code})`);
      else end(code === 0 ? undefined : signal ? `it was ended by ${signal}` : `exit ${code}`);
    });
  });
}
