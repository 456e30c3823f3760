import { Command } from 'commander';
import { resolvePath } from '../../files/text-file.ts';
import { ENVIRONMENT_DIR, pythonIn } from '../../sim/libero/environment.ts';

export function command(): Command {
  return new Command('libero-setup')
    .description('Build a Python environment for LIBERO, with pinned versions, and try it.')
    .argument('[dir]', 'the folder of the environment', ENVIRONMENT_DIR)
    .option('--python <program>', 'a Python 3.11 or 3.12 (default: the first one on PATH)')
    .option('--assets <source>', "LIBERO's meshes: hub, a folder that holds them, or pypi for a third party's copy")
    .action(async (given: string, options: { python?: string; assets?: string }) => {
      const { setUpLibero } = await import('../../sim/libero/set-up.ts');
      const dir = resolvePath(given);
      console.log(await setUpLibero({ ...options, dir, log: console.log }));
      const python = dir === resolvePath(ENVIRONMENT_DIR) ? '' : `\n    python: ${JSON.stringify(pythonIn(dir))}`;
      console.log(`\nLIBERO is ready. Put this in config.yaml:\n\n  simulation:\n    benchmark: libero${python}`);
    });
}
