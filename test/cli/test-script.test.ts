import { spawnSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folder, ROOT } from './launch.ts';

const ALL = ['chromium-browser', 'redis-server', 'tmux', 'python3'];

/** Runs a copy of the script with only these programs. It has gone on if it reaches `npm`, which exits 42. */
function runWith(programs: string[], args: string[] = [], env: Record<string, string> = {}) {
  const home = folder({ 'test.sh': readFileSync(join(ROOT, 'test.sh')) });
  for (const name of [...programs, 'dirname', 'npm']) {
    home.write(`bin/${name}`, `#!/bin/sh\necho .\nexit ${name === 'npm' ? 42 : 0}\n`);
    chmodSync(join(home.dir, 'bin', name), 0o755);
  }
  const options = { cwd: home.dir, env: { PATH: join(home.dir, 'bin'), ...env }, timeout: 60_000 };
  return spawnSync('/bin/bash', ['test.sh', ...args], { ...options, encoding: 'utf8' });
}

test.each([[[]], [['--bail=1']]])('the whole run %j stops at once, and says what to install', (args) => {
  const { status, stderr } = runWith(['python3'], args);
  expect(status).toBe(2);
  expect(stderr).toContain('apt-get install chromium redis-server tmux\n  brew install google-chrome redis tmux\n');
});

test('a filter goes on with a warning, but not without Python', () => {
  expect(runWith(['python3'], ['core'])).toMatchObject({ status: 42, stderr: expect.stringContaining('tmux') });
  expect(runWith(ALL.slice(0, 3), ['core'])).toMatchObject({ status: 2, stderr: expect.stringContaining('venv') });
});

test('it finds the browser as the tests do', () => {
  expect(runWith(ALL)).toMatchObject({ status: 42, stderr: '' });
  expect(runWith(ALL.slice(1), [], { CHROMIUM_PATH: '/bin/sh' }).status).toBe(42);
  expect(runWith(ALL, [], { CHROMIUM_PATH: '/nowhere' }).status).toBe(2);
});
