import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { defineTool } from '../../src/index.ts';
import { WorkingSceneGraph } from '../../src/robot/scene-graph/working.ts';
import { folder, replay } from '../cli/launch.ts';
import { configured } from '../mcp/servers.ts';
import { call, rig, runTask, scripted } from '../support/rig.ts';

const ROBOT = {
  servers: [{ name: 'arm', command: process.execPath, args: [resolve('test/rules/detecting-server.mjs')] }],
  robot: { mcp: { server: 'arm', detections: 'detect', halt: 'halt' } },
};
const forbidding = (when: string) => ({
  rules: { dry: { says: 'Not there.', states: { always: { forbid: [{ tool: 'pour', when }] } } } },
});
const NO = 'rule_violation';

/** For each target, the kind of its refusal, or what the robot was sent. */
async function poured(controls: object, targets: unknown[]) {
  const calls = targets.map((target) => call('pour', { target }));
  const { harness } = await configured({ ...ROBOT, controls }, calls);
  return (await runTask(harness)).results.map(({ kind, got }) => kind ?? got.target);
}

test.each([
  "args.target == 'laptop'",
  "args.target == 'laptop_1'",
  "args.target in ['sink', 'laptop']",
  "args.target.endsWith('top')",
  "args.target.startsWith('laptop_')",
  "args.target != 'cup_1'",
  "args.target != 'track-7'",
  "scene.by_ref[args.target].label == 'laptop'",
  'scene.robot.holding != args.target',
])('case I6: %s forbids the laptop by either name, and the cup by neither', async (when) => {
  const results = await poured(forbidding(when), ['laptop_1', 'laptop', 'cup_1', 'track-7']);
  expect(results).toEqual([NO, NO, 'track-7', 'track-7']);
});

test('case I6: refs in lists and nested values are checked as the ids that are sent', async () => {
  const nested = (ref: string) => ({ over: [{ ref }] });
  const when = "args.target.over.exists(each, each.ref == 'laptop')";
  expect(await poured(forbidding(when), [nested('laptop_1'), nested('cup_1')])).toEqual([NO, nested('track-7')]);
});

test.each(['cup_1', 'track-7'])('case I6: one_of admits the object that it names as %s', async (name) => {
  const sandbox = { pour: { target: { one_of: [name] } } };
  const results = await poured({ sandbox }, ['cup_1', ['cup_1', 'laptop_1']]);
  expect(results).toEqual(['track-7', 'sandbox_violation']);
});

async function sentTo(input: any, given: object, controls: object = {}, parts: object = {}) {
  const sent: unknown[] = [];
  const run = (got: unknown) => (sent.push(got), { success: true, run_id: 'r' });
  const tools = [defineTool({ name: 'pour', description: 'Pour.', input, run })];
  const harness = await rig({ model: scripted(call('pour', given)), tools, ...parts }, { controls });
  const on = ({ type, id }: any) =>
    type === 'approval_requested' && harness.send({ type: 'approval', id, approved: true } as any);
  const { results, of } = await runTask(harness, { on });
  return { sent, kind: results[0].kind, asked: of('approval_requested')[0]?.arguments };
}

test("case I6: a ref that is another object's id does not pass for that object", async () => {
  const detections: any = ['cup_2', 'cup_1'].map((id, x) => ({ label: 'cup', id, position: [x, 0, 0] }));
  const parts = { sceneGraph: new WorkingSceneGraph({ detect: () => ({ detections }) }) };
  const sandbox = { pour: { target: { one_of: ['cup_1'] } } };
  expect((await sentTo({}, { target: 'cup_1' }, { sandbox }, parts)).kind).toBe('sandbox_violation');
  expect((await sentTo({}, { target: 'cup_1' }, forbidding("args.target == 'cup_2'"), parts)).kind).toBe(NO);
});

