import sharp from 'sharp';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { sizeOf } from '../../src/actors/model/picture-size.ts';
import { pointsIn, takesPoints } from '../../src/actors/tools/point-schema.ts';
import { defineTool, point } from '../../src/index.ts';
import { showArguments } from '../../src/text/plain-text.ts';
import { configured } from '../mcp/servers.ts';
import { ANA, deploy } from '../support/lark/deploy.ts';
import { loopbackAnthropic } from '../support/loopback-anthropic.ts';
import { loopbackOpenAI } from '../support/loopback-openai.ts';
import { call, PIXEL, rig, runTask, scripted } from '../support/rig.ts';
import { arm, at, distance, find, TWO_ARMS } from './arm.ts';

const blank = (width: number, height: number) => sharp({ create: { width, height, channels: 3, background: 'grey' } });
const visual = async (name: string, image: any, frame?: string) => ({
  name,
  mime_type: 'image/png',
  data: (await image.toBuffer()).toString('base64'),
  frame,
});
const touch = (runs: any[] = []) =>
  defineTool({
    name: 'touch',
    description: 'Touch a place.',
    input: z.object({ target: z.union([z.string(), point]) }),
    run: ({ target }, { frames }) => (runs.push({ target, frames }), { success: true, touched: true }),
  });
