import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { parseConfig } from '../../src/config/parse-config.ts';

test.each(['policies_checkpoints', 'policies_served'])('%s.py passes', (name) => {
  const { status, stderr } = spawnSync(process.env.LEROBOT_PYTHON!, ['-m', 'unittest', '--buffer', name], {
    cwd: 'test/lerobot',
    env: { ...process.env, OMP_NUM_THREADS: '1', PYTHONPATH: resolve('python') },
    encoding: 'utf8',
    timeout: 280_000,
  });
  expect(status, stderr).toBe(0);
  // A skipped test would add to the "OK".
  expect(stderr).toMatch(/^Ran [1-9]\d* tests? in .*\n\nOK$/m);
});

test('a policy has a path or a url, and only the keys of that kind', () => {
  const parse = (more: object) => () => {
    const policies = { turn: { description: 'Turn.', post_condition: 'Turned.', ...more } };
    return parseConfig({ robot: { lerobot: { type: 'so101_follower', port: 'port', id: 'mine', policies } } });
  };
  const url = 'ws://127.0.0.1:8000';
  expect(parse({ path: 'turn', device: 'cpu' })).not.toThrow();
  expect(parse({ url, api_key_env: 'KEY', state_key: 'state', replan_steps: 5, timeout_sec: 9 })).not.toThrow();
  expect(parse({})).toThrow('either path or url');
  expect(parse({ path: 'turn', url })).toThrow('either path or url');
  expect(parse({ path: 'turn', replan_steps: 5 })).toThrow('only with url');
  expect(parse({ url, device: 'cpu' })).toThrow('only with path');
  for (const other of ['127.0.0.1:8000', 'ws://me:secret@127.0.0.1:8000', `${url}/?key=secret`])
    expect(parse({ url: other })).toThrow('no password or query');
});
