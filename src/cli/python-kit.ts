/** Gives a new deployment a Python that has the kit. */
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { shown } from '../files/text-file.ts';
import { shellWord } from '../text/shell-word.ts';

export const KIT = fileURLToPath(new URL('../../python', import.meta.url));
const IMPORT_MS = 30_000;
const INSTALL_MS = 600_000;

/** What a template needs of the kit: its name in messages, what pip installs, and a module that proves it is there. */
export interface Kit {
  name: string;
  requirement: string;
  module: string;
}

export const PLAIN_KIT: Kit = { name: 'the kit', requirement: KIT, module: 'thea_robot.calls' };
export const ARM_KIT: Kit = {
  name: 'the kit with its extra `arm`',
  requirement: `${KIT}[arm]`,
  module: 'thea_robot.tabletop',
};

/** `-c` would also find a `thea_robot` in the working folder, which the deployment's own Python will not. */
export const hasKit = (kit: Kit, python = 'python3'): boolean =>
  spawnSync(python, ['-c', `import ${kit.module}`], { cwd: '/', stdio: 'ignore', timeout: IMPORT_MS }).status === 0;

export function installKit(kit: Kit, dir: string): void {
  const venv = join(dir, '.venv');
  const python = join(venv, 'bin/python');
  const steps = [
    ['python3', '-m', 'venv', venv],
    [python, '-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', kit.requirement],
  ];
  const byHand = (why: string, from: number): never => {
    const commands = steps.slice(from).map((words) => words.map(shellWord).join(' '));
    throw new Error(
      `The deployment is written, but the kit is not installed: ${why}. With Python 3.10 or later, run:\n${commands.join('\n')}`,
    );
  };
  if (hasKit(kit, python)) return;
  if (existsSync(venv)) byHand(`${shown(venv)} is yours, and was left alone`, 1);
  console.log(`python3 lacks ${kit.name}, so it is being installed into ${shown(venv)}.`);
  for (const [index, [program, ...args]] of steps.entries()) {
    const { status, error } = spawnSync(program!, args, { stdio: 'inherit', timeout: INSTALL_MS });
    if (status !== 0) byHand(error?.message ?? `${args[1]} failed`, index);
  }
}
