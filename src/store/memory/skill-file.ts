import { isMap, isScalar, LineCounter, parseDocument, visit } from 'yaml';
import { ConfigError, type Skill } from '../../protocols/index.ts';
import { oneLine } from '../../text/clip.ts';
import { readTextFile } from '../../files/text-file.ts';

const MAX_BYTES = 256 * 1024;
const MAX_FRONT_MATTER_CHARS = 8192;
const MAX_DEPTH = 16;
const MAX_CHARS = { name: 100, description: 2000 };

type Fail = (line: number, problem: string) => never;

/** Reads one SKILL.md: front matter with `name` and `description`, then the instructions. */
export async function readSkillFile(path: string): Promise<Skill> {
  const fail: Fail = (line, problem) => {
    throw new ConfigError(`${path}:${line}: ${problem}.`);
  };
  const text = await readTextFile(path, { maxBytes: MAX_BYTES });
  const lines = text.split('\n').map((line) => line.replaceAll('\u00A0', ' ').trimEnd());
  const open = Math.max(0, lines.findIndex(Boolean));
  if (!/^\s*-{3,}$/.test(lines[open]!))
    fail(open + 1, 'a Skill starts with a line "---", then "name:" and "description:", then "---" again');
  const close = lines.findIndex((line, index) => index > open && /^(-{3,}|\.{3})$/.test(line));
  if (close < 0) fail(open + 1, 'this front matter never ends. Add a line "---" after the description');
  const fields = readFrontMatter(lines.slice(open + 1, close), (line, problem) => fail(open + 1 + line, problem));
  const body = lines.slice(close + 1).join('\n');
  if (!body.trim()) fail(close + 1, 'the Skill has no instructions. Write them below this line');
  return { ...fields, instructions: body.trim() };
}

function readFrontMatter(lines: string[], fail: Fail): Pick<Skill, 'name' | 'description'> {
  if (lines.join('\n').length > MAX_FRONT_MATTER_CHARS)
    fail(0, `the front matter is longer than ${MAX_FRONT_MATTER_CHARS} characters. Move the detail below it`);
  const lineCounter = new LineCounter();
  const document = parseDocument(quoteProse(lines), { schema: 'failsafe', lineCounter, prettyErrors: false });
  const lineAt = (offset = 0): number => lineCounter.linePos(offset).line;
  const tooDeep = `the front matter is nested more than ${MAX_DEPTH} levels deep. Flatten it`;
  visit(document, {
    Collection: (_, node, path) => {
      // The path holds the pair above each level of a mapping too.
      if (path.filter((step) => 'items' in step).length >= MAX_DEPTH) fail(lineAt(node.range?.[0]), tooDeep);
    },
  });
  const [error] = document.errors;
  if (error) fail(lineAt(error.pos[0]), `the front matter is not valid YAML: ${error.message}`);
  const pairs = isMap(document.contents) ? document.contents.items : [];
  const read = (field: keyof typeof MAX_CHARS): string => {
    const pair = pairs.find(({ key }) => isScalar(key) && key.value === field);
    const line = pair ? lineAt(pair.key.range[0]) : 0;
    const value = isScalar(pair?.value) && typeof pair.value.value === 'string' ? oneLine(pair.value.value) : '';
    if (!value) fail(line, `the front matter needs "${field}:" with text after it`);
    if (value.length > MAX_CHARS[field]) fail(line, `the ${field} is over ${MAX_CHARS[field]} characters. Shorten it`);
    return value;
  };
  return { name: read('name'), description: read('description') };
}

/** People type these two values as prose, in which YAML would trip on ": " and drop " #2". Lines keep their numbers. */
function quoteProse(source: string[]): string {
  const lines = [...source];
  for (const [index, line] of source.entries()) {
    const [, key, rest] = /^(name|description)[ \t]*[:：](.*)$/i.exec(line) ?? [];
    if (!key) continue;
    const field = key.toLowerCase();
    let end = index + 1;
    while (end < source.length && /^(\s|$)/.test(source[end]!)) end++;
    const parts = [rest!, ...source.slice(index + 1, end)].map((part) => part.replace(/(^|\s)#(\s.*|$)/, '').trim());
    const value = parts.join(' ').trim();
    if (/^[|>][-+\d]*$/.test(parts[0]!) || /^(".*"|'.*')$/.test(value) || /^(".*"|'.*')$/.test(rest!.trim()))
      lines[index] = `${field}: ${rest!.trim()}`;
    else lines.fill('', index, end)[index] = `${field}: ${JSON.stringify(value)}`;
  }
  return lines.join('\n');
}
