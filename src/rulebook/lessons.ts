/** What the atlas has learnt from failures, and whether each lesson still has its guard. */
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseDocument } from 'yaml';
import { readTextFile, writeFileAtomic } from '../files/text-file.ts';
import { isMapping, parseJson } from '../text/json.ts';
import { ATLAS, type Atlas, type Lesson } from './atlas.ts';
import { keyOf } from './failures.ts';
import type { Guarded } from './findings.ts';

const FIRST_ATLAS = `# What proves a change to each file. [] declares that there is nothing to prove.\nroutes:\n  '**': []\n`;

/** Why nothing enforces it, if nothing does. `files` are all that the atlas covers. */
export function lapseOf(lesson: Lesson, files: string[]): string | undefined {
  const { guard, gate } = lesson;
  if (gate !== guard && !files.includes(guard.replace(/^(\.\/)+/, '')))
    return `its guard is gone: ${JSON.stringify(guard)} is no gate, and no file that git would keep`;
  return files.some((file) => lesson.covers(file))
    ? undefined
    : `none of its files is there: ${lesson.files.join(', ')}`;
}

type Guarding = Lesson & Pick<Guarded, 'mended'> & { hooks: boolean };

/** By the key of a shape, the lesson whose saved case guards against it. */
export async function guardsOf({ dir, lessons }: Atlas): Promise<Map<string, Guarding>> {
  const guards = new Map<string, Guarding>();
  for (const lesson of lessons.filter(({ gate, guard }) => gate !== guard)) {
    const saved = parseJson(await readFile(join(dir, lesson.guard), 'utf8').catch(() => ''));
    if (!isMapping(saved) || !Array.isArray(saved.guards)) continue;
    for (const shape of saved.guards.filter(isMapping) as unknown as Guarded[])
      guards.set(keyOf(shape), { ...lesson, mended: shape.mended, hooks: Boolean(saved.hooks) });
  }
  return guards;
}

/** It keeps the atlas's comments, and starts an atlas where there is none. */
export async function addLesson(dir: string, { name, ...lesson }: Omit<Lesson, 'gate' | 'covers'>): Promise<void> {
  const path = join(dir, ATLAS);
  const atlas = parseDocument(existsSync(path) ? await readTextFile(path, { maxBytes: Infinity }) : FIRST_ATLAS);
  if (!atlas.get('lessons')) atlas.set('lessons', atlas.createNode({}));
  atlas.setIn(['lessons', name], lesson);
  await writeFileAtomic(path, atlas.toString({ lineWidth: 0, flowCollectionPadding: false }));
}
