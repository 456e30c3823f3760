import { createHash } from 'node:crypto';
import sharp from 'sharp';
import { describe, expect, it, vi } from 'vitest';
import { createWorld, DEMO, plannerModel } from '../../src/sim/index.ts';
import { call, scripted } from '../support/rig.ts';
import { sharedWorld } from './home.ts';

const start = sharedWorld();

/** The pixels of a picture that are mostly this channel. */
async function pixelsOf(channel: number, { data }: any): Promise<number> {
  const rgb = await sharp(Buffer.from(data, 'base64')).removeAlpha().raw().toBuffer();
  let count = 0;
  for (let at = 0; at < rgb.length; at += 3)
    if ([1, 2].every((other) => rgb[at + channel]! > 1.8 * rgb[at + ((channel + other) % 3)]!)) count++;
  return count;
}

describe('the demo', () => {
  it('shows a failure, a retry and a success, the same each time', async () => {
    const first = await start(DEMO.seed);
    const { verdicts, report } = await first.run(DEMO.instruction);
    expect(verdicts.join()).toContain('pick_object failure,pick_object success,navigate_to process');
    expect([report, first.placeOf('bottle')]).toEqual(['I put the green bottle on the table.', 'table']);
    const truth = first.world.truth();
    await (await start(DEMO.seed)).run(DEMO.instruction);
    expect(first.world.truth()).toEqual(truth);
  });

  it.each([1, 2, 3])('works on seed %i, and the base touches nothing', async (seed) => {
    const { run, world } = await start(seed);
    expect(world.truth().objects.bottle.place).not.toBe('table');
    await run(DEMO.instruction);
    expect(world.truth()).toMatchObject({ bumps: 0, objects: { bottle: { place: 'table', upright: true } } });
  });
});

