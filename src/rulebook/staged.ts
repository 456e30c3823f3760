/** Gates read the working tree, and a commit holds the index. This finds where that difference could hide a failure. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { ATLAS, type Atlas } from './atlas.ts';
import { takesFiles } from './gates.ts';

export interface Changes {
  staged: string[];
  unstaged: string[];
  untracked: string[];
}

/** Call it as git calls a hook: from the top, and with its variables, as `commit -a` has an index of its own. */
export async function changesUnder(folder: string): Promise<Changes> {
  const prefix = folder && `${folder}/`;
  const list = async (...args: string[]): Promise<string[]> => {
    const { stdout } = await promisify(execFile)('git', [...args, '-z'], { maxBuffer: 1 << 28, timeout: 120_000 });
    return stdout.split('\0').flatMap((file) => (file && file.startsWith(prefix) ? file.slice(prefix.length) : []));
  };
  return {
    staged: await list('diff', '--cached', '--name-only', '--no-renames'),
    unstaged: await list('diff', '--name-only', '--no-renames'),
    untracked: await list('ls-files', '--others', '--exclude-standard'),
  };
}

/** The files whose working copy a gate would read in place of what is being committed. */
export function misleadingFiles(atlas: Atlas, { staged, unstaged, untracked }: Changes): string[] {
  const inCommit = new Set(staged);
  const due = new Set(staged.flatMap((file) => atlas.gatesOf(file) ?? []));
  return [...unstaged, ...untracked].filter((file) => {
    const gates = atlas.gatesOf(file);
    if (file === ATLAS) return unstaged.includes(file);
    if (inCommit.has(file)) return gates?.length !== 0;
    return gates?.some((gate) => due.has(gate) && !takesFiles(atlas.gates.get(gate)!));
  });
}
