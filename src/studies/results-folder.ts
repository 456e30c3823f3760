/** A study on disk: `study.json`, which says what it is, and `episodes.jsonl`, which only grows. */
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { appendFile, mkdir, readdir, readFile, rename, truncate } from 'node:fs/promises';
import { join } from 'node:path';
import { withFileLock } from '../files/lock.ts';
import { writeFileAtomic } from '../files/text-file.ts';
import { ConfigError, ifPresent, messageOf } from '../protocols/index.ts';
import { parseJson } from '../text/json.ts';
import { type Attempt, attemptSchema } from './attempt.ts';
import { differences, essence, isOnlyUpgraded, type Plan } from './plan.ts';
import { episodesOf } from './suite-schema.ts';

export interface Study extends Plan {
  version: 1;
  id: string;
  started: string;
}

const LOCK = '.lock';
const LOCK_TIMEOUT_MS = 5000;
const CHANGES_SHOWN = 8;
const WAY_OUT = 'Use --fresh to set these results aside and start again, or --out for another folder.';

export class ResultsFolder {
  readonly dir: string;
  readonly study: Study;
  readonly attempts: Attempt[];
  #writing: Promise<unknown> = Promise.resolve();

  constructor(dir: string, study: Study, attempts: Attempt[]) {
    this.dir = dir;
    this.study = study;
    this.attempts = attempts;
  }

  /** Resolves once it would survive a power cut. After a write that failed, nothing more is written. */
  async append(attempt: Attempt): Promise<void> {
    const line = `${JSON.stringify(attempt)}\n`;
    await (this.#writing = this.#writing.then(() =>
      appendFile(join(this.dir, 'episodes.jsonl'), line, { flush: true }),
    ));
    this.attempts.push(attempt);
  }
}

/** Starts the study in `dir`, or resumes the one that is there. No other process can meanwhile. */
export async function withResultsFolder<T>(
  { dir, plan, fresh }: { dir: string; plan: Plan; fresh?: boolean },
  work: (folder: ResultsFolder) => Promise<T>,
): Promise<T> {
  const names = await mkdir(dir, { recursive: true })
    .then(() => readdir(dir))
    .catch((error: unknown) => {
      throw new ConfigError(`${dir} cannot hold the results (${messageOf(error)}). Name a folder with --out.`);
    });
  if (!names.includes('study.json') && names.some((name) => !/^\.|^earlier-\d+$/.test(name)))
    throw new ConfigError(`${dir} holds files that are not a study's. Name an empty or a new folder with --out.`);
  const waiting = AbortSignal.timeout(LOCK_TIMEOUT_MS);
  let locked = false;
  return withFileLock(join(dir, LOCK), waiting, async () => {
    locked = true;
    if (fresh && names.includes('study.json')) await setAside(dir);
    return work(await open(dir, plan));
  }).catch((error: unknown) => {
    if (locked || !waiting.aborted) throw error;
    throw new ConfigError(`Another \`thea eval\` is writing to ${dir}. Wait for it, or use --out for another folder.`);
  });
}

/** `study.json` goes last, so that results are never left without it. */
async function setAside(dir: string): Promise<void> {
  let number = 1;
  while (existsSync(join(dir, `earlier-${number}`))) number++;
  const aside = join(dir, `earlier-${number}`);
  await mkdir(aside);
  for (const name of [
    'episodes.jsonl',
    'episodes.csv',
    'summary.json',
    'success.svg',
    'report.html',
    'logs',
    'begun.json',
    'study.json',
  ])
    if (existsSync(join(dir, name))) await rename(join(dir, name), join(aside, name));
}

async function open(dir: string, plan: Plan): Promise<ResultsFolder> {
  const file = join(dir, 'study.json');
  const attempts = await readAttempts(join(dir, 'episodes.jsonl'));
  const before = parseJson(await readFile(file, 'utf8').catch(() => '')) as Study | undefined;
  const readable = before?.version === 1 && Array.isArray(before.suite?.variants) && Array.isArray(before.variants);
  const changes = readable ? differences(essence(before), essence(plan)) : ['study.json cannot be read'];
  const episodes = episodesOf(plan.suite);
  const ended = new Set(attempts.filter(({ outcome }) => outcome !== 'error').map(({ episode }) => episode));
  // Nothing is left to run, so no result of this version could be mixed with those of another.
  if (ended.size === episodes.length && changes.length && readable && isOnlyUpgraded(before, plan))
    return new ResultsFolder(dir, before, attempts);
  if (changes.length > CHANGES_SHOWN) changes.splice(CHANGES_SHOWN, Infinity, 'and more');
  if (changes.length && attempts.length)
    throw new ConfigError(
      `${dir} holds results of a different study, and the two will not be mixed.\n  ${changes.join('\n  ')}\n${WAY_OUT}`,
    );
  const stray = attempts.find(
    (each) => each.episode > episodes.length || differences({ ...each, ...episodes[each.episode - 1] }, each).length,
  );
  if (stray) throw new ConfigError(`${dir}: episode ${stray.episode} is not of this suite. ${WAY_OUT}`);
  // Even with no result on disk the id stays, because a queue may hold some under it.
  const { id, started } = changes.length ? { id: randomUUID(), started: new Date().toISOString() } : before!;
  const study: Study = { version: 1, id, started, ...plan };
  await writeFileAtomic(file, `${JSON.stringify(study, null, 2)}\n`);
  return new ResultsFolder(dir, study, attempts);
}

async function readAttempts(file: string): Promise<Attempt[]> {
  const bytes = (await ifPresent(readFile(file))) ?? Buffer.of();
  const lines = bytes.toString('utf8').split('\n');
  const read = (line: string): Attempt | undefined => attemptSchema.safeParse(parseJson(line)).data;
  const tail = lines.at(-1)!;
  const torn = !read(tail);
  const attempts = lines.slice(0, torn ? -1 : undefined).flatMap((line, at) => {
    const attempt = read(line);
    if (attempt || !line.trim()) return attempt ?? [];
    throw new ConfigError(`${file}:${at + 1}: this is not an episode's record. Delete the line to run it again.`);
  });
  // A kill can cut the last line short. Its episode runs again.
  if (tail) await (torn ? truncate(file, bytes.lastIndexOf('\n') + 1) : appendFile(file, '\n'));
  return attempts;
}
