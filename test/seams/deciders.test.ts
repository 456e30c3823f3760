import { expect, test, vi } from 'vitest';
import { createHarness, type Decider, singleCall } from '../../src/index.ts';
import { call, judging, PICK, pickTool, rig, scripted } from '../support/rig.ts';

/** A whole new decider, from the library's exports alone: it tries each target until one has been picked. */
function firstOf(...targets: string[]): Decider {
  return {
    name: 'first-of',
    decide: ({ result }) =>
      result?.success || !targets.length ? { text: 'That is all.' } : call('pick_object', { target: targets.shift() }),
  };
}

test('a new decider needs no model, and is under the limits and the judge that its Task is given', async () => {
  const [tool, halt] = [pickTool(), vi.fn()];
  const harness = await createHarness(
    { controls: { sandbox: { pick_object: { target: { one_of: ['cup_1', 'cup_2', 'cup_3'] } } } } },
    { tools: [tool], driver: { halt }, postExecutionObservationProvider: { capture: () => ({ summary: 'cups' }) } },
  );
  const decider = firstOf('knife_1', 'cup_1', 'cup_2', 'cup_3');
  const ending = await harness.startTask({ instruction: 'A cup.', decider, judge: judging('failure', 'success') });
  expect(ending).toMatchObject({ task_status: 'completed', last_verdict: 'success', turns: 4 });
  expect(tool.runs.map(({ target }) => target)).toEqual(['cup_1', 'cup_2']);

  const bounded = { instruction: 'Another.', decider: firstOf('cup_3', 'cup_1'), judge: judging('failure') };
  expect(await harness.startTask({ ...bounded, limits: { maxTurns: 1 } })).toMatchObject({
    termination_reason: 'turn_budget_exhausted',
  });
  await harness.close();
});

test('with neither a model nor a judge, an instruction is refused, and so is a motion that needs a verdict', async () => {
  const tool = pickTool();
  const capture = () => ({ summary: 'cups' });
  const harness = await createHarness({}, { tools: [tool], postExecutionObservationProvider: { capture } });
  await expect(harness.run('A cup.')).rejects.toThrow('There is no model');
  const ending = await harness.startTask({ instruction: 'A cup.', decider: firstOf('cup_1') });
  expect([ending.outcome_reason, tool.runs]).toEqual(['no_motion_ran', []]);
  await harness.close();
});

test("a decider and a judge last for one Task, and only a person's call reaches a Tool that is kept from models", async () => {
  const [tool, model, evaluator] = [pickTool({ byHand: true }), scripted(PICK), judging()];
  const harness = await rig({ model, tools: [tool], evaluator });
  const decider = singleCall('pick_object', { target: 'cup_1' });
  const first = await harness.startTask({ instruction: 'By hand.', decider, judge: judging('failure'), id: 'mine' });
  expect(first).toMatchObject({ task_id: 'mine', last_verdict: 'failure' });
  expect([model.requests.length, tool.runs.length]).toEqual([0, 1]);
  await harness.run('Now you.');
  expect([model.requests.length, tool.runs.length]).toEqual([2, 1]);
});

test('neither a command nor a model can set what only a decider may', async () => {
  const model = scripted({ text: 'Done.', goal: { text: 'Anything.' } });
  const harness = await rig({ model, evaluator: judging() });
  const decide = vi.fn();
  const done = new Promise((resolve) => harness.onEvent((event) => event.type === 'done' && resolve(event)));
  harness.send({ type: 'instruction', text: 'Go.', options: { decider: { decide } } } as any);
  expect(await done).toMatchObject({ outcome_reason: 'no_goal' });
  expect(decide).not.toHaveBeenCalled();
});

test.each([
  [{ limits: { maxTurns: NaN } }, 'limits.maxTurns'],
  [{ limits: { modelTimeoutMs: Infinity } }, 'limits.modelTimeoutMs'],
  [{ limits: { max_turns: 1 } }, 'max_turns'],
  [{ userId: 'ana' }, 'userId'],
  [{ signal: new AbortController() }, 'signal'],
  [{ judge: () => {} }, 'evaluate()'],
  [{ id: '../up' }, 'id: use'],
  [{ tools: [{ ...pickTool(), effect: undefined }] }, 'same name and effect'],
  [{ tools: [pickTool({ name: 'other' })] }, 'same name and effect'],
])('a Task with %j does not start', async (options, words) => {
  const harness = await rig({ model: scripted(PICK), tools: [pickTool()], evaluator: judging() });
  expect(() => harness.startTask({ instruction: 'Go.', ...options } as any)).toThrow(words);
  expect(harness.busy).toBe(false);
});

test('an id is used once, and a limit that is undefined keeps its default', async () => {
  const harness = await rig({ model: scripted(), tools: [pickTool()], evaluator: judging() });
  const decider = { decide: () => call('no_such_tool') };
  const options = { instruction: 'Go.', decider, id: 'job', limits: { failureBudget: undefined } };
  expect(await harness.startTask(options)).toMatchObject({ termination_reason: 'failure_budget_exhausted', turns: 20 });
  expect(() => harness.startTask(options)).toThrow('has had a Task with the id');
});

test('run refuses a decider, and does not hand the Task to the model', async () => {
  const model = scripted(PICK);
  const harness = await rig({ model, tools: [pickTool()], evaluator: judging() });
  await expect(harness.run('Go.', { decider: firstOf() } as any)).rejects.toThrow('Use startTask');
  await expect(harness.runStream('Go.', { max_turns: 1 } as any).next()).rejects.toThrow('no option "max_turns"');
  expect(model.requests).toEqual([]);
});
