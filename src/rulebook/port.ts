/** What someone who is about to change a file or a folder must know. */
import { statSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import { ConfigError } from '../protocols/errors.ts';
import type { Atlas, Lesson } from './atlas.ts';
import type { GateStatus } from './findings.ts';
import { filledIn } from './gates.ts';
import { languageOf } from './languages.ts';
import { statusOf } from './verify.ts';

export interface Port {
  path: string;
  files: number;
  languages: string[];
  routes: string[];
  unrouted: string[];
  gates: GateStatus[];
  /** `lapse` says why nothing enforces it. */
  lessons: (Pick<Lesson, 'name' | 'says' | 'guard'> & { lapse?: string })[];
}

/** A path from the working folder, as the atlas names it. */
export function pathIn({ dir }: Atlas, given: string): { path: string; isFolder: boolean } {
  const path = relative(dir, resolve(given)).split(sep).join('/');
  if (path.split('/')[0] === '..') throw new ConfigError(`${given} is outside ${dir}, the folder of the atlas.`);
  return { path, isFolder: statSync(resolve(given), { throwIfNoEntry: false })?.isDirectory() ?? false };
}

export async function portOf(atlas: Atlas, given: string): Promise<Port> {
  const { path, isFolder } = pathIn(atlas, given);
  const status = await statusOf(atlas);
  const files = isFolder ? status.files.filter((file) => !path || file.startsWith(`${path}/`)) : [path];
  const all = (of: (file: string) => string[] | string | undefined): string[] => [
    ...new Set(files.flatMap((file) => of(file) ?? [])),
  ];
  const gates = all((file) => atlas.gatesOf(file));
  return {
    path: path || '.',
    files: files.length,
    languages: all(languageOf),
    routes: all((file) => atlas.routesOf(file)),
    unrouted: files.filter((file) => !atlas.gatesOf(file)),
    gates: status.gates
      .filter(({ name }) => gates.includes(name))
      .map((gate) => (isFolder ? gate : { ...gate, command: filledIn(gate.command, files) })),
    lessons: atlas.lessons
      .filter((lesson) => files.some((file) => file === lesson.guard || lesson.covers(file)))
      .map(({ name, says, guard }) => ({
        name,
        says,
        guard,
        lapse: status.unguarded.find(({ lesson }) => lesson === name)?.reason,
      })),
  };
}
