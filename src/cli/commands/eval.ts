import { Command } from 'commander';
import { wholeNumber } from '../launch-options.ts';
import type { EvalFlags } from '../study/evaluate.ts';
import { MAX_PROCESSES, runUntilEnded, upTo } from '../study/options.ts';

export function command(): Command {
  return new Command('eval')
    .description('run a suite of episodes, simulated or on a real robot, or resume it, and write a report')
    .argument('<suite>', 'a YAML file of tasks, starts and variants')
    .option('--out <folder>', "for the results (default: studies/<the suite file's name>)")
    .option('--workers <number>', 'episodes at a time, each in a process', upTo(MAX_PROCESSES), 1)
    .option('--retry-errors', 'run the episodes that ended in an error again, and keep both attempts')
    .option('--fresh', "set the folder's results aside, and start again")
    .option('--queue <url>', 'leave the episodes to `thea worker`s at this Redis server')
    .option('--env <file>', 'keys and other variables (THEA_ENV, else .env)')
    .option('--inspect', 'on a real robot: take the answers of a person in a browser too')
    .option('--port <number>', "that page's port (default: a free one)", wholeNumber(0, 65_535))
    .action((file: string, flags: EvalFlags) =>
      runUntilEnded(flags.env, async (signal) => (await import('../study/evaluate.ts')).evaluate(file, flags, signal)),
    );
}
