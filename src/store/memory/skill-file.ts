import { basename, dirname } from 'node:path';
import { isScalar, parseDocument } from 'yaml';
import { readTextFile } from '../../files/text-file.ts';
import { ConfigError, type Skill } from '../../protocols/index.ts';
import { clip, oneLine } from '../../text/clip.ts';

const MAX_BYTES = 256 * 1024;
const MAX_CHARS = { name: 100, description: 2000 };
const FIRST_WORDS_CHARS = 200;
/** A generator's or a licence's comment may stand above the front matter. */
const PREAMBLE = /^(?:\s*<!--(?:(?!-->)[^])*-->)*\s*/;
const KEY = /^( *)["']?([\w-]+)["']?[ \t]*[:：](.*)$/;

export type Warn = (warning: string) => void;

interface Field {
  key: string;
  /** From 0, in the front matter. */
  at: number;
  lines: string[];
}

/** Reads one SKILL.md: front matter with `name` and `description`, then the instructions. Throws if it is of no use. */
export async function readSkillFile(path: string, warn: Warn): Promise<Skill> {
  const say = (index: number, problem: string): string => `${path}:${index + 1}: ${problem}.`;
  const text = (await readTextFile(path, { maxBytes: MAX_BYTES })).replaceAll('\u00A0', ' ');
  const lines = text.split('\n').map((line) => line.trimEnd());
  const open = Math.min(PREAMBLE.exec(text)![0].split('\n').length, lines.length) - 1;
  const fronted = /^\s*-{3,}$/.test(lines[open]!);
  const close = fronted ? lines.findIndex((line, index) => index > open && /^(-{3,}|\.{3})$/.test(line)) : open - 1;
  if (fronted && close < 0)
    throw new ConfigError(say(open, 'this front matter never ends. Add a line "---" after the description'));
  const body = lines.slice(close + 1);
  const instructions = body.join('\n').trim();
  if (!instructions) throw new ConfigError(say(Math.max(0, close), 'there are no instructions below this line'));

  const fields = fieldsOf(fronted ? lines.slice(open + 1, close) : []);
  const read = (key: string, maxChars = Infinity): string => {
    const [field, again] = fields.filter((each) => each.key === key);
    if (!field) return '';
    if (again) warn(say(open + 1 + again.at, `"${key}:" is there twice, and the first is used`));
    const value = valueOf(field);
    if (value.length > maxChars) warn(say(open + 1 + field.at, `the ${key} is cut to ${maxChars} characters`));
    return clip(value, maxChars);
  };
  if (/^(true|yes|on|1)$/i.test(read('disable-model-invocation')))
    throw new ConfigError(say(open, 'it has disable-model-invocation, and here only the model loads a Skill'));
  const folder = oneLine(basename(dirname(path)), MAX_CHARS.name);
  const name = read('name', MAX_CHARS.name) || folder;
  if (name !== folder) warn(say(open, `the Skill goes by "${name}", which is not the name of its folder`));
  const description = read('description', MAX_CHARS.description);
  if (description) return { name, description, instructions };
  warn(say(open, 'there is no "description:" between two lines "---", so the model chooses it by its first words'));
  return { name, description: oneLine(instructions.replace(/^#+ /gm, ''), FIRST_WORDS_CHARS), instructions };
}

/** Each is read by itself, so that another tool's key that is not YAML, such as `argument-hint: [a] [b]`, costs nothing. */
function fieldsOf(lines: string[]): Field[] {
  const fields: Field[] = [];
  let margin: number | undefined;
  for (const [at, line] of lines.entries()) {
    const [, indent, key, rest] = KEY.exec(line) ?? [];
    margin ??= indent?.length;
    if (key && indent!.length <= margin!) fields.push({ key: key.toLowerCase(), at, lines: [rest!.trim()] });
    else if (!line.startsWith('#')) fields.at(-1)?.lines.push(line.trim());
  }
  return fields;
}

/** People type these values as prose, in which YAML would trip on ": " and drop " #2". */
function valueOf({ lines: [first, ...more] }: Field): string {
  if (/^[|>][-+\d]*(\s+#.*)?$/.test(first!)) return oneLine(more.join(' '));
  const whole = oneLine([first, ...more].join(' '));
  if (/^["']/.test(whole)) {
    const { errors, contents } = parseDocument(whole.slice(0, 4 * MAX_CHARS.description), { schema: 'failsafe' });
    if (!errors.length && isScalar(contents)) return oneLine(String(contents.value));
    if (whole.endsWith(whole[0]!)) return whole.slice(1, -1);
  }
  return oneLine([first!, ...more].map((part) => part.replace(/(^|\s)#(\s.*|$)/, '')).join(' '));
}
