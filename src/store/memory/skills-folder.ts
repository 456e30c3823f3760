import { readdir, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { readTextFile } from '../../files/text-file.ts';
import { ConfigError, isMissing, messageOf, type Skill } from '../../protocols/index.ts';
import { readSkillFile } from './skill-file.ts';

const MAX_SKILLS = 200;
const MAX_ENTRIES = 500;
const MAX_DEPTH = 8;
const MAX_RESOURCE_BYTES = 4 * 1024 * 1024;

const isHidden = (name: string): boolean => name.startsWith('.') || name === '__pycache__' || name === 'node_modules';
const isSkillFile = (name: string): boolean => name.toLowerCase() === 'skill.md';

/** Every `<name>/SKILL.md` in a folder. Its error lists every Skill that is wrong. */
export async function readSkills(dir: string): Promise<Skill[]> {
  const names = await readdir(dir).catch((error: unknown) => {
    // The original's sample configuration names a folder that need not exist.
    if (isMissing(error)) return [];
    throw new ConfigError(`${dir}: this is not a folder that can be read (${messageOf(error)}).`);
  });
  if (names.some(isSkillFile))
    throw new ConfigError(`${dir}: this is the folder of one Skill. Name the folder above it.`);
  const skills: Skill[] = [];
  const paths = new Map<string, string>();
  const problems: string[] = [];
  for (const name of names.filter((entry) => !isHidden(entry)).sort()) {
    try {
      const folder = join(dir, name);
      const file = await skillFileIn(folder);
      if (!file) continue;
      const skill = await readSkillFile(file);
      const other = paths.get(skill.name);
      if (other) throw new ConfigError(`${file}: ${other} is named "${skill.name}" too. Rename one.`);
      paths.set(skill.name, file);
      skills.push({ ...skill, resources: await findResources(await realpath(folder)) });
    } catch (error) {
      problems.push(messageOf(error));
    }
    if (skills.length + problems.length > MAX_SKILLS)
      throw new ConfigError(`${dir}: it holds more than ${MAX_SKILLS} Skills. Move some away.`);
  }
  if (problems.length) throw new ConfigError(problems.map((message) => ({ path: [], message })));
  return skills;
}

async function skillFileIn(folder: string): Promise<string | undefined> {
  const names = await readdir(folder).catch((error: NodeJS.ErrnoException): string[] => {
    if (error.code === 'ENOTDIR') return [];
    throw error;
  });
  const name = names.sort().find(isSkillFile);
  return name && join(folder, name);
}

async function findResources(root: string): Promise<Skill['resources']> {
  const found: string[] = [];
  let seen = 0;
  const walk = async (steps: string[]): Promise<void> => {
    const folder = join(root, ...steps);
    if (steps.length > MAX_DEPTH)
      throw new ConfigError(`${folder}: a Skill's folders may be ${MAX_DEPTH} levels deep. Flatten them.`);
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      if (isHidden(entry.name) || (!steps.length && isSkillFile(entry.name))) continue;
      if (++seen > MAX_ENTRIES)
        throw new ConfigError(`${root}: a Skill may hold ${MAX_ENTRIES} files and folders. Move some away.`);
      if (entry.isDirectory()) await walk([...steps, entry.name]);
      else if (entry.isFile()) found.push([...steps, entry.name].join('/'));
    }
  };
  await walk([]);
  return Object.fromEntries(found.sort().map((name) => [name, () => readResource(join(root, name))]));
}

async function readResource(path: string): Promise<string> {
  // It, or a folder above it, may have become a link since it was listed.
  if ((await realpath(path)) !== path) throw new Error('This resource is a symbolic link, which is never followed.');
  return readTextFile(path, { maxBytes: MAX_RESOURCE_BYTES });
}
