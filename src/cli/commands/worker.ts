import { Command, Option } from 'commander';
import { plainLine } from '../../text/plain-text.ts';
import { MAX_PROCESSES, runUntilEnded, upTo } from '../study/options.ts';

interface Flags {
  queue: string;
  workers: number;
  leaseSec: number;
  env?: string;
}

export function command(): Command {
  return new Command('worker')
    .description('run episodes for `thea eval --queue`, until it is stopped')
    .addOption(new Option('--queue <url>', 'the Redis server, as redis://host:port').makeOptionMandatory())
    .option('--workers <number>', 'episodes at a time, each in a process', upTo(MAX_PROCESSES), 1)
    .option('--lease-sec <number>', "after this much silence, a worker's episode goes to another", upTo(3600), 30)
    .option('--env <file>', 'keys and other variables (THEA_ENV, else .env)')
    .action((flags: Flags) =>
      runUntilEnded(flags.env, async (signal) => {
        const { connectRedis } = await import('../../studies/redis.ts');
        const { serveQueue } = await import('../../studies/queue-worker.ts');
        await serveQueue(await connectRedis(flags.queue, signal), {
          processes: flags.workers,
          leaseMs: flags.leaseSec * 1000,
          signal,
          say: (message) => console.error(plainLine(message)),
        });
        return 0;
      }),
    );
}
