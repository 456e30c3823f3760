import { Command } from 'commander';
import type { TaskFlags } from '../../channels/launch.ts';
import { parseConfig } from '../../config/parse-config.ts';
import { defaultStateDir } from '../../config/state-folder.ts';
import { ConfigError } from '../../protocols/errors.ts';
import { withPortOption, withTaskOptions } from '../launch-options.ts';

/** It reads no `config.yaml` and no `.env`, so nothing in them can break it or lead it to a real robot. */
export function command(): Command {
  return withPortOption(withTaskOptions(new Command('demo')), "the inspector's port")
    .description('run one Task in the built-in world, with no key')
    .allowExcessArguments()
    .action(async (flags: TaskFlags, { args }: Command) => {
      if (args.length)
        throw new ConfigError('The demo takes its Task with a flag: thea demo --instruction "pick up the can".');
      const [{ DEMO }, { runInTerminal }] = await Promise.all([
        import('../../sim/world/index.ts'),
        import('../../channels/terminal/launch.ts'),
      ]);
      const { instruction = DEMO.instruction, seed, inspect } = flags;
      const config = parseConfig({ llm: { provider: 'planner' }, evaluation: { task: true } });
      process.exitCode = await runInTerminal(
        { config, stateDir: defaultStateDir(), mode: 'simulation', history: 'none', seed, realTime: inspect },
        { ...flags, instruction, stayOpen: inspect },
      );
      if (!inspect && !flags.json)
        console.error('\nTo watch it in a browser, and give it a job of your own: thea demo --inspect');
    });
}
