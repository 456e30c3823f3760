/** `tool_experience/<tool>.md`, and the few lines of it that go into the Tool's description. */
import { createHash } from 'node:crypto';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { ask, type ContextWork } from '../../actors/model/ask.ts';
import { readTextFile, writeFileAtomic } from '../../files/text-file.ts';
import { ifPresent } from '../../protocols/index.ts';
import { clip, oneLine } from '../../text/clip.ts';
import { parseJson } from '../../text/json.ts';
import { addEntries, type Entries, type Layout, readEntries } from './entry-file.ts';

const MAX_SUMMARY_CHARS = 700;
const MAX_SUMMARY_BYTES = 8192;
const MAX_LEDGER_CHARS = 20_000;

const PROMPT = `You get the lessons that a robot has learnt about one of its Tools. Merge them into advice for the model that calls it, in under ${MAX_SUMMARY_CHARS} characters. Keep warnings and numbers, and add nothing. Reply with the advice alone.`;

const savedSummary = z.object({ version: z.literal(1), sha256: z.string(), summary: z.string() });

const layoutOf = (tool: string): Layout => ({
  title: `Tool Experience: ${tool}`,
  sections: { Success: '', Failure: '' },
});
const digestOf = (lines: string[]): string => createHash('sha256').update(lines.join('\n')).digest('hex');
const fits = (lines: string[]): boolean => lines.join('\n').length <= MAX_SUMMARY_CHARS;

/** A Tool's name may hold anything, and must stay one visible file name. */
function stemOf(tool: string): string {
  return encodeURIComponent(tool).replace(/^\./, '%2E').replaceAll('*', '%2A');
}

function toolOf(stem: string): string {
  try {
    return decodeURIComponent(stem);
  } catch {
    return stem;
  }
}

export class ToolExperience {
  readonly #dir: string;

  constructor(dir: string) {
    this.#dir = dir;
  }

  /** Calls no model, so that a Task starts at once, and with the same bytes as the last. */
  async read(): Promise<Record<string, string>> {
    const names = (await ifPresent(readdir(this.#dir))) ?? [];
    const described: [string, string][] = [];
    for (const name of names.filter((file) => file.endsWith('.md') && !file.startsWith('.'))) {
      const tool = toolOf(name.slice(0, -'.md'.length));
      const lines = await this.#lines(tool);
      if (lines.length) described.push([tool, (await this.#summary(tool, lines)) ?? newestOf(lines)]);
    }
    return Object.fromEntries(described);
  }

  add(tool: string, entries: Entries): Promise<number> {
    return addEntries(this.#ledgerPath(tool), layoutOf(tool), entries);
  }

  /** Has the model shorten a ledger that no longer fits, unless it has done so for these entries. */
  async summarise(tool: string, work: ContextWork): Promise<void> {
    const lines = await this.#lines(tool);
    if (fits(lines) || (await this.#summary(tool, lines))) return;
    const content = `Tool: ${tool}\n${clip(lines.join('\n'), MAX_LEDGER_CHARS)}`;
    const summary = oneLine(await ask(work, { purpose: 'consolidate', system: PROMPT, content }), MAX_SUMMARY_CHARS);
    await writeFileAtomic(this.#summaryPath(tool), JSON.stringify({ version: 1, sha256: digestOf(lines), summary }));
  }

  /** Newest first, a failure and a success in turn. */
  async #lines(tool: string): Promise<string[]> {
    const entries = await readEntries(this.#ledgerPath(tool), layoutOf(tool));
    return ['Failure', 'Success']
      .flatMap((outcome) => entries[outcome]!.toReversed().map((text, age) => ({ line: `${outcome}: ${text}`, age })))
      .sort((a, b) => a.age - b.age)
      .map(({ line }) => line);
  }

  /** One that was written for other entries is ignored, so a person's edit counts at once. */
  async #summary(tool: string, lines: string[]): Promise<string | undefined> {
    if (fits(lines)) return undefined;
    const text = await readTextFile(this.#summaryPath(tool), { maxBytes: MAX_SUMMARY_BYTES }).catch(() => '');
    const saved = savedSummary.safeParse(parseJson(text)).data;
    return saved?.sha256 === digestOf(lines) ? saved.summary : undefined;
  }

  #ledgerPath(tool: string): string {
    return join(this.#dir, `${stemOf(tool)}.md`);
  }

  #summaryPath(tool: string): string {
    return join(this.#dir, `.${stemOf(tool)}.summary.json`);
  }
}

function newestOf(lines: string[]): string {
  let count = 1;
  while (count < lines.length && fits(lines.slice(0, count + 1))) count++;
  return clip(lines.slice(0, count).join('\n'), MAX_SUMMARY_CHARS);
}
