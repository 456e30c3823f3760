/** Which programs the gates name, and which of those are missing. No gate is run to find out. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Atlas } from './atlas.ts';
import { gatePath } from './gates.ts';
import { MANIFESTS } from './languages.ts';

const TOKEN =
  /#.*|\d*[<>][<>&|]*|\(\s*\)|\(\(|[\n;&|()]|(?:'[^']*'|"(?:\\[^]|[^"\\])*"|\\[^]|\$\{[^}]*\}|[^\s;&|()<>'"\\])+/g;
/** After one of these, a word in the place of a command may be something else, or be found somewhere else. */
const UNREADABLE = /^(case$|eval$|PATH=|\d*<<|\(\s*\)|\(\()|`/;
const BEFORE_A_COMMAND = /^((if|then|elif|else|while|until|do|exec|!|\{|\\\n)$|\w+=)/;
const OF_THE_SHELL = /^(for|done|fi|cd|set|export|exit|echo|test|true|false)$/;
const LOOK_UP = `for name; do
  case $name in */*) [ -f "$name" ] && [ -x "$name" ];; *) command -v "$name" >/dev/null;; esac || echo "$name"
done`;

export interface MissingProgram {
  gate: string;
  program: string;
  install?: string;
}

/** The first word of each command, where that is a plain name. It leaves out what it cannot be sure of. */
export function programsOf(script: string): string[] {
  const names: string[] = [];
  let [atStart, isTarget, moved] = [true, false, false];
  for (const token of script.match(TOKEN) ?? []) {
    if (token.startsWith('#')) continue;
    if (UNREADABLE.test(token)) return /^\(\s*\)/.test(token) ? names.slice(0, -1) : names;
    if (/^[\n;&|()]$/.test(token)) atStart = token !== ')';
    else if (/^\d*[<>]/.test(token)) isTarget = true;
    else if (isTarget) isTarget = false;
    else if (atStart && !BEFORE_A_COMMAND.test(token)) {
      const name = token.replace(/^(?:\\\n)?(['"]?)(.*)\1$/, '$2');
      if (name === '.' || name === 'source') break;
      atStart = false;
      moved ||= name === 'cd';
      const isPlain = /^[\w./][\w./+ -]*$/.test(name) && !OF_THE_SHELL.test(name);
      if (isPlain && !(moved && /^[^/]+\//.test(name))) names.push(name);
    }
  }
  return names;
}

/** It looks where a gate would. What a script, `npx` or `python -m` goes on to start is not looked for. */
export async function missingPrograms(atlas: Atlas): Promise<MissingProgram[]> {
  const named = [...atlas.gates].flatMap(([gate, command]) =>
    [...new Set(programsOf(command))].filter((program) => program !== 'thea').map((program) => ({ gate, program })),
  );
  const { stdout } = await promisify(execFile)('/bin/sh', ['-c', LOOK_UP, 'sh', ...named.map((each) => each.program)], {
    cwd: atlas.dir,
    env: { PATH: gatePath(atlas) },
    timeout: 30_000,
  });
  const absent = new Set(stdout.split('\n'));
  return named
    .filter(({ program }) => absent.has(program))
    .map((each) => ({ ...each, install: MANIFESTS.install.get(each.program) }));
}

export const describeMissing = ({ gate, program, install }: MissingProgram): string =>
  `The gate ${JSON.stringify(gate)} needs ${program}, which is missing or not executable.${install ? ` To install it: ${install}` : ''}`;
