import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { programsOf } from '../../src/rulebook/programs.ts';
import { folder } from '../cli/launch.ts';

const KEY = { ANTHROPIC_API_KEY: 'sk-test' };
const NO_PROGRAMS = { PATH: '/nowhere' };
const ATLAS = 'gates: { lint: "ruff check {files}", own: ./plain.sh, self: thea --check }\nroutes: {}';

test.each([
  ['A=1 B="x y" one a | two && ! three; four &', 'one two three four'],
  ['for f in {files}; do one "$f" >/dev/null 2>&1; done', 'one'],
  ['if one; then two; else >log three; fi # four; five', 'one two three'],
  ['one \'a; b\' "c | d" \\\n  e\n"./my tool" $(two x) y', 'one ./my tool two'],
  ['./one; (cd sub && ./two && three)', './one three'],
  ['$TOOL a; {files}; ~/one', ''],
  ['one; . .venv/bin/activate; two', 'one'],
  ['one; PATH=bin two', 'one'],
  ['one <<END\ntwo\nEND', 'one'],
  ['one; mine() { two; }; mine', 'one'],
  ['one; case $a in two) three;; esac', 'one'],
  ['one $((two + 1))', 'one'],
])('the programs of %j are "%s"', (script, names) => {
  expect(programsOf(script).join(' ')).toBe(names);
});

test.each(['--check', 'doctor'])('%s names a missing program, and still passes', async (command) => {
  const home = folder({ 'atlas.yaml': ATLAS, 'plain.sh': '' });
  const { code, stdout } = await home.run([command], { env: { ...KEY, ...NO_PROGRAMS } });
  expect(code).toBe(0);
  expect(stdout.match(/^! Gates.*/gm)).toEqual([
    expect.stringMatching(/"lint" needs ruff, .*pip install ruff/),
    expect.stringContaining('"own" needs ./plain.sh'),
  ]);
});

test('a bad atlas fails --gates, and is only a note for --check', async () => {
  const home = folder({ 'atlas.yaml': 'routes: [' });
  const stdout = expect.stringContaining('not valid YAML');
  expect(await home.run(['--check'], { env: KEY })).toMatchObject({ code: 0, stdout });
  expect(await home.run(['doctor', '--gates'])).toMatchObject({ code: 2, stdout });
});

test('--gates needs no key, runs no gate, and fails only for a missing program', async () => {
  const home = folder({ 'atlas.yaml': 'gates: { mark: touch ran }\nroutes: { "**": [mark] }' });
  expect(await home.run(['doctor', '--gates'])).toMatchObject({ code: 0, stdout: expect.stringContaining('touch') });
  expect(existsSync(join(home.dir, 'ran'))).toBe(false);
  const { code, stdout } = await home.run(['doctor', '--gates', '--json'], { env: NO_PROGRAMS });
  expect(code).toBe(2);
  expect(JSON.parse(stdout)).toMatchObject({ ok: false, missing_programs: [{ gate: 'mark', program: 'touch' }] });
});

test('--json says what the text says, and nothing else, for any channel and a factory that prints', async () => {
  const home = folder({ 'atlas.yaml': ATLAS, 'site.mjs': "console.log('hello'); export const make = () => ({});" });
  const args = ['doctor', '--mode', 'channel', '--harness-factory', './site.mjs:make'];
  const text = await home.run(args, { env: NO_PROGRAMS });
  const json = await home.run([...args, '--json'], { env: NO_PROGRAMS });
  const { ok, findings } = JSON.parse(json.stdout);
  expect([ok, json.code, json.stderr]).toEqual([false, text.code, text.stdout]);
  expect(text.stdout).toContain('hello');
  expect(findings.map((each: any) => each.part.padEnd(11) + each.text)).toEqual(text.stdout.match(/(?<=^[✓!✗] ).*/gm));
});
