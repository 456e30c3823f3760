import { lstat, mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { resolvePath, shown } from '../../files/text-file.ts';
import { ConfigError, messageOf } from '../../protocols/errors.ts';
import { shellWord } from '../../text/shell-word.ts';
import { ARM_KIT, hasKit, installKit, KIT, type Kit, PLAIN_KIT } from '../python-kit.ts';

/** By their folders in assets/init. `instruction` is what the replay file of each is written for. */
const TEMPLATES: Record<'typescript' | 'python' | 'tabletop', { instruction: string; kit?: Kit }> = {
  typescript: { instruction: 'Pick up the red cup' },
  python: { instruction: 'Pick up the red cup', kit: PLAIN_KIT },
  tabletop: { instruction: 'Put the red block in the bowl', kit: ARM_KIT },
};

export function command(): Command {
  return new Command('init')
    .description('write a small deployment that runs at once, with no key')
    .argument('<dir>', 'the folder; nothing in it is overwritten')
    .option('--python', 'for a robot in Python; if python3 lacks the kit, it is installed into DIR/.venv')
    .addOption(
      new Option('--tabletop', 'a simulated SO-101 with a webcam, in Python, and the file for a real one').conflicts(
        'python',
      ),
    )
    .action(init);
}

async function init(given: string, { python, tabletop }: { python?: boolean; tabletop?: boolean }): Promise<void> {
  if (!given.trim()) throw new ConfigError('Name a folder, as in `thea init my-robot`.');
  const dir = resolvePath(given);
  const kind = tabletop ? 'tabletop' : python ? 'python' : 'typescript';
  const { instruction, kit } = TEMPLATES[kind];
  const templates = new URL(`../../../assets/init/${kind}/`, import.meta.url);
  // npm and git would treat the templates of dot-files as their own.
  const files = (await readdir(templates, { withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map(({ name: template }) => ({ template, name: template.replace(/^dot-/, '.') }));
  const taken: string[] = [];
  for (const { name } of files) if (await lstat(join(dir, name)).catch(() => undefined)) taken.push(name);
  if (taken.length)
    throw new ConfigError(`${dir} already has ${taken.join(', ')}. Nothing was written. Name another folder.`);

  const ownPython = kit && !hasKit(kit);
  const written: string[] = [];
  try {
    await mkdir(dir, { recursive: true });
    for (const { template, name } of files) {
      const text = await readFile(new URL(template, templates), 'utf8');
      // The installed schema, so that an editor keeps up with an upgrade.
      const content = text
        .replace(/(?<=\$schema=)\S+/, (path) => new URL(path, templates).href)
        .replace('KIT[lerobot]', () => shellWord(`${KIT}[lerobot]`))
        .replace('command: python3', ownPython ? 'command: .venv/bin/python' : '$&');
      await writeFile(join(dir, name), content, { flag: 'wx', mode: name === '.env' ? 0o600 : 0o666 });
      written.push(name);
    }
  } catch (error) {
    for (const name of written) await rm(join(dir, name), { force: true });
    throw new ConfigError(`The deployment cannot be written to ${dir} (${messageOf(error)}). Name another folder.`);
  }
  if (ownPython) installKit(kit, dir);
  const enter = dir === process.cwd() ? '' : `  cd ${shellWord(shown(dir))}\n`;
  console.log(`Wrote ${written.sort().join(', ')}. Try it:\n\n${enter}  thea --instruction "${instruction}"`);
}
