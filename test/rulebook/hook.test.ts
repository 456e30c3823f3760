import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folder, ROOT } from '../cli/launch.ts';

const ATLAS = `
gates:
  each: '! grep BAD {files}'
  whole: test -z "$GIT_INDEX_FILE$GIT_DIR" && ! grep -r BAD --include=*.c .
routes: { '**/*.txt': [each], '**/*.c': [whole], '*.md': [] }
`;
const HOOK = '.git/hooks/pre-commit';
const refused = (text: string) => ({ status: 1, stderr: expect.stringContaining(text) });

function repository(sub = '.') {
  const files = { 'atlas.yaml': ATLAS, 'a.txt': '', 'b.txt': '', 'a.c': '', 'b.c': '', 'notes.md': '' };
  const home = folder(Object.fromEntries(Object.entries(files).map(([name, text]) => [join(sub, name), text])));
  const env = { PATH: process.env.PATH, HOME: folder().dir, GIT_CONFIG_NOSYSTEM: '1' };
  const run = (program: string, args: string[], cwd = '.') =>
    spawnSync(program, args, { cwd: join(home.dir, cwd), env, encoding: 'utf8', timeout: 60_000 });
  const git = (...args: string[]) => run('git', ['-c', 'user.name=A', '-c', 'user.email=a@example.com', ...args]);
  const commit = (...args: string[]) => git('commit', '-m', 'Change', ...args);
  const stage = (name: string, text: string) => (home.write(name, text), git('add', name));
  const install = (from = sub) => {
    const args = [join(ROOT, 'dist/cli/main.js'), 'doctor', '--install-hook', '--json'];
    const { status, stdout } = run(process.execPath, args, from);
    return { status, text: JSON.parse(stdout).findings[0].text };
  };
  git('init');
  git('add', '.');
  commit();
  return { ...home, git, commit, stage, install };
}

test.each(['.', "my robot's/stop"])('with the atlas in %s, a broken file stays out and a sound one gets in', (sub) => {
  const { install, stage, commit, read } = repository(sub);
  expect(install().status).toBe(0);
  const hook = read(HOOK);
  expect([install(), read(HOOK)]).toEqual([{ status: 0, text: expect.stringContaining('already') }, hook]);
  stage(join(sub, 'a.txt'), 'BAD');
  expect(commit()).toMatchObject(refused('FAIL  each'));
  stage(join(sub, 'a.txt'), 'good');
  expect(commit()).toMatchObject({ status: 0, stderr: expect.stringContaining('Verified.') });
});

test.each(['.', 'sub'])('a broken staged file does not get in behind a mended working copy, in %s', (sub) => {
  const { dir, install, stage, write, commit } = repository(sub);
  install();
  stage(join(sub, 'new é.txt'), 'BAD');
  rmSync(join(dir, sub, 'new é.txt'));
  expect(commit()).toMatchObject(refused('differ from the commit: "new é.txt"'));
  write(join(sub, 'new é.txt'), 'good');
  expect(commit()).toMatchObject(refused('differ from the commit: "new é.txt"'));
  expect(commit('-a').status).toBe(0);
});

test('other unstaged work stops a commit only if it could decide a gate', () => {
  const { install, stage, write, commit, git } = repository();
  install();
  stage('a.txt', 'good');
  stage('notes.md', 'one');
  for (const name of ['notes.md', 'b.txt', 'b.c', 'new.c']) write(name, 'later');
  expect(commit().status).toBe(0);
  stage('a.c', 'good');
  write('atlas.yaml', `${ATLAS}# later`);
  expect(commit()).toMatchObject(refused(': "atlas.yaml", "b.c", "new.c".'));
  git('stash', '--keep-index', '--include-untracked');
  expect(commit().status).toBe(0);
});

test('a worktree is checked by its own files, and one with no atlas is told so', () => {
  const { install, git, write } = repository('sub');
  git('worktree', 'add', 'other');
  install('other/sub');
  const commit = () => git('-C', 'other', 'commit', '-am', 'Change');
  write('other/sub/a.c', 'BAD');
  expect(commit()).toMatchObject(refused('FAIL  whole'));
  write('other/sub/a.c', 'good');
  expect(commit().status).toBe(0);
  git('-C', 'other', 'rm', 'sub/atlas.yaml');
  expect(commit()).toMatchObject({ status: 0, stderr: expect.stringContaining('nothing was verified') });
});

test('it follows core.hooksPath, but not into every repository', () => {
  const { dir, install, git, stage, commit } = repository();
  git('config', '--global', 'core.hooksPath', join(dir, 'everywhere'));
  expect(install()).toEqual({ status: 2, text: expect.stringContaining('all of your repositories') });
  expect(existsSync(join(dir, 'everywhere'))).toBe(false);
  git('config', 'core.hooksPath', 'hooks');
  expect(install()).toEqual({ status: 0, text: expect.stringContaining('hooks/pre-commit has no route') });
  stage('a.txt', 'BAD');
  expect(commit()).toMatchObject(refused('FAIL  each'));
});

test("someone else's hook is kept, and the line to add to it works", () => {
  const { dir, install, write, read, stage, commit } = repository();
  write(HOOK, '#!/bin/sh\n');
  const { status, text } = install();
  expect([status, read(HOOK)]).toEqual([2, '#!/bin/sh\n']);
  write(HOOK, `#!/bin/sh\n${text.split('\n')[1]}\ntrue\n`);
  expect(install()).toEqual({ status: 2, text: expect.stringContaining('chmod +x') });
  chmodSync(join(dir, HOOK), 0o755);
  expect(install().status).toBe(0);
  stage('a.txt', 'BAD');
  expect(commit()).toMatchObject(refused('FAIL  each'));
});

test('its own hook follows a Thea that has moved, and keeps the line of another atlas', () => {
  const { install, write, read } = repository('one');
  write('two/atlas.yaml', ATLAS);
  install('two');
  install('one');
  const hook = read(HOOK);
  expect(hook).toMatch(/\.\/two .*\n.*\.\/one /);
  write(HOOK, hook.replace(/.*(?= pre-commit \.\/one)/, '/old/thea'));
  install('one');
  expect(read(HOOK)).toBe(hook);
});

test('outside a repository it says so', async () => {
  expect(await folder({ 'atlas.yaml': ATLAS }).run(['doctor', '--install-hook'])).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('needs a git repository'),
  });
});
