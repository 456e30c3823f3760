/** Runs the release that the command line names, in folders of its own, and keeps what it stores. */
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

assert(process.argv[2], 'Give the path of a built checkout of the release.');
export const release = fs.realpathSync(resolve(process.argv[2]));
export const here = dirname(fileURLToPath(import.meta.url));
export const work = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'thea-released-')));
process.on('exit', () => fs.rmSync(work, { recursive: true, force: true }));
process.env.THEA_RUNTIME_DIR = fs.mkdtempSync(join(work, 'run-'));

export const main = join(release, 'dist/cli/main.js');
export const load = (path) => import(pathToFileURL(join(release, 'dist', path)));
export const lines = (...values) => values.map((each) => `${JSON.stringify(each)}\n`).join('');
export const samples = {};

export function place(cwd) {
  const { PATH, THEA_RUNTIME_DIR } = process.env;
  return { cwd, env: { PATH, THEA_RUNTIME_DIR, HOME: cwd, XDG_STATE_HOME: join(cwd, 'state') } };
}

export function node(cwd, args, expected = 0, env = {}) {
  const options = { cwd, env: { ...place(cwd).env, ...env }, input: '', encoding: 'utf8' };
  const { status, signal, stdout, stderr } = spawnSync(process.execPath, args, options);
  assert.equal(status ?? signal, expected, stdout + stderr);
  return stdout;
}

/** Keeps the files that match, with this machine's name and paths taken out. No hash covers either. */
export async function sample(name, given, kept, write) {
  const dir = join(work, name);
  fs.mkdirSync(dir);
  for (const [path, text] of Object.entries(given)) {
    fs.mkdirSync(dirname(join(dir, path)), { recursive: true });
    fs.writeFileSync(join(dir, path), text);
  }
  await write(dir);
  samples[name] = {};
  for (const entry of fs.readdirSync(dir, { recursive: true, withFileTypes: true })) {
    const path = relative(dir, join(entry.parentPath, entry.name));
    if (!entry.isFile() || !(path in given || kept.test(path))) continue;
    const text = fs
      .readFileSync(join(dir, path), 'utf8')
      .replaceAll(dir, '/sample')
      .replaceAll(`${hostname()}:`, 'host:');
    assert(!text.includes(work) && !text.includes(release), `${path} names a folder of this machine`);
    samples[name][path] = text;
  }
}

export const ROBOT = {
  'config.yaml': 'llm: { provider: mock, replay_path: replay.jsonl }\nrobot: { id: arm }\n',
  'replay.jsonl': lines(
    { text: 'Reaching.', tool_calls: [{ name: 'pick_object', input: { target: 'cup_1' } }] },
    { text: 'I have the cup.' },
  ),
  'arm.mjs': `import { appendFileSync } from 'node:fs';
import { createHarness, defineTool } from 'thea-harness';

const note = (line) => appendFileSync('arm.log', line + '\\n');
const pick = defineTool({
  name: 'pick_object',
  description: 'Pick up one object.',
  input: { type: 'object', properties: { target: { type: 'string' } } },
  postCondition: 'The gripper holds {target}.',
  run({ target }) {
    if (process.env.ARM === 'crashes') process.kill(process.pid, 'SIGKILL');
    note('pick ' + target);
    return { success: true, run_id: 'run-1' };
  },
});
function halt() {
  if (process.env.ARM === 'stuck') throw new Error('the brake is stuck');
  note('halt');
}

export default (config) =>
  createHarness(config, {
    tools: [pick],
    driver: { halt },
    postExecutionObservationProvider: { capture: () => ({ summary: 'the wrist camera' }) },
    evaluator: { evaluate: () => ({ status: 'success', evidence: ['The cup is held.'] }) },
  });
`,
};
export const RUN = [main, '--mode', 'robot', '--harness-factory', './arm.mjs'];
export const FETCH = [...RUN, '--instruction', 'Bring me the cup'];
export const STOP = [main, 'stop', '--harness-factory', './arm.mjs'];
export const STATE = /\/(journal\.jsonl|head\.json)$|\/sessions\//;
