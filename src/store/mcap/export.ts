import { ConfigError, messageOf } from '../../protocols/errors.ts';
import { imagesOf } from '../run-log/folder.ts';
import { type HeaderLine, isEvent } from '../run-log/format.ts';
import { checkVersion, notARunLog, streamRunLog } from '../run-log/read.ts';
import { type AddMessage, type Message, writeMcap } from './mcap-file.ts';
import { messagesOf } from './messages.ts';
import { type Picture, picturesOf, readPicture } from './pictures.ts';
import { timeOf, timestampOf } from './time.ts';

interface ExportOptions {
  /** Hears of each line or picture that is left out. */
  onLoss: (problem: string) => void;
  signal?: AbortSignal;
}

function checkHeader(log: string, header: HeaderLine): void {
  checkVersion(log, header);
  if (header.kind === 'counterexample')
    throw new ConfigError(`${log} is a counterexample, which has no times to export. Open it with thea inspect.`);
}

async function copyLog(log: string, add: AddMessage, { onLoss, signal }: ExportOptions): Promise<void> {
  let isLog = false;
  /** A line without a time has that of the last line that had one. */
  let ms: number | undefined;
  for await (const { number, line } of streamRunLog(log)) {
    signal?.throwIfAborted();
    if (line?.type === 'run_log') checkHeader(log, line);
    let messages: Message[];
    let pictures: Picture[];
    try {
      if (!line) throw new Error('it is not a line of a run log');
      ms = timeOf(line) ?? ms;
      if (ms === undefined) continue;
      isLog ||= line.type === 'run_log' || isEvent(line);
      messages = [...messagesOf(line, timestampOf(ms))];
      pictures = picturesOf(line, ms);
    } catch (error) {
      onLoss(`Line ${number} is damaged: ${messageOf(error)}.`);
      continue;
    }
    for (const message of messages) await add(message, ms);
    for (const picture of pictures) {
      const message = await readPicture(picture, imagesOf(log)).catch((error: unknown) => {
        onLoss(`A picture of line ${number} is missing: ${messageOf(error)}`);
      });
      if (message) await add(message, ms);
    }
  }
  if (!isLog) throw notARunLog(log);
}

/** Writes a run log as an MCAP file. It holds one line and one picture at a time. */
export async function exportMcap(log: string, path: string, options: ExportOptions): Promise<void> {
  await writeMcap(path, (add) => copyLog(log, add, options)).catch((error: unknown) => {
    if (error instanceof ConfigError) throw error;
    throw new Error(`${path} was not written: ${messageOf(error)}.`, { cause: error });
  });
}
