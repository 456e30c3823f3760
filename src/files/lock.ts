import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import retry from 'p-retry';
import { codeOf, isMissing } from '../protocols/index.ts';

/** Node has no name for the flag that locks a file as it is opened. */
const O_EXLOCK = process.platform === 'win32' ? 0x1000_0000 : 0x20;
const RETRY_MS = 25;

/**
 * Runs work while no other holder of this file does, in any process. The kernel holds the lock, so it ends with
 * its holder and never by age. The signal bounds the wait.
 */
export async function withFileLock<T>(path: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  const file = await (process.platform === 'linux' ? flock(path, signal) : openLocked(path, signal));
  try {
    signal.throwIfAborted();
    return await work();
  } finally {
    await file.close();
  }
}

/** Node has no flock(2). The lock belongs to the open file, so it stays with us after the command has exited. */
async function flock(path: string, signal: AbortSignal): Promise<FileHandle> {
  const file = await open(path, 'a');
  try {
    const child = spawn('flock', ['-x', '3'], { stdio: ['ignore', 'ignore', 'ignore', file.fd], signal });
    const [code] = await once(child, 'exit');
    if (code !== 0) throw new Error(`${path} could not be locked. Keep it on a file system that has locks.`);
    return file;
  } catch (error) {
    await file.close();
    throw isMissing(error) ? new Error(`Locking ${path} needs the \`flock\` command. Install util-linux.`) : error;
  }
}

function openLocked(path: string, signal: AbortSignal): Promise<FileHandle> {
  const flags = constants.O_CREAT | constants.O_RDWR | constants.O_NONBLOCK | O_EXLOCK;
  const shouldRetry = ({ error }: { error: unknown }): boolean => ['EAGAIN', 'EBUSY'].includes(codeOf(error));
  // The signal is not p-retry's, which would drop a file that opened as it was aborted, and so keep the lock.
  const attempt = async (): Promise<FileHandle> => (signal.throwIfAborted(), open(path, flags));
  return retry(attempt, { retries: Infinity, minTimeout: RETRY_MS, factor: 1, shouldRetry });
}
