/** What a list of run logs shows of each, read from its two ends. */
import { open } from 'node:fs/promises';
import type { EventOf } from '../../protocols/index.ts';
import { isMapping, parseJson } from '../../text/json.ts';
import type { HeaderLine, RunLine } from './format.ts';

const END_BYTES = 256 * 1024;

export interface Glance {
  header?: HeaderLine;
  first?: EventOf<'user_message'>;
  done?: EventOf<'done'>;
}

export async function glanceAt(path: string): Promise<Glance> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    const textAt = async (position: number): Promise<string> => {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(END_BYTES), 0, END_BYTES, position);
      return buffer.toString('utf8', 0, bytesRead);
    };
    const head = await textAt(0);
    const tail = size > END_BYTES ? await textAt(size - END_BYTES) : head;
    return { header: lineOf(head, 'run_log'), first: lineOf(head, 'user_message'), done: lineOf(tail, 'done') };
  } finally {
    await file.close();
  }
}

function lineOf<T extends RunLine['type']>(text: string, type: T): Extract<RunLine, { type: T }> | undefined {
  const likely = text.split('\n').filter((line) => line.includes(`"type":"${type}"`));
  return likely.map(parseJson).find((line) => isMapping(line) && line.type === type) as never;
}
