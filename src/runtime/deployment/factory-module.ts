/** Finds the module of a factory named as `module:export`, without loading it. */
import { existsSync, statSync } from 'node:fs';
import { resolvePath } from '../../files/text-file.ts';
import type { Address } from '../../protocols/index.ts';
import { programAddress } from '../../robot/addresses.ts';

export const ENDINGS = ['', '.ts', '.mts', '.js', '.mjs'];

interface Located {
  specifier: string;
  exported: string;
  stems: string[];
  existing: (endings: string[]) => string | undefined;
}

export function locate(name: string, baseDir?: string): Located {
  const [, specifier = '', exported = 'default'] = /^(.*?)(?::([\w$]+))?$/s.exec(name.trim())!;
  // `my_runtime.robot`, the original's spelling, finds my_runtime/robot.ts.
  const stems = [specifier, ...(/^\w+(\.\w+)+$/.test(specifier) ? [specifier.replaceAll('.', '/')] : [])];
  const existing = (endings: string[]): string | undefined =>
    stems
      .flatMap((stem) => endings.map((ending) => resolvePath(stem + ending, baseDir)))
      .find((path) => existsSync(path) && statSync(path).isFile());
  return { specifier, exported, stems, existing };
}

/** A package is known by its name. */
export function factoryAddress(name: string, baseDir?: string): Address[] {
  const { specifier, exported, existing } = locate(name, baseDir);
  const file = existing(ENDINGS);
  return file || /^[@\w]/.test(specifier) ? [programAddress({ file, name: specifier, settings: exported })] : [];
}
