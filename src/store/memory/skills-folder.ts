import { readdir, realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { readTextFile } from '../../files/text-file.ts';
import { codeOf, ConfigError, isMissing, messageOf, type Skill } from '../../protocols/index.ts';
import { readSkillFile, type Warn } from './skill-file.ts';

const MAX_SKILLS = 200;
const MAX_ENTRIES = 500;
const MAX_DEPTH = 8;
const MAX_RESOURCE_BYTES = 4 * 1024 * 1024;
const LEFT_OUT = 'This Skill is left out.';
const UNPACKED = ['__pycache__', '__MACOSX', 'node_modules'];

const isHidden = (name: string): boolean => name.startsWith('.') || UNPACKED.includes(name);
const isSkillFile = (name: string): boolean => name.toLowerCase() === 'skill.md';
const namesIn = (folder: string): Promise<string[]> => readdir(folder).catch(() => []);

/** Every `<name>/SKILL.md` in a folder. What is odd in one of them costs a warning, and at most that Skill. */
export async function readSkills(dir: string, warn: Warn): Promise<Skill[]> {
  const names = await readdir(dir).catch((error: unknown) => {
    // The original's sample configuration names a folder that need not exist.
    if (isMissing(error)) return [];
    throw new ConfigError(`${dir}: this is not a folder that can be read (${messageOf(error)}).`);
  });
  const found = new Map<string, { skill: Skill; folder: string }>();
  for (const name of names.filter((entry) => !isHidden(entry)).sort()) {
    const folder = join(dir, name);
    try {
      const file = await skillFileIn(folder);
      if (!file) continue;
      const skill = await readSkillFile(file, warn);
      const other = found.get(skill.name)?.folder;
      // Beside `tidy`, `tidy copy` is the spare.
      const [kept, spare] = !other || name === skill.name ? [folder, other] : [other, folder];
      if (spare) warn(`${spare}: ${kept} is named "${skill.name}" too. ${LEFT_OUT}`);
      if (kept === folder) found.set(skill.name, { skill, folder });
      skill.resources = await findResources(await realpath(folder), warn);
    } catch (error) {
      warn(`${messageOf(error)} ${LEFT_OUT}`);
    }
    if (found.size > MAX_SKILLS)
      throw new ConfigError(`${dir}: it holds more than ${MAX_SKILLS} Skills. Move some away.`);
  }
  if (!found.size && names.some(isSkillFile))
    throw new ConfigError(`${dir}: this is the folder of one Skill. Name the folder above it.`);
  return Array.from(found.values(), ({ skill }) => skill);
}

/** Nothing for a stray file or folder. Throws for what was plainly meant to be a Skill. */
async function skillFileIn(folder: string): Promise<string | undefined> {
  const names = await readdir(folder).catch(async (error: unknown): Promise<string[]> => {
    if (isMissing(error)) throw new ConfigError(`${folder}: this link leads nowhere.`);
    if (codeOf(error) !== 'ENOTDIR') throw new ConfigError(`${folder}: this cannot be read (${codeOf(error)}).`);
    if (/\.(zip|skill)$/i.test(folder)) throw new ConfigError(`${folder}: this is an archive. Unpack it.`);
    const text = /\.md$/i.test(folder)
      ? await readTextFile(folder, { maxBytes: MAX_RESOURCE_BYTES }).catch(() => '')
      : '';
    if (isSkillFile(basename(folder)) || (text.startsWith('---') && /^description:/m.test(text)))
      throw new ConfigError(`${folder}: a Skill needs a folder of its own. Move it to <name>/SKILL.md.`);
    return [];
  });
  const name = names.sort().find(isSkillFile);
  if (name) return join(folder, name);
  const misnamed = names.find((each) => /^skills?\b.*\.(md|txt|markdown)$/i.test(each));
  if (misnamed) throw new ConfigError(`${join(folder, misnamed)}: name this file SKILL.md.`);
  for (const inner of names.filter((each) => !isHidden(each)).slice(0, MAX_ENTRIES))
    if (inner === 'skills' || (await namesIn(join(folder, inner))).some(isSkillFile))
      throw new ConfigError(
        `${join(folder, inner)}: this is too deep. Move or link each Skill's folder into ${dirname(folder)}.`,
      );
  return undefined;
}

async function findResources(root: string, warn: Warn): Promise<Skill['resources']> {
  const found: string[] = [];
  const passed = new Set<string>();
  const folders: string[][] = [[]];
  let seen = 0;
  // Level by level, so that a large folder of data does not crowd out the notes beside SKILL.md.
  for (const steps of folders) {
    const entries = await readdir(join(root, ...steps), { withFileTypes: true }).catch(() => {
      passed.add('a folder that cannot be read');
      return [];
    });
    for (const entry of entries) {
      if (isHidden(entry.name) || (!steps.length && isSkillFile(entry.name))) continue;
      if (++seen > MAX_ENTRIES) passed.add(`its files past the first ${MAX_ENTRIES}`);
      else if (entry.isSymbolicLink()) passed.add('its symbolic links');
      else if (entry.isFile()) found.push([...steps, entry.name].join('/'));
      else if (entry.isDirectory() && steps.length < MAX_DEPTH) folders.push([...steps, entry.name]);
      else if (entry.isDirectory()) passed.add(`what is more than ${MAX_DEPTH} levels deep`);
    }
  }
  if (passed.size) warn(`${root}: the model is not offered ${[...passed].join(', nor ')}.`);
  return Object.fromEntries(found.sort().map((name) => [name, () => readResource(join(root, name))]));
}

async function readResource(path: string): Promise<string> {
  // It, or a folder above it, may have become a link since it was listed.
  if ((await realpath(path)) !== path) throw new Error('This resource is a symbolic link, which is never followed.');
  return readTextFile(path, { maxBytes: MAX_RESOURCE_BYTES });
}
