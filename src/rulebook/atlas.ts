/** `atlas.yaml`: which commands prove a change to which files. */
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { braceExpand, escape, Minimatch } from 'minimatch';
import { z } from 'zod';
import { seconds } from '../config/config-fields.ts';
import { problemsOf } from '../config/parse-config.ts';
import { parseYamlFile } from '../config/yaml-file.ts';
import { readTextFile, shown } from '../files/text-file.ts';
import { ConfigError, type ConfigProblem } from '../protocols/errors.ts';
import { nearest } from '../text/nearest.ts';
import { shellWord } from '../text/shell-word.ts';

export const ATLAS = 'atlas.yaml';
const MAX_BYTES = 256 * 1024;
/** Past its own limits minimatch matches less and says nothing, which would skip a gate. */
const MAX_PATTERN_CHARS = 500;
const MAX_ALTERNATIVES = 1000;

// YAML reads the commands `true` and `false` as values.
const commandLine = z
  .union([z.string(), z.boolean()], 'it must be a command')
  .transform(String)
  .pipe(z.string().trim().min(1));

const schema = z.strictObject({
  version: z.literal(1, 'this Thea reads version 1').optional(),
  timeout_sec: seconds.default(1800),
  gates: z.record(z.string(), commandLine).nullish(),
  routes: z.record(
    z.string(),
    z.union(
      [z.array(z.string()), z.string()],
      'it must be a list of gates. Write [] to declare that there is nothing to prove',
    ),
    'it must map file patterns to lists of gates',
  ),
  lessons: z
    .record(
      z.string(),
      z.strictObject({ says: z.string().trim().min(1), files: z.array(z.string()).min(1), guard: z.string().min(1) }),
    )
    .nullish(),
});

export interface Lesson {
  name: string;
  says: string;
  files: string[];
  /** The name of a gate, or the path of a saved case. */
  guard: string;
  /** The gate that enforces it. */
  gate: string;
  covers(file: string): boolean;
}

export interface Atlas {
  /** The folder of the file. Paths are relative to it, with `/`, and gates run in it. */
  dir: string;
  /** Those that it declares, and one for each saved case. */
  gates: Map<string, string>;
  lessons: Lesson[];
  /** The patterns that match. */
  routesOf(file: string): string[];
  /** The deadline of each gate. */
  timeoutMs: number;
  /** The gates of every route that matches, in the order of `gates`. Undefined when none matches. */
  gatesOf(file: string): string[] | undefined;
}

/** The atlas in this folder, or the nearest one above it. */
export function atlasFolder(from: string): string | undefined {
  const dir = resolve(from);
  if (existsSync(join(dir, ATLAS))) return dir;
  return dir === dirname(dir) ? undefined : atlasFolder(dirname(dir));
}

export async function nearestAtlas(from: string): Promise<Atlas | undefined> {
  const dir = atlasFolder(from);
  return dir === undefined ? undefined : readAtlas(dir);
}

export async function findAtlas(from: string): Promise<Atlas> {
  const atlas = await nearestAtlas(from);
  if (atlas) return atlas;
  throw new ConfigError(`There is no ${ATLAS} in ${resolve(from)} or above it. \`thea atlas init\` writes one.`);
}

const isTooLarge = (pattern: string): boolean =>
  pattern.length > MAX_PATTERN_CHARS ||
  braceExpand(pattern, { braceExpandMax: MAX_ALTERNATIVES + 1 }).length > MAX_ALTERNATIVES;

const globOf = (pattern: string): Minimatch =>
  new Minimatch(pattern.replace(/\/$/, '/**').replace(/^(\.\/)+/, ''), { dot: true, nocomment: true, nonegate: true });

async function readAtlas(dir: string): Promise<Atlas> {
  const path = join(dir, ATLAS);
  const { raw, describe } = parseYamlFile(await readTextFile(path, { maxBytes: MAX_BYTES }), shown(path), 'routes');
  const refuse = (problems: ConfigProblem[]): ConfigError => new ConfigError(problems.map(describe).join('\n'));
  const parsed = schema.safeParse(raw);
  if (!parsed.success) throw refuse(problemsOf(schema, parsed.error));

  const gates = new Map(Object.entries(parsed.data.gates ?? {}));
  const routes = Object.entries(parsed.data.routes).map(([pattern, names]) => ({
    pattern,
    names: [names].flat(),
    at: ['routes', pattern],
  }));
  const declared = new Set(gates.keys());
  const lessons = Object.entries(parsed.data.lessons ?? {}).map(([name, lesson]): Lesson => {
    const { files, guard } = lesson;
    const gate = declared.has(guard) ? guard : `lesson ${name}`;
    if (gate !== guard) gates.set(gate, `thea replay ${shellWord(guard.replace(/^-/, './-'))}`);
    for (const pattern of gate === guard ? files : [...files, escape(guard)])
      routes.push({ pattern, names: [gate], at: ['lessons', name] });
    return { name, ...lesson, gate, covers: (file) => files.some((pattern) => globOf(pattern).match(file)) };
  });
  const problems = routes.flatMap(({ pattern, names, at }) => {
    const unknown = names.filter((name) => !gates.has(name));
    const hint = (name: string): string => (gates.size ? ` The nearest is "${nearest(name, [...gates.keys()])}".` : '');
    const messages = unknown.map((name) => `there is no gate named "${name}".${hint(name)}`);
    if (/^(!|\/|\.\.\/|\s*$)/.test(pattern))
      messages.push('a pattern is a path inside this folder, and routes only add up: it cannot start with !, / or ../');
    if (isTooLarge(pattern))
      messages.push(`a pattern has at most ${MAX_PATTERN_CHARS} characters and ${MAX_ALTERNATIVES} alternatives`);
    return messages.map((message) => ({ path: at, message }));
  });
  if (problems.length) throw refuse(problems);

  const matchers = routes.map((route) => ({ ...route, glob: globOf(route.pattern) }));
  return {
    dir,
    gates,
    lessons,
    routesOf: (file) =>
      matchers.flatMap(({ glob, pattern, at }) => (at[0] === 'routes' && glob.match(file) ? pattern : [])),
    timeoutMs: parsed.data.timeout_sec * 1000,
    gatesOf(file) {
      const matching = matchers.filter(({ glob }) => glob.match(file));
      // Reading the atlas has checked it, so it needs no route to itself.
      if (!matching.length && file !== ATLAS) return undefined;
      return [...gates.keys()].filter((gate) => matching.some(({ names }) => names.includes(gate)));
    },
  };
}
