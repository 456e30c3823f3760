/** `atlas.yaml`: which commands prove a change to which files. */
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { braceExpand, Minimatch } from 'minimatch';
import { z } from 'zod';
import { readTextFile, shown } from '../files/text-file.ts';
import { parseYamlFile } from '../files/yaml-file.ts';
import { seconds } from '../protocols/config-fields.ts';
import { ConfigError, type ConfigProblem } from '../protocols/errors.ts';
import { nearest, problemsOf } from '../protocols/parse-config.ts';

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
});

export interface Atlas {
  /** The folder of the file. Paths are relative to it, with `/`, and gates run in it. */
  dir: string;
  gates: Map<string, string>;
  /** The deadline of each gate. */
  timeoutMs: number;
  /** The gates of every route that matches, in the order of `gates`. Undefined when none matches. */
  gatesOf(file: string): string[] | undefined;
}

/** Reads the atlas in this folder, or the nearest one above it. */
export async function findAtlas(from: string): Promise<Atlas> {
  for (let dir = resolve(from); ; dir = dirname(dir)) {
    if (existsSync(join(dir, ATLAS))) return readAtlas(dir);
    if (dir === dirname(dir))
      throw new ConfigError(`There is no ${ATLAS} in ${resolve(from)} or above it. \`thea init\` writes an example.`);
  }
}

const isTooLarge = (pattern: string): boolean =>
  pattern.length > MAX_PATTERN_CHARS ||
  braceExpand(pattern, { braceExpandMax: MAX_ALTERNATIVES + 1 }).length > MAX_ALTERNATIVES;

async function readAtlas(dir: string): Promise<Atlas> {
  const path = join(dir, ATLAS);
  const { raw, describe } = parseYamlFile(await readTextFile(path, { maxBytes: MAX_BYTES }), shown(path), 'routes');
  const refuse = (problems: ConfigProblem[]): ConfigError => new ConfigError(problems.map(describe).join('\n'));
  const parsed = schema.safeParse(raw);
  if (!parsed.success) throw refuse(problemsOf(schema, parsed.error));

  const gates = new Map(Object.entries(parsed.data.gates ?? {}));
  const routes = Object.entries(parsed.data.routes).map(([pattern, names]) => ({ pattern, names: [names].flat() }));
  const problems = routes.flatMap(({ pattern, names }) => {
    const unknown = names.filter((name) => !gates.has(name));
    const hint = (name: string): string => (gates.size ? ` The nearest is "${nearest(name, [...gates.keys()])}".` : '');
    const messages = unknown.map((name) => `there is no gate named "${name}".${hint(name)}`);
    if (/^(!|\/|\.\.\/|\s*$)/.test(pattern))
      messages.push('a pattern is a path inside this folder, and routes only add up: it cannot start with !, / or ../');
    if (isTooLarge(pattern))
      messages.push(`a pattern has at most ${MAX_PATTERN_CHARS} characters and ${MAX_ALTERNATIVES} alternatives`);
    return messages.map((message) => ({ path: ['routes', pattern], message }));
  });
  if (problems.length) throw refuse(problems);

  const matchers = routes.map(({ pattern, names }) => {
    const text = pattern.replace(/\/$/, '/**').replace(/^(\.\/)+/, '');
    return { glob: new Minimatch(text, { dot: true, nocomment: true, nonegate: true }), names };
  });
  return {
    dir,
    gates,
    timeoutMs: parsed.data.timeout_sec * 1000,
    gatesOf(file) {
      const matching = matchers.filter(({ glob }) => glob.match(file));
      // Reading the atlas has checked it, so it needs no route to itself.
      if (!matching.length && file !== ATLAS) return undefined;
      return [...gates.keys()].filter((gate) => matching.some(({ names }) => names.includes(gate)));
    },
  };
}
