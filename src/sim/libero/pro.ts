/** LIBERO-PRO's `_swap` and `_task` suites: the same scenes with things in other places, or with another instruction. */
import { mkdir, readdir, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

const SUITES = ['spatial', 'object', 'goal', '10'].flatMap((base) => [`libero_${base}_swap`, `libero_${base}_task`]);

/** The suite of LIBERO's own that one is made from. */
export const baseSuiteOf = (suite: string): string => (SUITES.includes(suite) ? suite.replace(/_[a-z]+$/, '') : suite);

/** Three published files have lost the `(And` that opens their goal, or its parenthesis, and no parser reads them. */
export const withGoalOpened = (bddl: string): string =>
  bddl.split('(').length === bddl.split(')').length ? bddl : bddl.replace(/\(:goal\s+(And )?/, '(:goal\n  (And ');

/** Moves the data of those suites, and no code, out of the unpacked package. */
export async function keepProSuites(unpacked: string, target: string): Promise<void> {
  for (const kind of ['bddl_files', 'init_files']) {
    await mkdir(join(target, kind), { recursive: true });
    for (const suite of SUITES)
      await rename(join(unpacked, 'liberopro', 'liberopro', kind, suite), join(target, kind, suite));
  }
  for (const suite of SUITES)
    for (const name of await readdir(join(target, 'bddl_files', suite))) {
      const file = join(target, 'bddl_files', suite, name);
      await writeFile(file, withGoalOpened(await readFile(file, 'utf8')));
    }
}