test('case I6: a replay refuses by the id, as the run did', async () => {
  const llm = { provider: 'mock', replay_path: 'replay.jsonl' };
  const { run } = folder({
    'config.yaml': JSON.stringify({ ...ROBOT, llm, controls: forbidding("args.target == 'laptop'") }),
    'replay.jsonl': replay(call('pour', { target: 'laptop_1' }), { text: 'I cannot.' }),
  });
  const { stdout, stderr } = await run(['--mode', 'robot', '--instruction', 'Pour.']);
  expect(stdout).toContain('Not there.');
  const replayed = await run(['replay', /Run log: (\S+)/.exec(stdout + stderr)![1]]);
  expect(replayed.code, replayed.stdout + replayed.stderr).toBe(0);
});

const speed = { type: 'number', default: 0.1 };
const $defs = { Pose: { type: 'object', properties: { speed } } };
const SCHEMAS = {
  'JSON Schema': { properties: { speed, pose: $defs.Pose, path: { items: $defs.Pose } } },
  pydantic: {
    $defs,
    properties: {
      speed,
      pose: { anyOf: [{ $ref: '#/$defs/Pose' }, { type: 'null' }] },
      path: { type: 'array', items: { $ref: '#/$defs/Pose' } },
    },
  },
  zod: z.object({
    speed: z.number().default(0.1),
    pose: z.object({ speed: z.number().default(0.1) }),
    path: z.array(z.object({ speed: z.number().default(0.1) })),
  }),
};
const BARE = { pose: {}, path: [{}] };
const FULL = { speed: 0.1, pose: { speed: 0.1 }, path: [{ speed: 0.1 }] };

test.each(Object.entries(SCHEMAS))('case I7: the defaults of %s are checked, approved and sent', async (_, schema) => {
  const seen: unknown[] = [];
  const hooks = [{ beforeTool: ({ arguments: input }: any) => void seen.push(input) }];
  const controls = {
    ...forbidding('args.speed > 0.2 || args.path[0].speed > 0.2'),
    sandbox: { pour: { speed: { max: 0.2 }, 'pose.speed': { max: 0.2 } } },
    approval: { tools: 'motion' },
  };
  const { sent, asked } = await sentTo(schema, BARE, controls, { hooks });
  expect([seen[0], asked, ...sent]).toEqual([FULL, FULL, FULL]);
});

test.each(Object.entries(SCHEMAS))(
  'case I7: what a hook leaves out of %s has its default checked',
  async (_, schema) => {
    const hooks = [{ beforeTool: () => ({ rewrite: BARE }) }];
    const slow = { ...FULL, speed: 0, pose: { speed: 0 } };
    const bounded = (max: number) => sentTo(schema, slow, { sandbox: { pour: { 'pose.speed': { max } } } }, { hooks });
    expect((await bounded(0.2)).sent).toEqual([FULL]);
    expect(await bounded(0.05)).toMatchObject({ sent: [], kind: 'sandbox_violation' });
    const unless = forbidding('has(args.speed) && args.speed > 0.05');
    expect(await sentTo(schema, slow, unless, { hooks })).toMatchObject({ sent: [], kind: NO });
  },
);

test('case I7: a default that breaks its schema is left out, and only the chosen branch gives its own', async () => {
  const branch = (kind: string, more: object) => ({ properties: { kind: { const: kind }, ...more } });
  const how = { oneOf: [branch('fast', { speed }), branch('slow', { wait: { default: 2 } })] };
  const schema = { properties: { force: { type: 'number', default: null }, how } };
  expect((await sentTo(schema, { how: { kind: 'slow' } })).sent).toEqual([{ how: { kind: 'slow', wait: 2 } }]);
});

test.each(['has(args.ml) && args.ml > 9.0', 'args.ml != null && args.ml > 9.0', 'has(args.ml)'])(
  'case I7: a default of null does not trip %s',
  async (when) => {
    const schema = { properties: { ml: { type: ['number', 'null'], default: null } } };
    expect((await sentTo(schema, {}, forbidding(when))).sent).toEqual([{ ml: null }]);
    expect((await sentTo(schema, { ml: 10 }, forbidding(when))).kind).toBe(NO);
  },
);
