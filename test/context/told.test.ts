/** What the model is told: the cases of section G. */
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { WorkingSceneGraph } from '../../src/robot/scene-graph/working.ts';
import { writeBrief } from '../../src/runtime/context/brief.ts';
import { createWorld } from '../../src/sim/world/index.ts';
import { call, judging, PICK, pickTool, rig, runTask, scripted } from '../support/rig.ts';

const TABLE = { label: 'table', position: [1, 0, 0.35], size: [1, 1, 0.7] } as any;
const CUP = { label: 'cup', position: [1, 0, 0.75], size: [0.08, 0.08, 0.1] } as any;
const facing = (yaw: number) => ({ pose: { x: 0, y: 0, yaw } });
const told = (model: any, at = -1) => model.requests.at(at).messages.at(-1).content;

test('case G1: a cup whose place is faced, and is empty, is not there now, and nothing is sent to it', async () => {
  const graph = new WorkingSceneGraph();
  const cup = () => /cup_1: .*/.exec(writeBrief(graph.snapshot()))![0];
  graph.ingest({ detections: [TABLE, CUP], robot: facing(0) });
  for (const frame of [
    { detections: [TABLE], robot: facing(2) },
    { detections: [], robot: facing(0) },
    { detections: [TABLE], gone: [] },
  ]) {
    graph.ingest(frame);
    expect(cup()).toMatch(/^cup_1: cup; on table_1/);
  }
  graph.ingest({ detections: [TABLE], robot: facing(0) });
  expect([cup(), graph.relations('table_1')]).toEqual([
    'cup_1: cup; not there now; was last seen on table_1 at (1.00, 0.00, 0.75)',
    [],
  ]);
  const drive = pickTool({ name: 'navigate_to' });
  const model = scripted(call('navigate_to', { target: 'cup_1' }));
  const { results } = await runTask(await rig({ model, tools: [drive], sceneGraph: graph }));
  expect([results[0].kind, drive.runs]).toEqual(['not_there', []]);
  graph.ingest({ detections: [{ ...CUP, position: [5, 5, 0.75] }] });
  expect(cup()).toMatch(/^cup_1: cup; at \(5.00, 5.00/);
});

test('case G1: so is one that a pick has not found', async () => {
  const sceneGraph = new WorkingSceneGraph();
  sceneGraph.ingest({ detections: [TABLE, CUP] });
  const tools = [pickTool({ run: () => ({ success: false, kind: 'not_there', reason: 'Gone.' }) })];
  const model = scripted(PICK);
  await runTask(await rig({ model, tools, sceneGraph }));
  expect(told(model)).toMatch(/table_1: table; at .*\n- cup_1: cup; not there now/);
});

test("case G2: a tracker's id that comes back on another thing gets a new ref, and the old ref no longer has it", () => {
  const graph = new WorkingSceneGraph();
  for (const label of ['cup', 'red cup', 'knife']) graph.ingest({ detections: [{ ...CUP, id: 1, label }] });
  expect(graph.snapshot().objects).toMatchObject([{ ref: 'cup_1', missing: true }, { ref: 'knife_1' }]);
  expect([graph.idOf('cup_1'), graph.idOf('knife_1')]).toEqual([undefined, '1']);
});

test.each([
  ['source', 'target'],
  ['a', 'b'],
])(
  'case G3: nothing is said of an unknown grip, and pick_object(%s=table_1, %s=cup_1) holds the cup',
  async (from, what) => {
    const sceneGraph = new WorkingSceneGraph({ detect: () => ({ detections: [TABLE, CUP], robot: facing(0) }) });
    const tools = [pickTool({ input: z.object({ [from]: z.string(), [what]: z.string() }), postCondition: 'Held.' })];
    const model = scripted(call('pick_object', { [from]: 'table_1', [what]: 'cup_1' }));
    await runTask(await rig({ model, tools, sceneGraph }));
    expect([told(model, 0).includes('holding'), told(model)]).toEqual([
      false,
      expect.stringContaining('holding cup_1'),
    ]);
  },
);

test('case G4: a rule is its sentence, with what it forbids now and no condition', async () => {
  const forbid = [
    { tool: 'pick_object', when: 'has(scene.robot) && scene.robot.holding != null' },
    { tool: 'wave', when: 'args.target == "knife_1"' },
  ];
  const rules = { hands: { says: 'One thing at a time.', states: { always: { forbid } } } };
  const sceneGraph = new WorkingSceneGraph({ detect: () => ({ detections: [CUP] }) });
  const model = scripted(PICK);
  await runTask(
    await rig({ model, tools: [pickTool(), pickTool({ name: 'wave' })], sceneGraph }, { controls: { rules } }),
  );
  expect([0, 1].map((at) => /## Rules\n(.*)/.exec(told(model, at))![1])).toEqual([
    '- One thing at a time.',
    '- One thing at a time. Forbidden now: pick_object.',
  ]);
});

test('case G5: the Brief has sizes, and the model sees refs on the pictures, which a judge does not', async () => {
  const world = await createWorld({ seed: 1, scene: 'striped-tins' });
  const [model, evaluator] = [scripted(), judging()];
  const harness = await rig({ ...world.parts, model, evaluator, ownedResources: [world] }, world.configure({}));
  await runTask(harness, { goal: 'All is well.' });
  expect(told(model)).toMatch(/^- \w+_1: .*; \d+×\d+×\d+ cm$/m);
  const blackIn = async ({ data }: any) =>
    (await sharp(Buffer.from(data, 'base64')).greyscale().raw().toBuffer()).filter((grey) => grey < 12).length;
  const [marked, clean] = await Promise.all(
    [model.requests[0].messages.at(-1).images[0], evaluator.requests[0].observation.visuals[0]].map(blackIn),
  );
  expect(marked - clean).toBeGreaterThan(100);
});

test("case G6: with no Scene Graph no ref is asked for, and each picture's size is given", async () => {
  const data = (
    await sharp({ create: { width: 64, height: 48, channels: 3, background: 'red' } })
      .png()
      .toBuffer()
  ).toString('base64');
  const observationProvider = { observe: () => ({ visuals: [{ name: 'front', mime_type: 'image/png', data }] }) };
  const [bare, known] = [scripted(), scripted()];
  await runTask(await rig({ model: bare, observationProvider }));
  await runTask(await rig({ model: known, sceneGraph: new WorkingSceneGraph() }));
  expect([bare, known].map(({ requests }) => /\brefs?\b/.test(requests[0].system))).toEqual([false, true]);
  expect(told(bare)).toContain('front (64×48)');
});

test('case G7: a repeated job does not grow, and what a user has said or answered is kept', async () => {
  const job = [PICK, PICK, PICK, { text: 'It is here. [JOB DONE]' }];
  const model = scripted(
    call('query_user', { question: 'Which is yours?' }),
    { text: 'Noted.' },
    ...Array(9).fill(job).flat(),
  );
  const ask = pickTool({
    name: 'query_user',
    effect: 'message',
    input: z.object({ question: z.string() }),
    postCondition: undefined,
    run: () => ({ success: true, answer: 'The blue.' }),
  });
  const harness = await rig({
    model,
    tools: [pickTool(), ask],
    observationProvider: { observe: () => ({ summary: 'A cup.' }) },
  });
  await runTask(harness, { text: 'Learn my cup' });
  const sizes: number[] = [];
  for (let time = 0; time < 9; time++) {
    await runTask(harness);
    sizes.push(JSON.stringify(model.requests.at(-1)).length);
  }
  expect(new Set(sizes.slice(2)).size).toBe(1);
  expect(JSON.stringify(model.requests.at(-1))).toMatch(/Learn my cup.*Which is yours.*The blue\..*asked 8 times/);
  expect(harness.history.messages).toHaveLength(4 + 9 * 8);
});
