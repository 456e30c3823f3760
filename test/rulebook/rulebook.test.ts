import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findAtlas } from '../../src/rulebook/atlas.ts';

const ATLAS = `
gates:
  lint: "! grep -l BAD {files}"
  suite: echo ran >> ran.log
routes:
  "src/**/*.ts": [lint]
  "src/**": [suite]
  "*.md": []
  .gitignore: []
`;

function project(files: Record<string, string> = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'thea-atlas-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const write = (name: string, text: string) => {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  };
  const usual = { 'atlas.yaml': ATLAS, '.gitignore': '*.log\n', 'README.md': '', 'src/a.ts': '', 'src/deep/.b.ts': '' };
  for (const [name, text] of Object.entries({ ...usual, ...files })) write(name, text);
  const env = { ...process.env, XDG_STATE_HOME: join(dir, '.thea') };
  const thea = (args: string[], cwd = '.') =>
    spawnSync(process.execPath, [resolve('dist/cli/main.js'), ...args], { cwd: join(dir, cwd), encoding: 'utf8', env });
  const verify = (...flags: string[]) => {
    const { stdout, status } = thea(['verify', '--json', ...flags]);
    return { ...JSON.parse(stdout), status };
  };
  return { dir, write, thea, verify };
}
const statuses = ({ gates }: any) => gates.map(({ status }: any) => status).join(' ');

test('gate prints the commands of every route that matches, from any folder below the atlas', () => {
  const { thea } = project();
  expect(thea(['gate', 'new one.ts'], 'src').stdout).toBe(
    "1. lint: ! grep -l BAD 'src/new one.ts'\n2. suite: echo ran >> ran.log\n",
  );
  expect(JSON.parse(thea(['gate', 'README.md', '--json']).stdout)).toEqual({
    file: 'README.md',
    routed: true,
    gates: [],
  });
  expect([thea(['gate', 'notes.txt']).status, thea(['gate', '../elsewhere.ts']).status]).toEqual([1, 2]);
});

test.each([
  ['{**/*.ts,**/*.js}', 'top.ts', 'top.py'],
  ['src/{**/*.ts,README}', 'src/a.ts', 'a.ts'],
  ['[!a].ts', 'b.ts', 'a.ts'],
  ['./src/', 'src/deep/.b.ts', 'a.ts'],
  ['#notes (1).md', '#notes (1).md', '#notes 1.md'],
])('the pattern %s matches %s, and not %s', async (pattern, inside, outside) => {
  const { dir } = project({ 'atlas.yaml': `gates: { lint: 'true' }\nroutes: { '${pattern}': [lint] }` });
  const atlas = await findAtlas(dir);
  expect([atlas.gatesOf(inside), atlas.gatesOf(outside)]).toEqual([['lint'], undefined]);
});

test('--changed goes by content, and a failure stays due until it passes', () => {
  const { dir, write, verify } = project();
  expect(verify('--changed')).toMatchObject({
    status: 0,
    gates: [{ files: ['src/a.ts', 'src/deep/.b.ts'] }, { status: 'passed' }],
  });
  write('src/a.ts', '');
  expect(statuses(verify('--changed'))).toBe('skipped skipped');
  write('src/a.ts', 'BAD');
  expect(verify('--changed')).toMatchObject({
    status: 1,
    gates: [{ status: 'failed', files: ['src/a.ts'] }, { status: 'passed' }],
  });
  expect(statuses(verify('--changed'))).toBe('failed skipped');
  rmSync(join(dir, 'src/a.ts'));
  expect(statuses(verify('--changed'))).toBe('skipped passed');
  write('atlas.yaml', ATLAS.replace('echo ran', 'echo again'));
  expect(statuses(verify('--changed'))).toBe('skipped passed');
  expect(readFileSync(join(dir, 'ran.log'), 'utf8')).toBe('ran\nran\nran\nagain\n');
});

test.each([
  ['outside a repository', () => {}],
  ['in a repository', (dir: string) => execFileSync('git', ['init', '-q'], { cwd: dir })],
  ['with a nested repository', (dir: string) => execFileSync('git', ['init', '-q'], { cwd: join(dir, 'vendor') })],
])('a file with no route fails, and an ignored one does not count, %s', (_, prepare) => {
  const { dir, verify } = project({ 'vendor/stray.py': '', 'debug.log': '' });
  prepare(dir);
  expect(verify()).toMatchObject({ status: 1, ok: false, unrouted: ['vendor/stray.py'] });
});

