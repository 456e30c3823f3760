/** LIBERO-PRO's `_swap` and `_task` suites: the same scenes with things in other places, or with another instruction. */
import { mkdir, rename } from 'node:fs/promises';
import { join } from 'node:path';

const SUITES = ['spatial', 'object', 'goal', '10'].flatMap((base) => [`libero_${base}_swap`, `libero_${base}_task`]);

/** The suite of LIBERO's own that one is made from. */
export const baseSuiteOf = (suite: string): string => (SUITES.includes(suite) ? suite.replace(/_[a-z]+$/, '') : suite);

/** Moves the data of those suites, and no code, out of the unpacked package. */
export async function keepProSuites(unpacked: string, target: string): Promise<void> {
  for (const kind of ['bddl_files', 'init_files']) {
    await mkdir(join(target, kind), { recursive: true });
    for (const suite of SUITES)
      await rename(join(unpacked, 'liberopro', 'liberopro', kind, suite), join(target, kind, suite));
  }
}
