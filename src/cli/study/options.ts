/** What `thea eval` and `thea worker` share. */
import { setMaxListeners } from 'node:events';
import { InvalidArgumentError } from 'commander';
import { exitSoon, INTERRUPTED, Lifetime } from '../../channels/lifetime.ts';
import { loadEnv } from '../../config/settings-files.ts';
import { ConfigError } from '../../protocols/errors.ts';

export const upTo =
  (most: number) =>
  (text: string): number => {
    if (/^\d+$/.test(text.trim()) && Number(text) >= 1 && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from 1 to ${most}.`);
  };

export const MAX_PROCESSES = 256;

/** Loads `.env` for its keys, but no `config.yaml`. The signal aborts when the process is asked to end. */
export async function runUntilEnded(
  envFile: string | undefined,
  work: (signal: AbortSignal) => Promise<number>,
): Promise<void> {
  const { problems } = await loadEnv(envFile);
  if (problems.length) throw new ConfigError(problems.join('\n'));
  const lifetime = new Lifetime();
  const ending = new AbortController();
  setMaxListeners(0);
  const leave = async (): Promise<void> =>
    (await import('../../runtime/fleet.ts')).openRobots().length ? lifetime.force() : process.exit(INTERRUPTED);
  lifetime.onInterrupt = () => (ending.signal.aborted ? void leave() : ending.abort());
  void lifetime.ending.then(() => ending.abort());
  try {
    process.exitCode = await work(ending.signal);
  } catch (error) {
    if (!ending.signal.aborted) throw error;
  } finally {
    if (ending.signal.aborted) process.exitCode = lifetime.exitCode ?? INTERRUPTED;
    exitSoon();
  }
}
