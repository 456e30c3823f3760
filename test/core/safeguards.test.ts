/** Safeguards outside the charts whose loss no scenario elsewhere would show. */
import { open } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createActor } from 'xstate';
import { Hardware } from '../../src/actors/hardware-driver/hardware.ts';
import { refuseCreep } from '../../src/actors/safety/base-safety.ts';
import { checkBounds } from '../../src/actors/safety/controls.ts';
import { createTask } from '../../src/embed.ts';
import { defineTool, parseConfig } from '../../src/index.ts';
import { entriesIn, forever, halt, intent, journalOf, scratch, storeIn } from '../journal/state-folder.ts';
import { call, deferred, judging, never, PICK, pickTool, rig, runTask, scripted } from '../support/rig.ts';

async function drive(input: object, parts: object, config: object) {
  const run = vi.fn(() => ({ success: true }));
  const schema = { type: 'object', properties: { direction: {}, distance_m: {} } };
  const tools = [defineTool({ name: 'move_base', description: '', input: schema, run })];
  await runTask(await rig({ model: scripted(call('move_base', input)), tools, ...parts }, config));
  return run.mock.calls.length;
}
const clearanceOf = (metres: number) => ({ forward_m: metres, backward_m: metres, left_m: metres, right_m: metres });

test('an intent is not taken as written until the disk has synced it', async () => {
  const dir = scratch();
  const store = storeIn(dir);
  await store.acquire(forever);
  const file = await open(import.meta.filename);
  const sync = vi
    .spyOn(Object.getPrototypeOf(file), 'datasync')
    .mockRejectedValueOnce(new Error('the disk has failed'));
  onTestFinished(() => (sync.mockRestore(), file.close()));
  await expect(store.append(intent('a'))).rejects.toThrow('the disk has failed');
  expect(entriesIn(journalOf(dir))).toEqual([]);
});

test.each([
  [halt('unconfirmed'), /latched: a jam/],
  [{ type: 'held', reason: 'a hand' }, /held: a hand/],
])(
  'what another process writes after the lease was taken refuses the intent, and the last look: %j',
  async (entry, why) => {
    const dir = scratch();
    const store = storeIn(dir);
    await store.acquire(forever);
    await storeIn(dir).append(entry as any);
    await expect(store.append(intent('a'))).rejects.toThrow(why);
    await expect(store.assertMayMove()).rejects.toThrow(why);
  },
);

test('a halt, and its proof, wait for every part of the robot', async () => {
  const hardware = new Hardware(parseConfig({}).robot, async () => false);
  let x = 0;
  onTestFinished(hardware.attach({ halt() {} }));
  onTestFinished(hardware.attach({ halt: () => sleep(20).then(() => false), positions: () => ({ x: x++ }) }));
  await expect(hardware.halt()).rejects.toThrow(/false/);
  expect(await hardware.monitor.prove(AbortSignal.timeout(5000), false)).toBe('moving');
});

test('a host that dies between segments has the robot halted', async () => {
  const [judging, stop] = [deferred(), vi.fn()];
  const task = createTask({
    model: scripted(PICK),
    tools: [pickTool({ segmented: true })],
    driver: { halt: stop },
    postExecutionObservationProvider: { capture: () => ({ summary: 'A cup.' }) },
    evaluator: { evaluate: () => (judging.resolve(), never()) },
  });
  onTestFinished(() => task.close());
  const host = createActor(task, { input: { text: 'Go.' } }).start();
  await judging.promise;
  expect(stop).not.toHaveBeenCalled();
  host.stop();
  await vi.waitFor(() => expect(stop).toHaveBeenCalled());
});

test.each([
  [0.09, 0],
  [0.1, 1],
  [0.5, 1],
  [0.51, 0],
])('the sandbox has both ends: %s m runs %s times', async (distance_m, runs) => {
  const controls = { sandbox: { move_base: { distance_m: { min: 0.1, max: 0.5 } } } };
  const parts = { baseClearanceProvider: { read: () => clearanceOf(2) } };
  expect(await drive({ direction: 'forward', distance_m }, parts, { controls })).toBe(runs);
});

test('clearance that has grown old during the hooks is read again', async () => {
  let metres = 2;
  const hooks = [{ beforeTool: () => sleep(60).then(() => void (metres = 0)) }];
  const parts = { hooks, baseClearanceProvider: { read: () => clearanceOf(metres) } };
  expect(
    await drive({ direction: 'forward', distance_m: 1 }, parts, { safety: { stale_reading_sec: 0.03, poll_hz: 0 } }),
  ).toBe(0);
});

test.each([
  [{ 'pose.z': { min: 0 } }, { pose: { z: '1' } }, 'pose.z must be at least 0, but it was "1".'],
  [{ 'pose.z': { max: 1 } }, { pose: null }, 'pose.z must be at most 1, but it was left out.'],
  [{ grip: { one_of: ['soft', 'firm'] } }, { grip: 'crush' }, 'grip must be one of soft, firm, but it was "crush".'],
  [{ grip: { one_of: ['soft', 'firm'] }, 'pose.z': { max: 1 } }, { grip: 'firm', pose: { z: 1 } }, undefined],
])('the sandbox %j, given %j', (bounds, input, block) => {
  const config = parseConfig({ controls: { sandbox: { pick_object: bounds } } });
  expect(checkBounds(pickTool(), input, config, new Map())?.block).toBe(block);
});

test.each([0, -1, '1', null])('a base does not move by %j m', async (distance_m) => {
  const parts = { baseClearanceProvider: { read: () => clearanceOf(2) } };
  expect(await drive({ direction: 'forward', distance_m }, parts, {})).toBe(0);
});

test('a drive is not started towards a side that is tight or unseen, nor where the watch last halted it', () => {
  const navigate: any = { name: 'navigate_to', effect: 'motion', base: 'navigate' };
  const blocked = (clearance: object, haltedOn?: any) =>
    refuseCreep(navigate, {}, { value: { ...clearanceOf(2), ...clearance } }, parseConfig({}), haltedOn)?.block;
  expect(blocked({ travel_direction: 'left', left_m: null })).toContain('left is unknown');
  expect(blocked({ left_m: 0.04 }, 'left')).toContain('left fell to 0.04');
  expect([blocked({ left_m: 0.04 }), blocked({}, 'left')]).toEqual([undefined, undefined]);
});

test('a motion does not start without an Observation', async () => {
  const tools = [pickTool()];
  const observationProvider = { observe: () => Promise.reject(new Error('no camera')) };
  const { results } = await runTask(await rig({ model: scripted(PICK), tools, observationProvider }));
  expect([results[0].kind, tools[0].runs]).toEqual(['observation_unavailable', []]);
});

test('a verdict of failure ends a motion that is not in segments, with no halt', async () => {
  const driver = { halt: vi.fn() };
  await runTask(await rig({ model: scripted(PICK), tools: [pickTool()], evaluator: judging('failure'), driver }));
  expect(driver.halt).not.toHaveBeenCalled();
});
