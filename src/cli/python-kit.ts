/** Gives a new deployment a Python that has the kit. */
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { shown } from '../files/text-file.ts';
import { shellWord } from '../text/shell-word.ts';

const KIT = fileURLToPath(new URL('../../python', import.meta.url));
const IMPORT_MS = 30_000;
const INSTALL_MS = 600_000;

/** `-c` would also find a `thea_robot` in the working folder, which the deployment's own Python will not. */
export const hasKit = (python = 'python3'): boolean =>
  spawnSync(python, ['-c', 'import thea_robot.calls'], { cwd: '/', stdio: 'ignore', timeout: IMPORT_MS }).status === 0;

export function installKit(dir: string): void {
  const venv = join(dir, '.venv');
  const python = join(venv, 'bin/python');
  const steps = [
    ['python3', '-m', 'venv', venv],
    [python, '-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', KIT],
  ];
  const byHand = (why: string, from: number): never => {
    const commands = steps.slice(from).map((words) => words.map(shellWord).join(' '));
    throw new Error(
      `The deployment is written, but the kit is not installed: ${why}. With Python 3.10 or later, run:\n${commands.join('\n')}`,
    );
  };
  if (hasKit(python)) return;
  if (existsSync(venv)) byHand(`${shown(venv)} is yours, and was left alone`, 1);
  console.log(`python3 lacks the kit, so it is being installed into ${shown(venv)}.`);
  for (const [index, [program, ...args]] of steps.entries()) {
    const { status, error } = spawnSync(program!, args, { stdio: 'inherit', timeout: INSTALL_MS });
    if (status !== 0) byHand(error?.message ?? `${args[1]} failed`, index);
  }
}
