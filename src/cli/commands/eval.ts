import { Command } from 'commander';
import { wholeNumber } from '../launch-options.ts';
import type { EvalFlags } from '../study/evaluate.ts';
import { MAX_PROCESSES, runUntilEnded, upTo } from '../study/options.ts';

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function command(): Command {
  return new Command('eval')
    .description('run a suite of episodes, simulated or on a real robot, or resume it, and write a report')
    .argument('<suite>', 'a YAML file of tasks, starts and variants')
    .option('--out <folder>', "for the results (default: studies/<the suite file's name>)")
    .option('--workers <number>', 'episodes at a time, each in a process', upTo(MAX_PROCESSES), 1)
    .option('--retry-errors', 'run the episodes that ended in an error again, and keep both attempts')
    .option('--fresh', "set the folder's results aside, and start again")
    .option('--agent <command>', 'an MCP client that decides each episode in place of the model, or `wait`')
    .option('--task <name>', 'run only this task of the suite (may be repeated)', collect)
    .option('--variant <name>', 'run only this variant (may be repeated)', collect)
    .option('--seed <number>', 'run only this seed or, with no seeds, this initial state (may be repeated)', collect)
    .option('--queue <url>', 'leave the episodes to `thea worker`s at this Redis server')
    .option('--env <file>', 'keys and other variables (THEA_ENV, else .env)')
    .option('--inspect', 'on a real robot: take the answers of a person in a browser too')
    .option('--port <number>', "that page's port (default: a free one)", wholeNumber(0, 65_535))
    .action((file: string, flags: EvalFlags) =>
      runUntilEnded(flags.env, async (signal) => (await import('../study/evaluate.ts')).evaluate(file, flags, signal)),
    );
}
