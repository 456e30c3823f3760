import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { findAtlas } from '../../src/rulebook/atlas.ts';
import { draftAtlas } from '../../src/rulebook/draft.ts';
import { CHECKS, languageOf, MANIFESTS, manifestsSchema } from '../../src/rulebook/languages.ts';
import { programsOf } from '../../src/rulebook/programs.ts';
import { folder, ROOT } from '../cli/launch.ts';

const env = { PATH: [join(ROOT, '.venv/bin'), join(ROOT, 'node_modules/.bin'), process.env.PATH].join(':') };
const empty = (names: string[]) => Object.fromEntries(names.map((name) => [name, '']));

async function initialised(files: Record<string, string>) {
  const home = folder(files);
  const { code, stdout } = await home.run(['atlas', 'init', '--json'], { env });
  expect(code).toBe(0);
  const verify = async () => JSON.parse((await home.run(['verify', '--json'], { env })).stdout);
  return { ...home, verify, printed: JSON.parse(stdout), atlas: await findAtlas(home.dir) };
}

test('every language answers every check, with programs that Thea can say how to install', () => {
  const names = ['a.py', 'a.ts', 'a.c', 'a.cpp', 'a.rs', 'a.sh', 'a.yml', 'x.py/a.urdf', 'py'].map(languageOf);
  expect(names).toEqual(['python', 'typescript', 'c', 'cpp', 'rust', 'shell', 'yaml', 'urdf', undefined]);
  const languages = Object.values(MANIFESTS.languages);
  const extensions = languages.flatMap((language) => language.extensions);
  expect([...new Set(extensions)]).toEqual(extensions);
  for (const answer of languages.flatMap((language) => CHECKS.map((check) => language[check])))
    if ('run' in answer) expect(programsOf(answer.run).map((name) => MANIFESTS.install.has(name))).toEqual([true]);
    else expect(answer.none).toMatch(/^[A-Z].+\.$/);
  expect(languages.filter((language) => 'run' in language.test)).toEqual([]);
});

test.each([undefined, {}, { none: '' }, { run: 'tsc', needs: { 'tsconfig.json': '' } }])('%j is no answer', (lint) => {
  const manifests = parse(readFileSync(join(ROOT, 'assets/languages.yaml'), 'utf8'), { merge: true });
  manifests.languages.python.lint = lint;
  expect(manifestsSchema.safeParse(manifests).success).toBe(false);
});

test('the gates pass on sound files, and each fails on a broken one', async () => {
  const { verify, write } = await initialised({
    "it's [a], {b}/pyproject.toml": '[tool.ruff]\n[tool.mypy]\n',
    "it's [a], {b}/arm.py": 'speed: int = 1\n',
    'unstyled.py': 'speed=1\n',
    'web/tsconfig.json': '{}',
    'web/[id] a.ts': 'export const speed: number = 1;\n',
  });
  const gates = ['python-format', 'python-lint', 'python-compile', 'typescript-lint', 'typescript-compile'];
  const all = (status: string) => gates.map((name) => ({ name, status }));
  expect(await verify()).toMatchObject({ ok: true, gates: all('passed') });
  write("it's [a], {b}/arm.py", 'import os\nspeed:int="fast"\n');
  write('web/[id] a.ts', 'export const speed: number = "fast";\ndebugger;\n');
  expect(await verify()).toMatchObject({ unrouted: [], gates: all('failed') });
});

test('a check that lacks its marker is a declared none', async () => {
  const { atlas, read, printed } = await initialised({
    ...empty(['a.ts', 'a.rs', 'a.py', 'docs/Cargo.toml']),
    'tsconfig.json': '{\n  "files": [],\n  "references": []\n}\n',
    'pyproject.toml': '[project]\n',
  });
  expect([...atlas.gates.keys()]).toEqual(['python-lint', 'typescript-lint']);
  expect(atlas.gatesOf('a.rs')).toEqual([]);
  expect(read('atlas.yaml')).toContain('# rust-compile: none. There is no Cargo.toml.');
  expect(printed.languages[0].checks[3]).toEqual({ check: 'test', none: expect.stringContaining('real robot') });
});

test('each crate is checked in its own folder, and the lock file that Cargo writes has a route', async () => {
  const { atlas } = await initialised(empty(['Cargo.toml', 'a.rs', '-fw/x/Cargo.toml', '-fw/x/src/b.rs']));
  expect(atlas.gates.get('rust-compile')!.split('\n')).toEqual([
    '(cd ./-fw/x && cargo check --quiet --target-dir ../../.thea/cache)',
    'cargo check --quiet --target-dir .thea/cache',
  ]);
  expect(atlas.gatesOf('-fw/x/Cargo.lock')).toEqual(['rust-lint', 'rust-compile']);
});

test('files of no known language have routes, whatever their names', async () => {
  const odd = ['a b', '!x', '#x', 'a: b', "it's", '"q"', '*', '[a]', '{a,b}', 'a.{1..3}', '+(a)', 'a\\b', 'a\nb', 'a.'];
  const { verify, atlas } = await initialised(empty([...odd, 'a\u00A0b', '手.🦾', 'd/.env', 'x'.repeat(250), 'a$&']));
  expect(await verify()).toMatchObject({ ok: true, files: 20 });
  expect(atlas.gatesOf('new.kind')).toBeUndefined();
});

test('a data set with a new extension for each file still gives a short atlas', async () => {
  const { verify, read } = await initialised(empty(Array.from({ length: 300 }, (_, index) => `log.${index}`)));
  expect([(await verify()).ok, read('atlas.yaml').length < 500]).toEqual([true, true]);
});

test('an empty folder gets an atlas with no gates, and an atlas is never overwritten', async () => {
  const { run, read, write, verify, printed } = await initialised({});
  expect([printed.languages, (await verify()).ok]).toEqual([[], true]);
  write('atlas.yaml', 'mine');
  expect(await run(['atlas', 'init'])).toMatchObject({ code: 2, stderr: expect.stringContaining('already exists') });
  expect(read('atlas.yaml')).toBe('mine');
});

test('a draft writes nothing', async () => {
  const { dir } = folder({ 'a.sh': '' });
  expect((await draftAtlas(dir)).text).toContain('shellcheck');
  expect(existsSync(join(dir, 'atlas.yaml'))).toBe(false);
});