describe('the world', () => {
  it('moves the objects with the seed, and refuses one that is not a whole number', async () => {
    const positions = async (seed: number) => (await start(seed)).world.truth().objects.bottle.position;
    expect(await positions(1)).not.toEqual(await positions(2));
    await expect(createWorld({ seed: 1.5 })).rejects.toThrow('use a whole number');
  });

  it('starts seeds 0 to 100 as version 0.1.0 did, also after a scene', async () => {
    const { world } = await start(1, {}, {}, 'striped-tins');
    const starts = [];
    for (let seed = 0; seed <= 100; seed++) starts.push(await world.reset(seed).then(() => world.truth()));
    const text = JSON.stringify(starts, (_, value) => (typeof value === 'number' ? value.toFixed(4) : value));
    expect(createHash('sha256').update(text).digest('hex').slice(0, 12)).toBe('81a150402614');
    await expect(world.reset(1, 'garden' as any)).rejects.toThrow('There is no scene "garden". The scenes are: plain,');
  });

  it('gives look-alikes no text that tells them apart', async () => {
    const leftIsFull = new Set();
    for (const seed of [1, 2, 3, 4]) {
      const model = scripted(call('navigate_to', { target: 'counter_1' }));
      const { run, world } = await start(seed, { model }, {}, 'white-cups');
      await run('Look');
      const { content } = model.requests[1].messages.at(-1);
      const xs = Array.from(content.matchAll(/white cup; on counter_1 at \((\S+),/g), ([, x]: any) => Number(x));
      expect([xs.length, xs[0]! < xs[1]!, /full|empty|coffee/.test(content)]).toEqual([2, true, false]);
      const { full_cup, empty_cup } = world.truth().objects;
      leftIsFull.add(full_cup!.position[0] < empty_cup!.position[0]);
    }
    expect(leftIsFull.size).toBe(2);
  });

  it('says which tops have not been looked at, and where a thing was', async () => {
    const model = scripted(call('get_object_relations', { obj: 'shelf_1' }));
    const { results } = await (await start(DEMO.seed, { model })).run('Look');
    expect(model.requests[0].messages.at(-1).content).toMatch(/shelf_1: .*top not looked at/);
    expect(results[0]).toMatchObject({ relations: [], note: expect.stringContaining('has not been looked at') });

    let brief = '';
    const watched = {
      call: (request: any, options: any) => (
        (brief = request.messages.at(-1).content),
        plannerModel().call(request, options)
      ),
    };
    await (await start(DEMO.seed, { model: watched })).run(DEMO.instruction);
    expect(brief).toMatch(/bottle_1: green bottle; on table_1 at .*; was on shelf_1 at \(-2\.\d\d, /);
    expect(brief).not.toMatch(/shelf_1: .*not looked at/);
  });

  it('says why a drawer did not open, and what helps', async () => {
    const [go, open] = ['navigate_to', 'open_drawer'].map((name) => call(name, { target: 'drawer_1' }));
    const closer = call('move_base', { direction: 'forward', distance_m: 0.12 });
    const { results } = await (await start(23, { model: scripted(go, closer, open, go, open, open) })).run('Open it');
    expect(results[2].reason).toMatch(/stands too close, and leaves the drawer no room to slide. navigate_to drawer_1/);
    expect(results[4].reason).toMatch(/the fingers missed the handle. Another try may work/);
    expect(results[5].success).toBe(true);
  });

  it('counts the steps of all segments of a drive', async () => {
    const { run, world } = await start(1, { model: scripted(call('navigate_to', { target: 'table_1' })) });
    const { results, verdicts } = await run('Go');
    expect(verdicts.length).toBeGreaterThan(1);
    expect(results[0].steps).toBe(Math.round(world.truth().time_sec * 25));
  });

  it('tells the model nothing of the key until the drawer has been pulled open', async () => {
    const target = { target: 'drawer_1' };
    const turn = call('navigate_to', { target: 'cabinet_1' });
    const model = scripted(turn, call('pick_object', { target: 'key_1' }), call('open_drawer', target));
    const { run, world } = await start(1, { model });
    const { results } = await run('Look in there');
    expect(results[1].kind).toBe('scene_graph_ref_not_found');
    expect(JSON.stringify(model.requests[1])).not.toMatch(/\bkey/);
    expect(model.requests[1].messages.at(-1).content).toContain('closed; contents unknown');
    expect(model.requests[3].messages.at(-1).content).toContain('open; contains key_1');
    expect(world.truth().drawer_m).toBeGreaterThan(0.27);
  });

  it('shows the model the cups, its Embodiment Profile and its Skill', async () => {
    const model = scripted(call('navigate_to', { target: 'counter_1' }), call('get_image', { obj: 'cup_1' }));
    await (await start(1, { model })).run('Look');
    const { system, messages } = model.requests.at(-1);
    const [front, wrist, cup] = messages.at(-1).images;
    expect([front.name, wrist.name, cup.name]).toEqual(['front', 'wrist', 'cup_1']);
    expect(await pixelsOf(2, front)).toBeGreaterThan(60);
    expect((await pixelsOf(0, cup)) + (await pixelsOf(2, cup))).toBeGreaterThan(1500);
    expect(system).toMatch(/Base Footprint/);
    expect(system).toMatch(/fetch-and-place/);
  });

  it('has a lidar by which base safety stops a move at the margin', async () => {
    const forward = { direction: 'forward', distance_m: 5 };
    const model = scripted(
      ...[{ ...forward, mode: 'check_only' }, forward, forward].map((input) => call('move_base', input)),
    );
    const { run, world } = await start(1, { model });
    const [checked, moved, blocked] = (await run('Go')).results;
    expect(moved.moved_m).toBeCloseTo(checked.clearance.forward_m - 0.05, 1);
    expect([blocked.kind, world.truth().bumps]).toEqual(['base_safety_blocked', 0]);
  });

  it('navigates away from where a move left it, close to the furniture', async () => {
    const model = scripted(
      call('move_base', { direction: 'forward', distance_m: 5 }),
      call('navigate_to', { target: 'table_1' }),
    );
    const { run, world } = await start(1, { model });
    expect([(await run('Go')).done.last_verdict, world.truth().bumps]).toEqual(['success', 0]);
  });

  it('refuses, without moving, what cannot be done from here', async () => {
    const model = scripted(
      call('pick_object', { target: 'table_1' }),
      call('open_drawer', { target: 'table_1' }),
      call('navigate_to', { target: 'moon_1' }),
      call('move_base', { direction: 'turn_left', distance_m: 1 }),
    );
    const { run, world } = await start(1, { model });
    const kinds = (await run('Try')).results.map(({ kind }) => kind);
    expect(kinds).toEqual(['not_graspable', 'not_a_drawer', 'scene_graph_ref_not_found', 'invalid_tool_arguments']);
    expect(world.truth().time_sec).toBe(0);
  });

  it('keeps what the user configured', async () => {
    const { world } = await start(1);
    const own = { safety: { poll_hz: 3 }, skills: { dir: 'mine' }, embodiment_profile_file: 'mine.md' };
    expect(world.configure(own)).toMatchObject(own);
    expect(world.configure({}).safety.poll_hz).toBe(0);
  });
});

describe('with slippery fingers', () => {
  const slippery = sharedWorld({ padFriction: 0.02 });

  it('no grasp holds, and the planner gives up and says so', async () => {
    const { run, placeOf } = await slippery(1);
    const { report, done } = await run(DEMO.instruction);
    expect(report).toMatch(/^I cannot move the bottle. I tried 5 times/);
    expect([done.last_verdict, placeOf('bottle')]).toEqual(['failure', 'counter']);
  });
});

describe('without evaluation', () => {
  const unjudged = sharedWorld({ evaluate: false });

  it('a miss goes unnoticed, and the report claims nothing', async () => {
    const { run, placeOf } = await unjudged(DEMO.seed);
    const { verdicts, results, report } = await run(DEMO.instruction);
    expect([verdicts, results.every(({ success }) => success), placeOf('bottle')]).toEqual([[], true, 'shelf']);
    expect(report).toBe('I tried to put the green bottle on the table, but nothing checked that it worked.');
  });

  it('a grasp that holds still gets the job done', async () => {
    const { run, placeOf } = await unjudged(1);
    await run(DEMO.instruction);
    expect(placeOf('bottle')).toBe('table');
  });
});

describe('in real time', () => {
  const live = sharedWorld({ realTime: true });

  it('draws the room during a motion, and stands still after a cancel', async () => {
    const model = scripted(
      call('move_base', { direction: 'forward', distance_m: 1 }),
      call('navigate_to', { target: 'table_1' }),
    );
    const { run, world } = await live(1, { model }, { safety: { halt_timeout_sec: 30 } });
    const before = await world.roomView();
    const clearance = async () => (await world.parts.baseClearanceProvider!.read({ signal: controller.signal }))!;
    const controller = new AbortController();
    const task = run('Go', { signal: controller.signal });
    await vi.waitFor(async () => expect((await clearance()).travel_direction).toBe('forward'), { timeout: 30_000 });
    const during = world.roomView();
    controller.abort();
    const { done, of } = await task;
    expect([done.termination_reason, of('halt').at(-1).status]).toEqual(['cancelled', 'confirmed']);
    expect((await clearance()).travel_direction).toBeNull();
    expect((await during).data).not.toBe(before.data);
    expect(await pixelsOf(2, before)).toBeGreaterThan(30);
  });
});

it('a closed world says so, and its halt still resolves', async () => {
  const world = await createWorld();
  await world.close();
  await expect(world.roomView()).rejects.toThrow('the world is closed');
  await expect(world.parts.driver!.halt()).resolves.toBeUndefined();
  expect(plannerModel().name).toContain('not a language model');
});
