import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { Command } from 'commander';
import { ATLAS, findAtlas } from '../../rulebook/atlas.ts';
import { git } from '../../rulebook/files.ts';
import { changesUnder, misleadingFiles } from '../../rulebook/staged.ts';
import { safeJson } from '../../text/plain-text.ts';
import { command as verify } from './verify.ts';

export function command(): Command {
  return new Command('pre-commit')
    .description('what the commit hook runs: verify --changed, if the gates would read what is staged')
    .argument('[folder]', `the folder of ${ATLAS}, from the top of the repository`, '.')
    .action(async (folder: string) => {
      const changes = await changesUnder(relative('.', folder));
      const atlas = existsSync(join(folder, ATLAS)) ? await findAtlas(folder) : undefined;
      const misleading = atlas ? misleadingFiles(atlas, changes) : changes.unstaged.filter((file) => file === ATLAS);
      if (misleading.length)
        throw new Error(
          `The gates read the working tree, where these differ from the commit: ${misleading.map(safeJson).join(', ')}.\n` +
            'Stage them, or set them aside with `git stash --keep-index --include-untracked`.',
        );
      // Other branches and worktrees run the same hook.
      if (!atlas)
        return console.error(`thea: there is no ${safeJson(join(folder, ATLAS))} here, so nothing was verified.`);
      // With these, a gate that makes a repository of its own would write to this one.
      for (const name of (await git('.', 'rev-parse', '--local-env-vars')).split('\n')) delete process.env[name];
      process.chdir(atlas.dir);
      await verify().parseAsync(['--changed'], { from: 'user' });
    });
}
