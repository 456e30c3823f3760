/** A Markdown file of bullets under known headings, which people edit too. We only ever add lines to it. */
import { decodeText, readBytes, writeFileAtomic } from '../../files/text-file.ts';
import { ifPresent } from '../../protocols/index.ts';
import { oneLine } from '../../text/clip.ts';
import { findSections, type Line, readLines } from '../../text/markdown.ts';

const MAX_BYTES = 256 * 1024;
/** Past this, nothing is added: dropping an old entry could drop a person's own rule. */
const MAX_ENTRY_CHARS = 20_000;
const BULLET = /^\s*(?:[-*+]\s|[-•–](?![-\d.])|\d{1,3}[.)]\s)\s*/;
const TAG = /^\[(?:user[-_ ]preference|convention|general[-_ ]lesson)\]\s*/i;

export interface Layout {
  title: string;
  /** By heading: the label that its entries carry, or `''`. */
  sections: Record<string, string>;
}

export type Entries = Record<string, string[]>;

export const bullet = (tag: string, text: string): string => (tag ? `- [${tag}] ${text}` : `- ${text}`);

/** The entries by heading, without their labels. A file that does not exist has none. */
export async function readEntries(path: string, layout: Layout): Promise<Entries> {
  return entriesIn(decodeText(await bytesOf(path), path), layout);
}

/** Adds the entries that are new, and returns their number. The caller holds the lock. */
export async function addEntries(path: string, layout: Layout, wanted: Entries): Promise<number> {
  const text = decodeText(await bytesOf(path), path);
  const existing = Object.values(entriesIn(text, layout)).flat();
  const known = new Set(existing.map(meaningOf));
  const newline = /\r\n?|\n/.exec(text)?.[0] ?? '\n';
  const headings = Object.keys(layout.sections);
  let updated = text.trim() ? text : [`# ${layout.title}`, ...headings.map((one) => `## ${one}`)].join('\n\n') + '\n';
  const added: string[] = [];
  for (const [heading, tag] of Object.entries(layout.sections)) {
    const fresh = (wanted[heading] ?? []).filter((entry) => known.size < known.add(meaningOf(entry)).size);
    const bullets = fresh.map((entry) => bullet(tag, entry));
    if (fresh.length) updated = insert(updated, { headings, heading, bullets, newline });
    added.push(...fresh);
  }
  if (!added.length) return 0;
  const output = Buffer.from(updated);
  if ([...existing, ...added].join('').length > MAX_ENTRY_CHARS || output.length > MAX_BYTES)
    throw new Error(`${path} is full, so nothing was added to it. Delete entries that are no longer needed.`);
  await writeFileAtomic(path, output);
  return added.length;
}

const bytesOf = async (path: string): Promise<Buffer> =>
  (await ifPresent(readBytes(path, { maxBytes: MAX_BYTES }))) ?? Buffer.alloc(0);

function meaningOf(entry: string): string {
  return oneLine(entry.normalize('NFKC').toLowerCase()).replace(/[.!。]$/, '');
}

function entriesIn(text: string, { sections }: Layout): Entries {
  const found = [...findSections(readLines(text), Object.keys(sections))];
  return Object.fromEntries(found.map(([title, places]) => [title, places.flatMap(({ lines }) => bulletsIn(lines))]));
}

/** A line with no bullet goes on from the one above it, or else is an entry by itself. */
function bulletsIn(lines: Line[]): string[] {
  const entries: string[] = [];
  let open = false;
  for (const { text, level, fenced } of lines) {
    const marked = !fenced && BULLET.test(text);
    if (!text || level) open = false;
    else if (open && !marked) entries[entries.length - 1] += ` ${text}`;
    else open = entries.push(marked ? text.replace(BULLET, '') : text) > 0;
  }
  return entries.map((entry) => oneLine(entry).replace(TAG, '')).filter((entry) => /[\p{L}\p{N}]/u.test(entry));
}

/** After the last line of the section, or under a new heading at the end. All other text stays. */
function insert(
  text: string,
  what: { headings: string[]; heading: string; bullets: string[]; newline: string },
): string {
  const { headings, heading, bullets, newline } = what;
  const lines = text.split(/(?<=\n|\r(?!\n))/);
  const section = findSections(readLines(text), headings).get(heading)!.at(-1);
  const last = section?.lines.findLast((line) => line.text || line.fenced) ?? section;
  let after = last?.number ?? lines.length;
  // A comment that opens on that line would swallow the new entries.
  const opened = (head: string): boolean => head.lastIndexOf('<!--') > head.lastIndexOf('-->');
  if (opened(lines[after - 1] ?? ''))
    after = lines.findIndex((line, at) => at >= after && line.includes('-->')) + 1 || after;
  const before = lines.slice(0, after).join('');
  const added = section ? bullets : ['', `## ${heading}`, ...bullets];
  return before + (/[\r\n]$/.test(before) ? '' : newline) + added.join(newline) + newline + lines.slice(after).join('');
}
