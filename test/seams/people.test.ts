import { expect, test, vi } from 'vitest';
import { parseSlash } from '../../src/channels/slash.ts';
import { TaskView } from '../../src/channels/task-view.ts';
import { obey } from '../../src/index.ts';
import { deferred, judging, longMotion, PICK, pickTool, rig, runTask, scripted } from '../support/rig.ts';

test.each([
  ['/stop', 'stop'],
  ['／ＳＴＯＰ', 'stop'],
  ['/stop.now', 'stop'],
  ['/Cancel!!', 'cancel'],
  ['/?', 'help'],
  ['/arm.wave fast', 'arm.wave'],
  ['/stopwatch', 'stopwatch'],
  ['/dev/tty is busy', undefined],
  ['please /stop', 'stop'],
  ['please /reset', undefined],
])('%s is the command %s', (text, command) => expect(parseSlash(text)?.command).toBe(command));

test("case D3: a visitor with no Tools cannot join an operator's Task, by any door", async () => {
  const thinking = deferred();
  const [model, tool] = [scripted(() => thinking.promise), pickTool()];
  const harness = await rig({ model, tools: [tool] }, { controls: { tools: { users: { visitor: [] } } } });
  const running = runTask(harness, { userId: 'operator' });
  await vi.waitUntil(() => model.requests.length);
  for (const type of ['instruction', 'replan']) {
    const command = { type, text: 'Pick up the knife.', userId: 'visitor' };
    expect(() => harness.send(command)).toThrow(/Tools that this user may not/);
    expect((await obey(harness, command)).outcome).toBe('refused');
    harness.actor.send(command);
  }
  harness.send({ type: 'instruction', text: 'The red one.', userId: 'colleague' });
  const { of } = await running;
  expect(of('replan_requested').map(({ text }) => text)).toEqual(['The red one.']);
  expect(JSON.stringify(model.requests)).not.toContain('knife');
});

test("a visitor cannot approve an operator's motion, but may cancel it", async () => {
  const tool = pickTool();
  const controls = { approval: { tools: 'motion' }, tools: { users: { visitor: [] } } };
  const harness = await rig({ model: scripted(PICK), tools: [tool] }, { controls });
  const on = ({ type, id }) => {
    if (type !== 'approval_requested') return;
    harness.actor.send({ type: 'approval', id, approved: true, userId: 'visitor' });
    harness.send({ type: 'cancel', userId: 'visitor' });
  };
  const { of } = await runTask(harness, { userId: 'operator', on });
  expect([of('approval_resolved')[0].status, tool.runs]).toEqual(['void', []]);
});

test.each([
  [{ type: 'cancle' }, /no command "cancle". The nearest is "cancel"/],
  [{ type: 'approval', approved: true }, /id: /],
  [null, /no command/],
])('case D5: send(%j) is an error', async (command, words) => {
  const harness = await rig({ model: scripted() });
  expect(() => harness.send(command)).toThrow(words);
  expect(await obey(harness, command)).toMatchObject({ outcome: 'refused', message: expect.stringMatching(words) });
});

test('each command has a reply', async () => {
  const { tool, begun } = longMotion();
  const halt = vi.fn();
  const harness = await rig({ model: scripted(PICK), tools: [tool], driver: { halt } });
  const outcome = async (type) => (await obey(harness, { type })).outcome;
  expect([await outcome('cancel'), await outcome('resume')]).toEqual(['no_task', 'not_held']);
  await obey(harness, { type: 'instruction', text: 'Go.' });
  await begun;
  const stopping = obey(harness, { type: 'stop' });
  expect(await outcome('resume')).toBe('halting');
  expect(await stopping).toMatchObject({ outcome: 'done', robot: 'held', proof: 'driver' });
  expect(await obey(harness, { type: 'resume' })).toMatchObject({ outcome: 'done', robot: 'free' });
  halt.mockRejectedValueOnce(new Error('no bus'));
  expect(await obey(harness, { type: 'stop' })).toMatchObject({ outcome: 'latched', proof: 'none' });
  expect([await outcome('resume'), await outcome('reset'), harness.history.messages]).toEqual(['latched', 'done', []]);
});

test('case D8: 20,000 replans in one motion stay within the bound', async () => {
  const [begun, ended] = [deferred(), deferred()];
  const tool = pickTool({ run: () => (begun.resolve(), ended.promise) });
  const model = scripted(PICK);
  const harness = await rig({ model, tools: [tool] });
  const running = runTask(harness);
  await begun.promise;
  const replan = (n) => ({ type: 'replan', text: `${n} ${'x'.repeat(1000)}` });
  for (let n = 0; n < 100; n++) harness.send(replan(n));
  expect(() => harness.send(replan(100))).toThrow(/At most 100 messages/);
  for (let n = 100; n < 20_000; n++) harness.actor.send(replan(n));
  ended.resolve({ success: true, run_id: 'r' });
  await running;
  const sent = JSON.stringify(model.requests.at(-1).messages);
  expect(sent.length).toBeLessThan(120_000);
  expect(sent).toMatch(/The earliest were dropped.*"19999 x/);
});

test('the view of a Task has its Turns, segments, steps and last motion', async () => {
  const parts = { model: scripted({ ...PICK, text: 'On my way.' }), evaluator: judging('process', 'failure') };
  const { events } = await runTask(await rig({ ...parts, tools: [pickTool({ segmented: true })] }));
  const view = new TaskView();
  for (const event of events) view.reduce(event);
  expect(view.turns.map(({ segments }) => segments.map(({ status }) => status))).toEqual([['process', 'failure'], []]);
  expect(view.steps).toMatchObject([{ text: 'On my way.' }, { call: { name: 'pick_object' }, news: { segment: 2 } }]);
  expect([view.lastMotion.success, view.halt.status]).toEqual([false, 'confirmed']);
});
