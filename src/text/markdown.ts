/** Finds the sections of a Markdown file that a person typed. */
import MarkdownIt from 'markdown-it';

export interface Line {
  /** Without comments and trailing spaces. */
  text: string;
  /** Counted from 1. */
  number: number;
  /** 1 to 6 for a heading, whose `text` is then its title. */
  level?: number;
  fenced?: true;
}

export interface Section {
  /** The line of its heading. */
  number: number;
  lines: Line[];
}

const parser = new MarkdownIt('zero').enable(['fence', 'hr', 'heading', 'lheading']).disable('inline');

/** Of a title that is only bold, or a line by itself. */
const PLAIN_LEVEL = 7;
const MAX_TITLE_CHARS = 120;
/** A bullet, a sentence or a figure, such as `Success: 95%`. */
const PROSE = /^\s*[-*+•] |[.。]$|\p{L}.*\d/u;

/** Equal for titles that differ in case, numbering, punctuation, spacing or a plural. */
export function titleKey(title: string): string {
  const plain = title.normalize('NFKC').toLowerCase();
  return plain.replaceAll(/[^\p{L}]/gu, '').replace(/s$/, '');
}

/** The parser finds fences, rules and headings. It is given each line without its indent, and `#Title` with a space. */
export function readLines(text: string): Line[] {
  const visible = withoutComments(text.replaceAll(/\r\n?/g, '\n')).replaceAll(/[\u200B\uFEFF]/g, '');
  const raw = visible.replaceAll('\u00A0', ' ').split('\n');
  const lines = raw.map((line, index): Line => ({ text: line.trimEnd(), number: index + 1 }));
  const tokens = parser.parse(raw.map((line) => line.trim().replace(/^#{1,6}(?![#\d])/, '$& ')).join('\n'), {});
  for (const [index, { type, tag, markup, map }] of tokens.entries()) {
    const block = map ? lines.slice(...map) : [];
    const title = tokens[index + 1]?.content ?? '';
    // Under a lone line of words, a row of dashes makes a heading. Anywhere else it is a rule.
    const heading = type === 'heading_open' && (markup.startsWith('#') || /^[\p{L} :]+$/u.test(title));
    if (type === 'fence') for (const line of block) line.fenced = true;
    if (heading) Object.assign(block[0]!, { level: Number(tag[1]), text: title });
    if (type === 'hr' || (type === 'heading_open' && block.length > 1))
      Object.assign(block.at(-1)!, { text: '' }, heading && { fenced: true });
  }
  return lines;
}

/** Line numbers stay as they were. */
function withoutComments(text: string): string {
  let kept = '';
  let at = 0;
  for (;;) {
    const start = text.indexOf('<!--', at);
    const end = start < 0 ? -1 : text.indexOf('-->', start);
    if (end < 0) return kept + text.slice(at);
    kept += text.slice(at, start) + text.slice(start, end).replaceAll(/[^\n]/g, '');
    at = end + 3;
  }
}

/** By title, each place where it occurs. A section runs to the next known title, or other heading that is no deeper. */
export function findSections(lines: Line[], titles: readonly string[]): Map<string, Section[]> {
  const known = new Map(titles.map((title) => [titleKey(title), title]));
  const found = new Map<string, Section[]>(titles.map((title) => [title, []]));
  let open: { level: number; section: Section } | undefined;
  for (const line of lines) {
    const { text, number, level, fenced } = line;
    const titled = !fenced && text.length <= MAX_TITLE_CHARS && (level || !PROSE.test(text));
    const title = titled ? known.get(titleKey(text)) : undefined;
    if (title) {
      open = { level: level ?? PLAIN_LEVEL, section: { number, lines: [] } };
      found.get(title)!.push(open.section);
    } else if (open && level && level <= open.level) open = undefined;
    else open?.section.lines.push(line);
  }
  return found;
}
