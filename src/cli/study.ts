/** `thea eval`, from the suite file to the exit code. */
import { dirname, join, parse, resolve } from 'node:path';
import { fromHome, readTextFile, shown } from '../files/text-file.ts';
import { ConfigError } from '../protocols/index.ts';
import { ProcessPool } from '../studies/process-pool.ts';
import { Progress, summaryText } from '../studies/progress.ts';
import { QueueRunner } from '../studies/queue-runner.ts';
import { connectRedis } from '../studies/redis.ts';
import { writeReports } from '../studies/report.ts';
import { type ResultsFolder, withResultsFolder } from '../studies/results-folder.ts';
import { type Ending, type Runner, runStudy } from '../studies/study.ts';
import { episodesOf, readSuite, type Suite } from '../studies/suite.ts';
import { plainLine } from '../text/plain-text.ts';
import { parseConfigFile } from './config-file.ts';

export interface EvalFlags {
  out?: string;
  workers: number;
  retryErrors?: boolean;
  fresh?: boolean;
  queue?: string;
  env?: string;
}

const MAX_SUITE_BYTES = 256 * 1024;
const UNDER_THE_GATE = 3;

export async function evaluate(file: string, flags: EvalFlags, signal: AbortSignal): Promise<number> {
  const { config, problems, describe } = parseConfigFile(await readTextFile(file, { maxBytes: MAX_SUITE_BYTES }), file);
  const locate = (error: unknown): never => {
    throw error instanceof ConfigError ? new ConfigError(error.problems.map(describe).join('\n')) : error;
  };
  const { name } = parse(file);
  let suite: Suite;
  try {
    if (problems.length) throw new ConfigError(problems);
    const baseDir = resolve(dirname(file), fromHome(config.paths.base_dir ?? '.'));
    suite = readSuite(config, { name, baseDir });
  } catch (error) {
    return locate(error);
  }

  const redis = flags.queue === undefined ? undefined : await connectRedis(flags.queue, signal);
  const pool = new ProcessPool();
  try {
    const plan = await pool.plan(suite, signal).catch(locate);
    if (redis) await pool.close();
    const dir = resolve(fromHome(flags.out || join('studies', name)));
    return await withResultsFolder({ dir, plan, fresh: flags.fresh }, async (folder) => {
      const planned = episodesOf(suite).length;
      const progress = new Progress(process.stderr, planned, folder.attempts);
      progress.say(`${folder.attempts.length ? 'Resuming' : 'Starting'} ${planned} episodes in ${shown(dir)}.`);
      const runner: Runner = redis
        ? new QueueRunner(redis, folder.study, { least: flags.workers, say: (message) => progress.say(message) })
        : { capacity: flags.workers, run: (job, { signal }) => pool.run(plan, job.episode, job.logDir, signal) };
      const options = { retryErrors: flags.retryErrors, signal, onProgress: progress.update.bind(progress) };
      const ending = await runStudy(folder, runner, options)
        .finally(() => progress.close())
        .catch(async (error: unknown) => {
          await writeReports(folder).catch(() => {});
          return locate(error);
        });
      return conclude(folder, ending);
    });
  } finally {
    await pool.close();
  }
}

async function conclude(folder: ResultsFolder, ending: Ending): Promise<number> {
  const summary = await writeReports(folder);
  console.log(`${summaryText(summary)}\n\nReport: ${shown(join(folder.dir, 'report.html'))}`);
  const errors = summary.overall.scores.reduce((sum, score) => sum + score.errors, 0);
  if (ending.status === 'paused')
    console.error(
      `Paused after ${folder.study.suite.max_errors_in_a_row} errors in a row. The last: ${plainLine(ending.error)}\n` +
        'Put that right, and run the study again with --retry-errors.',
    );
  else if (ending.status === 'interrupted')
    console.error('Stopped. Run the study again, without --fresh, to resume it.');
  else if (errors) console.error(`Episodes that ended in an error: ${errors}. --retry-errors runs them again.`);
  if (ending.status !== 'finished') return 1;
  return summary.gates.some(({ passed }) => !passed) ? UNDER_THE_GATE : errors ? 1 : 0;
}
