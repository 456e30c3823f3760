import { readFile, stat } from 'node:fs/promises';
import { setImmediate } from 'node:timers/promises';
import { decodeText } from '../../files/text-file.ts';
import { ConfigError, isMapping, isMissing, messageOf, type TheaEvent } from '../../protocols/index.ts';
import { parseJson } from '../../text/json.ts';
import { type HeaderLine, isEvent, RUN_LOG_VERSION, type RunLine } from './format.ts';

export interface RunLog {
  /** Absent in a file of bare events, such as the output of `--json`. */
  header?: HeaderLine;
  lines: RunLine[];
  events: TheaEvent[];
  /** The numbers, from 1, of lines that could not be read. A crash leaves at most one, the last. */
  damaged: number[];
}

const MAX_LOG_BYTES = 500 * 2 ** 20;

async function readText(path: string): Promise<string> {
  try {
    const info = await stat(path);
    if (info.isDirectory()) throw new Error('it is a folder');
    if (info.size > MAX_LOG_BYTES) throw new Error(`it is larger than ${MAX_LOG_BYTES / 2 ** 20} MB`);
    return decodeText(await readFile(path), path, { lenient: true }).text;
  } catch (error) {
    const why = isMissing(error) ? 'there is no such file' : messageOf(error);
    throw new ConfigError(`Cannot read the run log ${path}: ${why}.`, { cause: error });
  }
}

function parseLine(text: string): RunLine | undefined {
  const line = parseJson(text);
  return isMapping(line) && typeof line.type === 'string' ? (line as unknown as RunLine) : undefined;
}

/** Reads a log, or a file of bare events. A damaged line loses only that line. */
export async function readRunLog(path: string): Promise<RunLog> {
  const lines: RunLine[] = [];
  const damaged: number[] = [];
  for (const [index, text] of (await readText(path)).split('\n').entries()) {
    // A server may read a long log while its robot moves.
    if (index % 200 === 199) await setImmediate();
    if (!text.trim()) continue;
    const line = parseLine(text);
    if (line) lines.push(line);
    else damaged.push(index + 1);
  }
  const header = lines[0]?.type === 'run_log' ? lines[0] : undefined;
  const events = lines.filter(isEvent).filter(({ task_id }) => typeof task_id === 'string');
  if (!header && !events.length)
    throw new ConfigError(`${path} is not a run log: it has no run_log line and no event. Give a .jsonl from runs/.`);
  if (header && header.version !== RUN_LOG_VERSION)
    throw new ConfigError(
      `${path} is a run log of version ${header.version}, and this Thea reads version ${RUN_LOG_VERSION}. Upgrade Thea.`,
    );
  return { header, lines, events, damaged };
}
