import { resolvePath } from '../../files/text-file.ts';
import { type Config, ConfigError, type ConfigProblem, type HarnessParts, messageOf } from '../../protocols/index.ts';
import { oneLine } from '../../text/clip.ts';
import { FileMemory } from './file-memory.ts';
import { readProfile } from './profile.ts';
import { readSkills } from './skills-folder.ts';

/** These cannot draw lessons, so every Task would end with a failed attempt. */
const SCRIPTED = ['mock', 'planner'];

/** Adds the configured Skills, profile and Memory to the given parts. It writes nothing, and lists every problem. */
export async function loadContextParts(config: Config, given: HarnessParts): Promise<HarnessParts> {
  const parts = { ...given };
  const problems: ConfigProblem[] = [];
  const load = async (key: string[], path: string | undefined, work: (at: string) => Promise<void>): Promise<void> => {
    try {
      if (path) await work(resolvePath(path, config.paths.base_dir));
    } catch (error) {
      const found = error instanceof ConfigError ? error.problems : [{ message: messageOf(error) }];
      problems.push(...found.map(({ message }) => ({ path: key, message })));
    }
  };

  await load(['skills', 'dir'], config.skills.dir, async (dir) => {
    const own = new Set(given.skills?.map(({ name }) => name));
    const read = await readSkills(dir, (warning) => (parts.warnings = [...(parts.warnings ?? []), oneLine(warning)]));
    parts.skills = [...(given.skills ?? []), ...read.filter(({ name }) => !own.has(name))];
  });
  await load(['embodiment_profile_file'], config.embodiment_profile_file, async (path) => {
    parts.embodimentProfile ??= await readProfile(path);
  });
  await load(['memory', 'dir'], config.memory.dir, async (dir) => {
    if (given.memory) return;
    const files = new FileMemory(dir);
    await files.read({});
    parts.ownedResources = [files, ...(given.ownedResources ?? [])];
    parts.memory = SCRIPTED.includes(config.llm.provider ?? '')
      ? { read: (options) => files.read(options), writeNotes: (notes, options) => files.writeNotes(notes, options) }
      : files;
  });
  if (problems.length) throw new ConfigError(problems);
  return parts;
}
