/** A whole command line in `command`, as a README gives it. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { fromHome } from '../../files/text-file.ts';

const WORD = /(?:"[^"]*"|'[^']*'|[^\s"'])+/g;
const QUOTED = /"([^"]*)"|'([^']*)'/g;
const FOR_A_SHELL = /[|&;<>`$\\"'()*]|^\w+=/;

/** The program and its first arguments. No shell is ever started unasked. */
export function splitCommand(line: string, cwd = '.'): string[] {
  const whole = fromHome(line);
  const places = [cwd, ...(process.env.PATH ?? '').split(':')];
  if (!/[\s"']/.test(line) || places.some((place) => existsSync(resolve(place, whole)))) return [whole];
  if (FOR_A_SHELL.test(line.replace(QUOTED, '_')))
    throw new Error(`its \`command\` needs a shell. Write command: bash, args: [-c, ${JSON.stringify(line)}]`);
  return line.match(WORD)!.map((word) => fromHome(word.replace(QUOTED, '$1$2')));
}