test('a folder that its repository ignores is still covered', () => {
  const { dir, thea } = project({ '.gitignore': 'site/\n', 'site/atlas.yaml': 'routes: {}', 'site/skill.md': '' });
  execFileSync('git', ['init', '-q'], { cwd: dir });
  expect(thea(['verify'], 'site')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('"skill.md" has no route'),
  });
});

test('file names stay names', () => {
  const names = ['$(touch pwned).md', "a'; touch pwned; '.md", '--help.md', 'two\nlines.md'];
  const atlas = `gates: { read: 'cat "{files}"' }\nroutes: { "**": [read] }`;
  const { dir, verify } = project({ 'atlas.yaml': atlas, ...Object.fromEntries(names.map((name) => [name, ''])) });
  expect(verify()).toMatchObject({ status: 0, gates: [{ files: expect.arrayContaining(names) }] });
  expect(existsSync(join(dir, 'pwned'))).toBe(false);
});

test('a gate that cannot run, hangs, or fails before its last line is a failure', () => {
  const gates = 'gates: { missing: no-such-program, slow: sleep 600, lines: "false\\ntrue" }';
  const { verify } = project({ 'atlas.yaml': `timeout_sec: 2\n${gates}\nroutes: { "**": [missing, slow, lines] }` });
  expect(verify().gates.map(({ reason }: any) => reason)).toEqual([
    expect.stringContaining('could not run'),
    'it did not finish within 2 s',
    'exit 1',
  ]);
});

test.each([
  [ATLAS.replace('[suite]', '[suit]'), /atlas.yaml:7: .*no gate named "suit". The nearest is "suite"/],
  [ATLAS.replace('"*.md": []', '"*.md":'), /atlas.yaml:8: .*Write \[\]/],
  [ATLAS.replace('"*.md"', '"!*.md"'), /routes only add up/],
  [ATLAS.replace('gates:', 'gate:'), /nearest known key is "gates"/],
  [ATLAS.replace('*.md', '{a,b}'.repeat(40)), /atlas.yaml:8: .*1000 alternatives/],
  [ATLAS.replace('*.md', '**/a/'.repeat(101)), /atlas.yaml:8: .*500 characters/],
  ['routes: [', /atlas.yaml:1: not valid YAML/],
])('a bad atlas exits 2 and says where (%#)', (atlas, message) => {
  expect(project({ 'atlas.yaml': atlas }).thea(['verify'])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(message),
  });
});

test('an atlas with a byte-order mark and CRLF reads like a clean one', () => {
  expect(project({ 'atlas.yaml': `\uFEFF${ATLAS.replaceAll('\n', '\r\n')}` }).verify().status).toBe(0);
});

test('with require_verified, robot mode starts only while every routed file has passed', () => {
  const { dir, thea, write } = project();
  thea(['init', 'robot']);
  const config = readFileSync(join(dir, 'robot/config.yaml'), 'utf8');
  write('robot/config.yaml', config.replace(/^robot:.*\n/m, '$&  require_verified: true\n'));
  const start = () => thea(['--instruction', 'Pick up the red cup'], 'robot');
  expect(start()).toMatchObject({ status: 2, stderr: expect.stringContaining('"config.yaml"') });
  expect(thea(['verify'], 'robot').status).toBe(0);
  expect(start().status).toBe(0);
  write('robot/arm.ts', `${readFileSync(join(dir, 'robot/arm.ts'), 'utf8')}// faster\n`);
  expect(start()).toMatchObject({ status: 2, stderr: expect.stringContaining('passed: "arm.ts". Run') });
}, 180_000);

test('deleting the file that made a gate fail does not pass that gate', () => {
  const atlas = 'gates:\n  limits: grep -q ok src/a.ts\nroutes:\n  "src/**": [limits]\n  "*": []\n';
  const { dir, write, verify } = project({ 'atlas.yaml': atlas, 'src/a.ts': 'ok' });
  expect(verify().status).toBe(0);
  write('src/a.ts', 'bad');
  expect(verify('--changed').status).toBe(1);
  rmSync(join(dir, 'src/a.ts'));
  expect(verify('--changed').status).toBe(1);
});

test('an edit under a linked folder is a change, and a loop of links ends', () => {
  const [{ dir, verify }, outside] = [project(), project()];
  symlinkSync(outside.dir, join(dir, 'src/skills'));
  symlinkSync(outside.dir, join(outside.dir, 'again'));
  verify();
  expect(statuses(verify('--changed'))).toBe('skipped skipped');
  outside.write('README.md', 'edited');
  expect(statuses(verify('--changed'))).toBe('skipped passed');
});
