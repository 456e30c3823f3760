import { createHash } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { ContextWork } from '../../actors/model/ask.ts';
import { withFileLock } from '../../files/lock.ts';
import { writeFileAtomic } from '../../files/text-file.ts';
import type { CompletedTask, MemoryProtocol, Remembered } from '../../protocols/index.ts';
import { addEntries, bullet, type Layout, readEntries } from './entry-file.ts';
import { drawLessons, type Lessons } from './lessons.ts';
import { ToolExperience } from './tool-experience.ts';

const LAYOUT: Layout = {
  title: 'Memory',
  sections: { Preferences: 'user-preference', Conventions: 'convention', 'General Lessons': 'general-lesson' },
};

type ForUser = { userId?: string };

/** Memory as Markdown files in one folder, which several processes and a person may share. */
export class FileMemory implements MemoryProtocol {
  readonly #dir: string;
  readonly #experience: ToolExperience;
  /** By path, the Notes that wait to be written. Only the latest matter. */
  readonly #notes = new Map<string, string>();
  #writing: Promise<void> = Promise.resolve();

  constructor(dir: string) {
    this.#dir = dir;
    this.#experience = new ToolExperience(join(dir, 'tool_experience'));
  }

  async read({ userId }: ForUser): Promise<Remembered> {
    const shared = await readEntries(this.#path('MEMORY.md'), LAYOUT);
    const own = userId === undefined ? shared : await readEntries(this.#path('MEMORY.md', userId), LAYOUT);
    const blocks = Object.entries(LAYOUT.sections).flatMap(([heading, tag]) => {
      const entries = new Set([...(heading === 'Preferences' ? [] : shared[heading]!), ...own[heading]!]);
      return entries.size ? [[`## ${heading}`, ...[...entries].map((entry) => bullet(tag, entry))].join('\n')] : [];
    });
    const text = blocks.length ? ['# Memory', ...blocks].join('\n\n') : '';
    return { text, tool_experience: await this.#experience.read() };
  }

  async consolidate(task: CompletedTask, { userId, ...work }: ForUser & ContextWork): Promise<{ added: number }> {
    const { text, tool_experience = {} } = await this.read({ userId });
    const known = Object.entries(tool_experience).filter(([tool]) => task.succeeded.includes(tool));
    const remembered = [text, ...known.map(([tool, advice]) => `## ${tool}\n${advice}`)].join('\n\n').trim();
    const lessons = await drawLessons(task, remembered, work);
    const learnt = Object.keys(lessons.memory).length || lessons.tools.size;
    const added = learnt ? await this.#add(lessons, userId, work.signal) : 0;
    // Without a summary, the newest entries are shown.
    for (const tool of task.succeeded) await this.#experience.summarise(tool, work).catch(() => {});
    return { added };
  }

  writeNotes(notes: string, { userId }: ForUser): Promise<void> {
    const path = this.#path('TASK_NOTES.md', userId);
    const queued = this.#notes.has(path);
    this.#notes.set(path, notes && `Task Notes snapshot:\n${notes}\n`);
    if (queued) return this.#writing;
    const write = this.#writing.then(() => {
      const latest = this.#notes.get(path)!;
      this.#notes.delete(path);
      return writeFileAtomic(path, latest, { mode: 0o600 });
    });
    this.#writing = write.catch(() => {});
    return write;
  }

  /** Waits for the Notes that are being written. */
  close(): Promise<void> {
    return this.#writing;
  }

  /** Each file is read again under the lock, because it may have changed while the model was thinking. */
  async #add({ memory, tools }: Lessons, userId: string | undefined, signal: AbortSignal): Promise<number> {
    const { Preferences = [], ...shared } = memory;
    const writes = [
      () => addEntries(this.#path('MEMORY.md', userId), LAYOUT, { Preferences }),
      () => addEntries(this.#path('MEMORY.md'), LAYOUT, shared),
    ];
    for (const [tool, entries] of tools) writes.push(() => this.#experience.add(tool, entries));
    await mkdir(this.#dir, { recursive: true });
    return withFileLock(this.#path('.lock'), signal, async () => {
      let added = 0;
      const errors: unknown[] = [];
      for (const write of writes) {
        try {
          added += await write();
        } catch (error) {
          // One full file must not keep lessons out of the others.
          errors.push(error);
        }
      }
      if (errors.length) throw errors[0];
      return added;
    });
  }

  #path(name: string, userId?: string): string {
    return userId === undefined ? join(this.#dir, name) : join(this.#dir, 'users', folderOf(userId), name);
  }
}

/** No two ids share a folder, even where the file system ignores case. */
function folderOf(userId: string): string {
  if (/^[a-z\d_-]{1,64}$/.test(userId)) return userId;
  const digest = createHash('sha256').update(userId, 'utf16le').digest('hex').slice(0, 32);
  return `${userId.replaceAll(/\W/g, '_').slice(0, 32) || '_'}.${digest}`;
}
