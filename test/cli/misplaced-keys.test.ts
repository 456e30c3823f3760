import { expect, test } from 'vitest';
import { parseConfigFile } from '../../src/config/config-file.ts';
import { folder } from './launch.ts';

function problemsIn(text: string) {
  const { problems, describe } = parseConfigFile(text, 'config.yaml');
  return problems.map(describe);
}

const RULE = '{ says: No., states: { always: { forbid: [pour] } } }';
const CONTROLS = 'controls:\n  effects: all\n';
const SERVER = 'servers:\n  - command: arm\n';
const PASTED = [
  `rules: { dry: ${RULE} }`,
  'rules: { dry: { say: No., states: {} } }',
  'sandbox: { pour: { ml: { max: 1 } } }',
  'approval: { tools: motion }',
  'approval: { tools: motion, timeout: 5 }',
  'budget: { motions: 3 }',
  'allow: [pour]',
  'effects: read_only',
  'base_tools: { go: move }',
  'post_conditions: { pour: It is full. }',
  'mcp: { server: arm }',
  'require_verified: yes',
  'read_only: true',
  `dry: ${RULE}`,
];

test.each(PASTED)('case I5: `%s` at the top level names its line, wherever it stands', (line) => {
  const key = line.split(':')[0];
  const named = (at: number) => [expect.stringMatching(new RegExp(`^config.yaml:${at}: ${key}: .*Indent it`))];
  expect(problemsIn(`${line}\n${CONTROLS}`)).toEqual(named(1));
  expect(problemsIn(`${CONTROLS}${line}\n`)).toEqual(named(3));
  expect(problemsIn(`${CONTROLS}llm: {}\nmine: { a: 1 }\n${line}\n`)).toEqual(named(5));
});

test.each([
  [`${CONTROLS}pour: { ml: { max: 1 } }`, '3: pour: .*"controls.sandbox"'],
  [`${SERVER}halt: stop`, '3: halt: .*"servers'],
  [`${SERVER}    env:\n      A: b\n      halt: stop`, '5: servers.0.env.halt: '],
  [`${SERVER}    env:\n      read_only: true`, '4: servers.0.env.read_only: '],
  ['controls:\n  tools:\n    users:\n      allow: [look]', '4: controls.tools.users.allow: '],
  ['mine:\n  a: 1\n  approval: { tools: motion }', '3: mine.approval: .*"controls"'],
  ['mine:\n  a: 1\n  controls: { effects: dry_run }', '3: mine.controls: .*section of its own'],
  [`safety:\n  rules: { dry: ${RULE} }`, '2: safety.rules: '],
])('case I5: %j is refused', (text, problem) => {
  expect(problemsIn(text)).toEqual([expect.stringMatching(new RegExp(`^config.yaml:${problem}`))]);
});

test.each([
  'name: my robot',
  'model: { path: arm.urdf }',
  'camera: { port: 80 }',
  'tools: { gripper: soft, camera: wrist }',
  'gripper: { width: { min: 0, max: 1 } }',
  'vision: { llm: { model: small }, timeout_sec: 3, rules: [be quick] }',
  'ros: { node: arm, domain: 3, url: here }',
])("case I5: a deployment's own `%s` is kept", (line) => {
  expect(problemsIn(`${CONTROLS}llm: {}\n${line}\n`)).toEqual([]);
});

test('case I5: the preflight and a suite both name the line', async () => {
  const approval = 'approval: { tools: motion }\n';
  const suite = `version: 1\n${SERVER}simulated: true\nname: mine\ntasks: [{ name: a, instruction: Go. }]\n${approval}`;
  const { run } = folder({ 'config.yaml': CONTROLS + approval, 'suite.yaml': suite });
  expect(await run(['--check'])).toMatchObject({ code: 2, stdout: expect.stringContaining('config.yaml:3: approval') });
  const { code, stderr } = await run(['eval', 'suite.yaml']);
  expect([code, stderr.match(/suite\.yaml:\d+: \w+/g)]).toEqual([2, ['suite.yaml:7: approval']]);
});
