import { once } from 'node:events';
import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { Command } from 'commander';
import { shown } from '../../files/text-file.ts';
import { ConfigError } from '../../protocols/errors.ts';
import { loadSettings, type SettingsOptions } from '../../runtime/settings.ts';
import { listRunLogs, runsFolders } from '../../store/run-log/folder.ts';
import { wholeNumber, withSettingsOptions } from '../launch-options.ts';

/** The one that has the latest log. */
async function latestIn(folders: string[]): Promise<string> {
  const logs = await Promise.all(folders.map(listRunLogs));
  const [latest] = logs.flatMap((each) => each.slice(-1)).sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
  if (latest) return dirname(latest);
  throw new ConfigError(`There is no run log in ${folders.join(' or ')}. Run a Task first, or name a log.`);
}

async function findLog(
  named: string | undefined,
  options: SettingsOptions,
): Promise<{ log: string; robotId?: string }> {
  if (named) return { log: named };
  const { stateDir, robotId } = await loadSettings(options);
  return { log: await latestIn(runsFolders(stateDir)), robotId };
}

export function command(): Command {
  return withSettingsOptions(new Command('inspect'))
    .description('open a recorded run, or a counterexample, in the browser')
    .argument('[log]', 'a run log, or a folder of them (default: the runs in the state folder)')
    .option('--port <number>', 'the port on 127.0.0.1 (default: a free one)', wholeNumber(0, 65_535))
    .action(async (named: string | undefined, options: SettingsOptions & { port?: number }) => {
      const { log, robotId } = await findLog(named, options);
      const { startInspector } = await import('../../channels/inspector/server.ts');
      const inspector = await startInspector({ port: options.port });
      try {
        await inspector.open(log, { robotId });
        const ended = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
        console.error(
          `Inspector: ${inspector.url}${named ? '' : '#tab=charts'}\nShowing ${shown(log)}. Press Ctrl-C to close it.`,
        );
        await ended;
      } finally {
        await inspector.close();
      }
    });
}
