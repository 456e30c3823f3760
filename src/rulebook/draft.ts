/** A first atlas for a folder, from the manifests of the languages in it. It writes nothing. */
import { readFile } from 'node:fs/promises';
import { basename, dirname, extname, join, relative } from 'node:path';
import { stringify } from 'yaml';
import { shellWord } from '../text/shell-word.ts';
import { ATLAS } from './atlas.ts';
import { coveredFiles, RECORD_DIR } from './files.ts';
import { takesFiles } from './gates.ts';
import { type Check, CHECKS, languageOf, MANIFESTS } from './languages.ts';

const HEADER = `# What proves a change to each file. \`thea verify\` runs the gates, and \`thea doctor\` names missing programs.
# A gate must never move the real robot. Thea cannot tell whether a test does, so no gate here runs your tests.`;
const NAMES_PER_ROUTE = 8;
/** A data set can have a new extension for every file. */
const MAX_OTHER_KINDS = 200;

type Gate = { command: string; patterns: string[] };
export type Answer = { check: string; gate: string; command: string } | { check: string; none: string };

export interface Draft {
  text: string;
  languages: { name: string; files: number; checks: Answer[] }[];
}

/** `?` stands in for whatever a glob would read as its own, since no escape holds both inside braces and outside. */
const literal = (name: string): string => name.replace(/[\\*?[\]{}(),!\p{Cc}]|[^\S ]/gu, '?');
const anyOf = (names: string[]): string => (names.length > 1 ? `{${names.join(',')}}` : names[0]!);
const under = (folder: string, names: string[]): string => join(literal(folder), '**', anyOf(names));
const entry = (key: string, value: string): string => stringify({ [key]: value }, { lineWidth: 0 }).trimEnd();

export async function draftAtlas(dir: string): Promise<Draft> {
  const files = (await coveredFiles(dir)).filter((file) => file !== ATLAS);
  const languages: Draft['languages'] = [];
  const gates: string[] = [];
  const routes = new Map<string, string[]>();
  for (const [name, manifest] of Object.entries(MANIFESTS.languages)) {
    const own = files.filter((file) => languageOf(file) === name);
    if (!own.length) continue;
    const kinds = manifest.extensions.map((extension) => `*.${extension}`);
    const checks: Answer[] = [];
    routes.set(under('.', kinds), []);
    for (const check of CHECKS) {
      const gate = `${name}-${check}`;
      const answer = await gateFor(manifest[check], { dir, files, own, kinds });
      if ('none' in answer) {
        checks.push({ check, none: answer.none });
        gates.push(`# ${gate}: none. ${answer.none}`);
        continue;
      }
      checks.push({ check, gate, command: answer.command });
      gates.push(entry(gate, answer.command));
      for (const pattern of answer.patterns) routes.set(pattern, [...(routes.get(pattern) ?? []), gate]);
    }
    gates.push('');
    languages.push({ name, files: own.length, checks });
  }

  const route = (pattern: string, names: string[] = []): string =>
    `'${pattern.replaceAll("'", "''")}': [${names.join(', ')}]`;
  const lines = [...routes].map(([pattern, names]) => route(pattern, names));
  const others = otherPatterns(files.filter((file) => !languageOf(file))).map((pattern) => route(pattern));
  if (others.length) lines.push('# No manifest knows these. [] declares that there is nothing to prove.', ...others);
  const section = (key: string, body: string[]): string =>
    body.length
      ? `${key}:\n${body
          .join('\n')
          .trimEnd()
          .replace(/^(?=.)/gm, '  ')}`
      : `${key}: {}`;
  return { text: `${HEADER}\nversion: 1\n\n${section('gates', gates)}\n\n${section('routes', lines)}\n`, languages };
}

async function gateFor(
  check: Check,
  { dir, files, own, kinds }: { dir: string; files: string[]; own: string[]; kinds: string[] },
): Promise<Gate | { none: string }> {
  if (!('run' in check)) return check;
  if (!('needs' in check)) return { command: check.run, patterns: [under('.', kinds)] };
  const needs = new Map(Object.entries(check.needs));
  const markers = new Map<string, string>();
  for (const file of files) {
    const [folder, wanted] = [dirname(file), needs.get(basename(file))];
    if (!wanted || !own.some((each) => folder === '.' || each.startsWith(`${folder}/`))) continue;
    // A link that leads nowhere marks nothing.
    const text = await readFile(join(dir, file), 'utf8').catch(() => undefined);
    if (text !== undefined && wanted.test(text)) markers.set(folder, basename(file));
  }
  const folders = [...markers.keys()].sort();
  if (!folders.length) return { none: check.none };
  if (takesFiles(check.run)) return { command: check.run, patterns: folders.map((folder) => under(folder, kinds)) };

  const commandIn = (folder: string): string => {
    const run = check.run.replace('{cache}', relative(join(dir, folder), join(dir, RECORD_DIR, 'cache')));
    // A gate has only the top folder's node_modules on its PATH.
    const path = files.includes(`${folder}/package.json`) ? 'PATH="$PWD/node_modules/.bin:$PATH" ' : '';
    return folder === '.' ? run : `(cd ${shellWord(`./${folder}`)} && ${path}${run})`;
  };
  return {
    command: folders.map(commandIn).join('\n'),
    patterns: folders.map((folder) => under(folder, [...kinds, markers.get(folder)!, ...check.inputs])),
  };
}

function otherPatterns(files: string[]): string[] {
  const kindOf = (file: string): string => (extname(file) ? `*${literal(extname(file))}` : literal(basename(file)));
  const kinds = [...new Set(files.map(kindOf))].sort();
  if (kinds.length > MAX_OTHER_KINDS) return ['**'];
  // Long names go alone, as a pattern has a limit.
  const [short, long] = [kinds.filter(({ length }) => length <= 50), kinds.filter(({ length }) => length > 50)];
  const groups: string[][] = [];
  while (short.length) groups.push(short.splice(0, NAMES_PER_ROUTE));
  return [...groups, ...long.map((kind) => [kind])].map((group) => under('.', group));
}
