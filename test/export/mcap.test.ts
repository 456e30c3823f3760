import { readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { exportMcap } from '../../src/store/mcap/export.ts';
import { imagesOf, listRunLogs } from '../../src/store/run-log/folder.ts';
import { eventsOf, folder } from '../cli/launch.ts';
import { recorded } from '../run-log/scratch.ts';
import { judging, PICK, pickTool, PIXEL, scripted } from '../support/rig.ts';
import { readMcap } from './read-mcap.ts';

async function picture(name: string, format: 'png' | 'jpeg' | 'webp' | 'gif', background: string) {
  const image = sharp({ create: { width: 8, height: 6, channels: 3, background } });
  return { name, mime_type: `image/${format}`, data: (await image.toFormat(format).toBuffer()).toString('base64') };
}

/** A pick that fails once, and then succeeds. */
const twoPicks = (parts: object = {}) =>
  recorded({
    model: scripted(PICK, PICK),
    tools: [pickTool()],
    evaluator: judging('failure'),
    observationProvider: { observe: () => ({ visuals: [PIXEL] }) },
    ...parts,
  });

async function exported(log: string) {
  const losses: string[] = [];
  await exportMcap(log, `${log}.mcap`, { onLoss: (problem) => losses.push(problem) });
  return { ...readMcap(`${log}.mcap`), losses };
}

test("Python's reader opens the demo's export, and decodes its pictures", async () => {
  const { dir, run } = folder();
  const events = eventsOf((await run(['demo', '--json'])).stdout);
  const [log] = await listRunLogs(join(dir, 'state/thea-harness/runs'));
  expect(await run(['export', log!, '--mcap', 'out/demo.mcap'])).toMatchObject({
    code: 0,
    stderr: 'Wrote out/demo.mcap.\n',
  });
  const { messages, on } = readMcap(join(dir, 'out/demo.mcap'));
  const seen = events.filter(({ type }) => type === 'observation').reduce((sum, { n_images }) => sum + n_images, 0);
  expect(seen).toBeGreaterThan(5);
  expect(messages.filter(({ topic, picture: it }) => topic.startsWith('/thea/camera/') && it)).toHaveLength(seen);
  const verdicts = events.filter(({ type }) => type.endsWith('verdict'));
  expect(on('/thea/verdicts').map(({ ms, body }) => [ms, body.message.split(':')[0]])).toEqual(
    verdicts.map(({ time, status }) => [Date.parse(time), status]),
  );
  expect(
    on('/thea/scene')
      .at(-1)
      .body.entities.map(({ id }) => id),
  ).toContainEqual(expect.stringMatching(/^bottle/));
  expect(on('/thea/charts/driver').map(({ body }) => body.message)).toContainEqual(expect.stringContaining('moving'));
});

test('each kind of picture keeps its pixels, under its camera, and evidence has topics of its own', async () => {
  const visuals = await Promise.all([
    picture('front', 'png', 'red'),
    picture('left wrist', 'jpeg', 'white'),
    picture('3rd', 'webp', 'black'),
    picture('map', 'gif', 'blue'),
  ]);
  const after = await picture('front', 'png', 'lime');
  const { log } = await twoPicks({
    observationProvider: { observe: () => ({ visuals }) },
    postExecutionObservationProvider: { capture: () => ({ visuals: [after] }) },
  });
  const { on } = await exported(log);
  const first = (topic: string) => ({ ...on(topic)[0].picture, told: on(topic)[0].body.format });
  const size = [8, 6];
  expect(first('/thea/camera/front')).toEqual({ told: 'png', format: 'PNG', size, pixel: [255, 0, 0] });
  expect(first('/thea/camera/left_wrist')).toEqual({ told: 'jpeg', format: 'JPEG', size, pixel: [255, 255, 255] });
  expect(first('/thea/camera/_3rd')).toEqual({ told: 'webp', format: 'WEBP', size, pixel: [0, 0, 0] });
  expect(first('/thea/camera/map')).toEqual({ told: 'png', format: 'PNG', size, pixel: [0, 0, 255] });
  expect(first('/thea/evidence/front').pixel).toEqual([0, 255, 0]);
  expect(on('/thea/verdicts').map(({ body }) => [body.name, body.level, body.message])).toEqual([
    ['pick_object', 4, 'failure: It slipped. seen'],
    ['pick_object', 2, 'success: seen'],
  ]);
});

test('the Scene Graph is boxes and a pose in the map frame', async () => {
  const cup = { ref: 'cup_1', label: 'cup', position: [1, 2, 3], size: [0.1, 0.2, 0.3], confidence: 1, age_sec: 0 };
  const snapshot = () => ({ objects: [cup], robot: { pose: { x: 4, y: 5, yaw: Math.PI }, holding: 'cup_1' } });
  const { on } = await exported((await twoPicks({ sceneGraph: { snapshot } })).log);
  expect(on('/thea/scene')[0].body).toMatchObject({
    deletions: [{ type: 1 }],
    entities: [
      {
        id: 'cup_1',
        frame_id: 'map',
        cubes: [{ pose: { position: { x: 1, y: 2, z: 3 } }, size: { x: 0.1, y: 0.2, z: 0.3 } }],
        metadata: expect.arrayContaining([{ key: 'held', value: 'true' }]),
      },
    ],
  });
  expect(on('/thea/robot_pose')[0].body.pose).toMatchObject({ position: { x: 4, y: 5 }, orientation: { z: 1 } });
});

test.each([
  ['a date', (ms: number) => new Date(ms).toISOString(), true],
  ['Unix seconds', (ms: number) => ms / 1000, true],
  ['Unix milliseconds', (ms: number) => ms, true],
  ['a step count', () => 3, false],
  ["a clock that is a day's drift off", (ms: number) => ms - 86_400_000, false],
])('captured_at as %s', async (_, write, counts) => {
  const taken = Date.now() - 2000;
  const observe = () => ({ visuals: [PIXEL], captured_at: write(taken) });
  const { log, of } = await twoPicks({ observationProvider: { observe } });
  const [{ ms, published_ms, body }] = (await exported(log)).on('/thea/camera/front');
  expect(ms).toBeGreaterThanOrEqual(Date.parse(of('user_message')[0].time));
  expect(ms).toBeLessThanOrEqual(Date.parse(of('model_response')[0].time));
  expect(published_ms).toBe(counts ? taken : ms);
  expect(body.timestamp.sec * 1000 + body.timestamp.nsec / 1e6).toBe(published_ms);
});

test('a log of the first release exports', async () => {
  const { log: files } = JSON.parse(readFileSync(new URL('../released/files/stored.json', import.meta.url), 'utf8'));
  const { on, losses } = await exported(
    join(
      folder(files).dir,
      Object.keys(files).find((name) => /runs/.test(name))!,
    ),
  );
  expect(losses).toEqual([]);
  expect(on('/thea/verdicts').map(({ body }) => body.message)).toContain('success: The cup is held.');
  expect(on('/thea/charts/turn').length).toBeGreaterThan(3);
});

test('a file of bare events exports, with a byte-order mark and CRLF', async () => {
  const { events, dir } = await twoPicks();
  const path = join(dir, 'events.jsonl');
  writeFileSync(path, `\uFEFF${events.map((event) => JSON.stringify(event)).join('\r\n')}`);
  expect((await exported(path)).on('/thea/events').map(({ body }) => body)).toEqual(JSON.parse(JSON.stringify(events)));
});

test('a damaged line or a missing picture loses only itself, and is reported', async () => {
  const after = await picture('front', 'png', 'lime');
  const { log } = await twoPicks({ postExecutionObservationProvider: { capture: () => ({ visuals: [after] }) } });
  const whole = await exported(log);
  const lines = eventsOf(readFileSync(log, 'utf8'));
  rmSync(join(imagesOf(log), lines.find(({ type }) => type === 'evidence').observation.visuals[0].file));
  const damage = [
    '{"type":"verd',
    '{"type":"sensed","scene":{"objects":7}}',
    '{"type":"chart_state","at":-1}',
    '{"type":"sensed","observation":{"visuals":[{"name":"x","file":"../other.png"}]}}',
  ];
  const texts = lines.map((line) => JSON.stringify(line));
  writeFileSync(log, texts.toSpliced(1, 0, ...damage).join('\n'));
  const { messages, losses } = await exported(log);
  expect(messages).toEqual(whole.messages.filter(({ topic }) => topic !== '/thea/evidence/front'));
  expect(losses).toEqual([
    ...[2, 3, 4].map((number) => expect.stringContaining(`Line ${number} is damaged`)),
    expect.stringContaining('"../other.png" is not the name of a stored picture'),
    expect.stringContaining('there is no such file'),
    expect.stringContaining('there is no such file'),
  ]);
});

test('a failed export names its cause, and leaves every file as it was', async () => {
  const text = readFileSync((await twoPicks()).log, 'utf8');
  const { dir, run, read } = folder({
    'run.jsonl': text,
    'bag.mcap': 'a recording of the robot',
    'notes.txt': 'not\na log\n',
    'newer.jsonl': text.replace('"version":1', '"version":2'),
    'check.jsonl': text.replace('"kind":"task"', '"kind":"counterexample"'),
  });
  symlinkSync('run.jsonl', join(dir, 'link.mcap'));
  const before = readdirSync(dir);
  for (const [log, file, cause] of [
    ['run.jsonl', 'run.jsonl', 'is not an earlier export'],
    ['run.jsonl', 'link.mcap', 'is not an earlier export'],
    ['run.jsonl', 'bag.mcap', 'is not an earlier export'],
    ['none.jsonl', 'a.mcap', 'there is no such file'],
    ['.', 'a.mcap', 'it is a folder'],
    ['notes.txt', 'a.mcap', 'is not a run log'],
    ['newer.jsonl', 'a.mcap', 'Upgrade Thea'],
    ['check.jsonl', 'a.mcap', 'is a counterexample'],
  ] as const)
    expect(await run(['export', log, '--mcap', file])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(cause),
    });
  expect(readdirSync(dir)).toEqual(before);
  expect([read('run.jsonl'), read('bag.mcap')]).toEqual([text, 'a recording of the robot']);
});

test('an export that is interrupted keeps the earlier one', async () => {
  const { log, dir } = await twoPicks();
  await exported(log);
  const earlier = readFileSync(`${log}.mcap`);
  rmSync(imagesOf(log), { recursive: true });
  const stop = new AbortController();
  const attempt = exportMcap(log, `${log}.mcap`, { onLoss: () => stop.abort(), signal: stop.signal });
  await expect(attempt).rejects.toThrow('was not written');
  expect(readFileSync(`${log}.mcap`).equals(earlier)).toBe(true);
  expect(readdirSync(dir).filter((name) => name.endsWith('.partial'))).toEqual([]);
});
