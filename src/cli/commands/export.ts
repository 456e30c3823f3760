import { Command } from 'commander';
import { plain } from '../../text/plain-text.ts';

const MAX_LOSSES_SHOWN = 10;

export function command(): Command {
  return new Command('export')
    .description('write a run log as an MCAP file, to open in Foxglove beside a ROS bag')
    .argument('<log>', 'a run log')
    .requiredOption('--mcap <file>', 'the file to write')
    .action(async (log: string, { mcap }: { mcap: string }) => {
      const { exportMcap } = await import('../../store/mcap/export.ts');
      const interrupted = new AbortController();
      for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'])
        process.once(name, () => interrupted.abort(new Error('the export was interrupted')));
      const shown: string[] = [];
      let losses = 0;
      const onLoss = (problem: string): void => {
        if (++losses <= MAX_LOSSES_SHOWN) shown.push(problem);
      };
      await exportMcap(log, mcap, { onLoss, signal: interrupted.signal });
      for (const problem of shown) console.error(`thea: ${plain(problem)}`);
      console.error(`Wrote ${mcap}${losses ? `, without ${losses} of the log's lines and pictures` : ''}.`);
    });
}