const pictureIn = (body: object) =>
  Buffer.from(/(?:base64,|"data":")([\w+/=]{100,})/.exec(JSON.stringify(body))![1]!, 'base64');

test.each([
  ['Anthropic', loopbackAnthropic, {}],
  ['OpenAI Responses', loopbackOpenAI, { api: 'responses' }],
  ['OpenAI Chat', loopbackOpenAI, { api: 'chat' }],
])('%s: a point on a scaled picture reaches the robot in the camera’s pixels', async (_, serve, llm) => {
  let seen: any;
  const service = await serve([
    async (body) => ((seen = await find(pictureIn(body))), call('pick', { what: at(seen.u, seen.v) })),
    call('pick', { what: at(1500, 10) }),
    { text: 'Done.' },
  ]);
  const hooked: any[] = [];
  const { harness } = await configured(
    {
      ...arm(1920, 1080),
      llm: { ...service.llm, ...llm },
      controls: { approval: { tools: 'motion' }, sandbox: { pick: { 'what.u': { min: 1400 } } } },
    },
    [],
    { model: undefined, hooks: [{ beforeTool: (asked: any) => void hooked.push(asked.arguments.what) }] },
  );
  const on = ({ type, id }: any) =>
    type === 'approval_requested' && harness.send({ type: 'approval', id, approved: true });
  const { results, of } = await runTask(harness, { on });

  expect(seen).toMatchObject({ width: 1333, height: 750 });
  const [first, second] = service.requests.map((body) => JSON.stringify(body));
  expect(first).toContain('front (1333×750)');
  expect(first).not.toContain('1920');
  const { what } = results[0].got;
  expect(distance(what, { u: 1440, v: 270 })).toBeLessThan(1.5);
  expect([of('approval_requested')[0].arguments.what, ...hooked]).toEqual([what, what, what]);
  expect(second!.replaceAll('\\', '')).toContain(JSON.stringify(at(seen.u, seen.v)));
  // The approval was followed by a newer Observation.
  expect(of('observation').length).toBeGreaterThan(3);
  expect(results[0].frames).toEqual({ front: 'f1' });
  expect(results[1]).toMatchObject({ executed: false, reason: expect.stringContaining('which is 1333×750') });
});

test('a model that is sent no pictures cannot point', async () => {
  const service = await loopbackOpenAI([call('pick', { what: at(1, 1) }), { text: 'Done.' }]);
  const { harness } = await configured({ ...arm(), llm: { ...service.llm, images: false } }, [], { model: undefined });
  expect((await runTask(harness)).results[0]).toMatchObject({
    executed: false,
    reason: expect.stringContaining('You were shown no picture'),
  });
});

test('only a camera’s picture can be pointed at, and only inside it', async () => {
  const locate = (...points: unknown[]) => call('locate', { points });
  const { harness, model } = await configured(arm(), [
    locate(at(0, 0), 'front:639,479:bowl'),
    locate(at(5, 5, 'side')),
    locate(at(5, 5, 'block_1')),
    locate(at(5, 5, 'side')),
    locate(at(5, 5), at(640, 5)),
    locate(at(5, -1)),
  ]);
  const { results } = await runTask(harness);
  expect(model.requests[1].messages.at(-1).content).toContain('front (640×480), side (640×480), block_1 (640×480)');
  expect(results[0].got.points).toMatchObject([at(0, 0), at(639, 479, 'front', 'bowl')]);
  expect(results[1].frames).toEqual({ front: 'f2', side: 'marked' });
  expect(results.slice(2).map(({ executed, reason }) => executed === false && reason)).toEqual([
    expect.stringContaining('You can point at: front, side.'),
    expect.stringContaining('You can point at: front.'),
    expect.stringContaining('front:640,5 is outside its picture, which is 640×480'),
    expect.stringContaining('front:5,-1 is outside'),
  ]);
});

test('a text in the place of a point is a ref, and a point’s label is not', async () => {
  const picks = ['block_1', 'bowl_9', at(1, 2, 'front', 'block_1'), at(1, 2, 'front', 'block_9')];
  const { harness } = await configured(
    arm(),
    picks.map((what) => call('pick', { what })),
  );
  const { results } = await runTask(harness);
  expect(results.map(({ got, kind }) => kind ?? got.what)).toEqual(['track-7', 'unknown_ref', picks[2], picks[3]]);
  expect(results[0].frames).toBeUndefined();
});

test('each of two arms gets its own camera’s name back, and no point of the other’s', async () => {
  const { harness, model } = await configured(TWO_ARMS, [
    call('right_locate', { points: [at(1, 2, 'right_front')] }),
    call('right_pick', { what: at(3, 4, 'right_side') }),
    call('right_pick', { what: at(1, 2, 'left_front') }),
  ]);
  const { results } = await runTask(harness);
  expect(results[0].got.points).toMatchObject([at(1, 2)]);
  expect(results[0].frames).toEqual({ front: 'f1' });
  expect(model.requests[1].messages.at(-1).content).toContain('right_side (640×480)');
  expect(results[1]).toMatchObject({ got: { what: at(3, 4, 'side') }, frames: { side: 'marked' } });
  expect(results[2]).toMatchObject({ executed: false, reason: expect.stringContaining('start with right_') });
});

test('a TypeScript Tool gets the frames, and a user’s picture is nothing to point at', async () => {
  const runs: any[] = [];
  const visuals = [await visual('top', blank(40, 30).png(), 'a1')];
  const model = scripted(call('touch', { target: at(0, 0, 'photo') }), call('touch', { target: at(3, 4, 'top') }));
  const harness = await rig({ model, tools: [touch(runs)], observationProvider: { observe: () => ({ visuals }) } });
  await runTask(harness, { images: [{ ...PIXEL, name: 'photo' }] });
  expect(model.requests[0].messages.at(-1).content).toContain('top (40×30), photo (1×1)');
  expect(runs).toEqual([{ target: at(3, 4, 'top'), frames: { top: 'a1' } }]);
});

test('a hook that moves a point moves its mark, and two cameras of one name take none', async () => {
  const visuals = await Promise.all(['top', 'twin', 'twin'].map((name) => visual(name, blank(40, 30).png())));
  const harness = await rig({
    model: scripted(call('touch', { target: at(3, 4, 'top') }), call('touch', { target: at(3, 4, 'twin') })),
    tools: [touch()],
    hooks: [{ beforeTool: () => ({ rewrite: { target: at(9, 9, 'top') } }) }],
    observationProvider: { observe: () => ({ visuals }) },
  });
  const drawn: unknown[] = [];
  harness.onDetail((detail) => detail.type === 'pointed' && drawn.push(...detail.pictures[0]!.points));
  const { results } = await runTask(harness);
  expect(drawn).toEqual([at(3, 4, 'top'), at(9, 9, 'top')]);
  expect(results[1]).toMatchObject({ executed: false, reason: expect.stringContaining('You can point at: top.') });
});

test('a point is found at any depth, and only where the schema has its shape', () => {
  const step = z.object({
    to: point.optional(),
    get then_() {
      return z.array(step).optional();
    },
  });
  const near = z.object({ camera: z.string(), u: z.number(), v: z.number(), depth: z.number() });
  const schemaOf = (shape: any) => z.toJSONSchema(z.object(shape));
  const schema = schemaOf({ step, pair: z.tuple([z.string(), point]), named: z.record(z.string(), point), near });
  const input = {
    step: { then_: [{ then_: [{ to: at(1, 1) }] }] },
    pair: ['front:9,9', at(2, 2)],
    named: { a: at(3, 3) },
    near: { ...at(9, 9), depth: 1 },
  };
  expect(pointsIn(schema, input)).toEqual([at(1, 1), at(2, 2), at(3, 3)]);
  expect([{ step }, { near }].map((shape) => takesPoints(schemaOf(shape)))).toEqual([true, false]);
});

test('a size is read from each kind of picture, as it is shown', async () => {
  const image = () => blank(301, 200);
  const kinds = [image().png(), image().gif(), image().jpeg({ progressive: true }), image().webp()];
  kinds.push(image().webp({ lossless: true }), image().ensureAlpha(0.5).webp());
  kinds.push(blank(200, 301).withMetadata({ orientation: 6 }).jpeg());
  for (const kind of kinds) expect(sizeOf(await visual('a', kind))).toEqual({ width: 301, height: 200 });
  expect(sizeOf({ ...PIXEL, data: 'not a picture' })).toBeUndefined();
});

test('a point is printed as it is typed, and hides nothing', () => {
  const input = { a: at(223, 101), b: [at(1, 2, 'front', 'x y=\u001b'), at(3, 4)], c: { ...at(1, 2), force: 9 } };
  expect(showArguments(input)).toBe(
    'a=front:223,101 b="front:1,2:x y=\\u001b" b=front:3,4 c={"camera":"front","u":1,"v":2,"force":9}',
  );
});

test('Lark’s request for approval has the point drawn on its picture', async () => {
  const visuals = [await visual('front', blank(1600, 1200).png())];
  const model = scripted(call('touch', { target: at(1200, 300, 'front', '<b>&\uffff') }));
  const { lark, shown } = await deploy({
    config: { controls: { approval: { tools: 'motion' } } },
    decide: (request: any) => model.call(request, {}),
    parts: { tools: [touch()], observationProvider: { observe: () => ({ visuals }) } },
  });
  await lark.say(ANA, 'touch it');
  const [{ img_key }] = (await shown(ANA, 'Approval needed')).all('img');
  const ring = await find(lark.images.get(img_key)!, (red, green, blue) => red > 200 && green > 180 && blue < 90);
  expect(ring.width).toBe(800);
  expect(distance(ring, { u: 600, v: 150 })).toBeLessThan(2);
});
