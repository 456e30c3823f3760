/** `begun.json`: the episode that has been started on a real robot, so that a kill neither repeats nor loses it. */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { writeFileAtomic } from '../../files/text-file.ts';
import { ConfigError, ifPresent } from '../../protocols/index.ts';
import { parseJson } from '../../text/json.ts';
import { resultSchema } from '../attempt.ts';
import type { ResultsFolder } from '../results-folder.ts';

const schema = z.object({
  version: z.literal(1),
  study: z.string(),
  episode: z.int(),
  attempt: z.int(),
  /** Once its Task has ended. */
  played: z.object({ result: resultSchema, claimed: z.boolean().optional() }).optional(),
});

export type Begun = Omit<z.output<typeof schema>, 'version' | 'study'>;

const fileOf = ({ dir }: ResultsFolder): string => join(dir, 'begun.json');

export const writeBegun = (folder: ResultsFolder, begun: Begun): Promise<void> =>
  writeFileAtomic(fileOf(folder), JSON.stringify({ version: 1, study: folder.study.id, ...begun }));

/** Undefined once its result is in `episodes.jsonl`. */
export async function readBegun(folder: ResultsFolder): Promise<Begun | undefined> {
  const text = await ifPresent(readFile(fileOf(folder), 'utf8'));
  if (text === undefined) return undefined;
  const begun = schema.safeParse(parseJson(text)).data;
  if (!begun)
    throw new ConfigError(`${fileOf(folder)} cannot be read. Delete it, and the episode that it named runs again.`);
  const ended = folder.attempts.some(({ episode, attempt }) => episode === begun.episode && attempt === begun.attempt);
  return ended || begun.study !== folder.study.id ? undefined : begun;
}
