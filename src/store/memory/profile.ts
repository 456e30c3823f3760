import { readTextFile } from '../../files/text-file.ts';
import { ConfigError } from '../../protocols/index.ts';
import { findSections, type Line, readLines, type Section, titleKey } from '../../text/markdown.ts';

const MAX_BYTES = 128 * 1024;

const OUTLINE = {
  'Operational Envelope': ['Base Footprint', 'Base Mobility', 'Reachable Workspace'],
  'Perception Configuration': ['Sensor Modalities', 'Model-Visible Views'],
  'Base-Relative Positions': ['Camera Positions', 'Initial Gripper Positions'],
};
const ITEMS = Object.values(OUTLINE).flat();
const ITEM_KEYS = new Set(ITEMS.map(titleKey));

/** Checks an Embodiment Profile, and returns its seven items as the model reads them. */
export async function readProfile(path: string): Promise<string> {
  const lines = readLines(await readTextFile(path, { maxBytes: MAX_BYTES })).flatMap(splitLabel);
  const found = findSections(lines, [...Object.keys(OUTLINE), ...ITEMS]);
  const problems: string[] = [];
  const blocks = ['# Embodiment Profile'];
  for (const [section, items] of Object.entries(OUTLINE)) {
    const heading = found.get(section)![0];
    if (!heading) problems.push(`${path}:${lines.at(-1)!.number}: the file has no "## ${section}". Add that heading.`);
    blocks.push(`## ${section}`);
    for (const item of items) {
      const places = found.get(item)!;
      const text = places.map(bodyOf).filter(Boolean).join('\n');
      if (text) blocks.push(`### ${item}\n${text}`);
      else if (places[0])
        problems.push(`${path}:${places[0].number}: "${item}" is empty. Describe it, or write "None".`);
      else {
        const line = (heading ?? lines.at(-1)!).number;
        problems.push(`${path}:${line}: "${section}" has no "### ${item}". Add that heading, with text below it.`);
      }
    }
  }
  if (problems.length) throw new ConfigError(problems.map((message) => ({ path: [], message })));
  return blocks.join('\n\n');
}

/** `- **Base Footprint:** 0.4 m square` is a heading and its text. */
function splitLabel(line: Line): Line[] {
  const [, label, rest] = /^([^:：]{1,60})[:：][*_]{0,2}(.*)$/.exec(line.text) ?? [];
  if (line.fenced || !label || !ITEM_KEYS.has(titleKey(label))) return [line];
  return [
    { ...line, text: label, level: line.level ?? 3 },
    { text: rest!.trim(), number: line.number },
  ];
}

function bodyOf({ lines }: Section): string {
  const text = lines.map((line) => (line.level ? `#### ${line.text}` : line.text)).join('\n');
  return text.replaceAll(/\n{3,}/g, '\n\n').trim();
}
