import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { recordLine } from '../../src/channels/record-line.ts';
import { checkRun } from '../../src/check/index.ts';
import { defineTool, userTools } from '../../src/index.ts';
import { call, deferred, judging, never, PICK, pickTool, PIXEL, rig, runTask, scripted } from '../support/rig.ts';

const GOAL = 'The cup is on the table.';
const DONE = { text: 'Done. The cup is on the table.\n[JOB DONE]' };
const TASK = { evaluation: { task: true } };

/** Each Observation has a number, so that a test can tell which one the judge got. */
function camera() {
  let frames = 0;
  return { observe: () => ({ summary: `frame ${++frames}`, visuals: [{ ...PIXEL, name: 'head' }] }) };
}

async function run(parts: any, config: any = {}, options: any = {}) {
  const all = { model: scripted(), evaluator: judging(), tools: [pickTool()], observationProvider: camera(), ...parts };
  const harness = await rig(all, config);
  const ran = await runTask(harness, { ...options, on: (event: any) => options.on?.(event, harness) });
  expect(checkRun(ran.events)).toEqual([]);
  return { ...ran, ...all, harness, line: recordLine(ran.done) };
}

describe('with no goal', () => {
  it('a claim is unverified, and no evaluator is asked', async () => {
    const { done, line, evaluator } = await run({ model: scripted(DONE) });
    expect(done).toMatchObject({ task_status: 'completed', outcome: 'unverified', motions: 0 });
    expect(line).toBe('Unverified: no motion ran, no goal to verify.');
    expect(evaluator.requests).toEqual([]);
  });

  it('steps that all succeeded do not make it achieved, and a call of three segments is one motion', async () => {
    const tools = [pickTool({ segmented: true })];
    const { line } = await run({ model: scripted(PICK, PICK), tools, evaluator: judging('process', 'process') });
    expect(line).toBe('Unverified: 2 motions, no goal to verify.');
  });

  it('a last verdict of failure is not achieved', async () => {
    const { done, line } = await run({ model: scripted(PICK, DONE), evaluator: judging('failure') });
    expect(done).toMatchObject({ task_status: 'completed', outcome: 'not_achieved' });
    expect(line).toBe('Not achieved: 1 motion, the last verdict was failure.');
  });

  it.each([
    ['a hook', PICK, { hooks: [{ beforeTool: () => ({ block: 'no' }) }] }, {}],
    ['its schema', call('pick_object', { target: 1 }), {}, {}],
    ['the allow-list', PICK, {}, { controls: { tools: { allow: [] } } }],
    ['read-only mode', PICK, {}, { controls: { effects: 'read_only' } }],
  ])('a motion that %s refused is not achieved', async (_, decision, parts, config) => {
    const { done } = await run({ model: scripted(decision, DONE), ...parts }, config);
    expect(done).toMatchObject({ outcome: 'not_achieved', outcome_reason: 'no_motion_ran', motions: 0 });
  });
});

describe('a goal', () => {
  it('is judged on evidence from after the report, without the words of the model', async () => {
    const { done, line, evaluator, model } = await run({ model: scripted(PICK, DONE) }, {}, { goal: GOAL });
    expect(done).toMatchObject({ outcome: 'achieved', last_verdict: 'success', turns: 2 });
    expect(line).toBe('Achieved: 1 motion, goal verified.');
    expect(evaluator.requests[1]).toMatchObject({
      post_condition: GOAL,
      goal: [GOAL],
      observation: { summary: 'frame 3' },
      before: { summary: 'frame 1' },
    });
    expect(JSON.stringify(evaluator.requests)).not.toMatch(/Done\.|Bring me/);
    expect(JSON.stringify(model.requests)).not.toContain('"The cup is on');
  });

  it('sends a false claim back with the reason, and keeps the prefix of each request', async () => {
    const model = scripted(DONE, PICK, DONE);
    const { done, of } = await run({ model, evaluator: judging('failure') }, {}, { goal: GOAL });
    expect(of('goal_verdict')).toMatchObject([
      { status: 'failure', reason: 'It slipped.', goes_on: true },
      { status: 'success', goes_on: false },
    ]);
    expect(model.requests[1].messages.at(-2).content).toMatch(/not met: It slipped\.\nThe goal: The cup/);
    expect(done).toMatchObject({ outcome: 'achieved', motions: 1, turns: 3 });
    for (const [at, next] of model.requests.slice(1).entries()) {
      const { messages, ...resident } = model.requests[at];
      expect(next).toMatchObject(resident);
      expect(next.messages.slice(0, messages.length - 1)).toEqual(messages.slice(0, -1));
    }
  });

  it.each(['failure', 'process'])('sends it back at most twice after %s', async (word) => {
    const { done, model } = await run({ evaluator: judging(word, word, word, word) }, {}, { goal: GOAL });
    expect(model.requests).toHaveLength(3);
    expect(done).toMatchObject({ task_status: 'completed', outcome: 'not_achieved', outcome_reason: 'goal_not_met' });
  });

  it('ends as completed when no Turn is left to go on with', async () => {
    const { done } = await run({ evaluator: judging('failure') }, {}, { goal: GOAL, maxTurns: 1 });
    expect(done).toMatchObject({ task_status: 'completed', outcome: 'not_achieved' });
  });

  it.each([
    'I cannot: there is no cup.',
    'Sorry, I can’t reach it.',
    'Il n’y a pas de tasse.\n[JOB NOT DONE]',
    '我无法拿到杯子。',
  ])('ends at once on "%s"', async (text) => {
    const { done } = await run({ model: scripted({ text }), evaluator: judging('failure') }, {}, { goal: GOAL });
    expect(done).toMatchObject({ outcome: 'not_achieved', turns: 1, claim: 'not_done' });
  });

  it.each(['Done! I cannot think why it was hard.', 'It is there. I could not find anything else to do.'])(
    'is sent back after "%s", which admits nothing',
    async (text) => {
      const { done } = await run({ model: scripted({ text }), evaluator: judging('failure') }, {}, { goal: GOAL });
      expect(done.turns).toBe(2);
    },
  );

  it.each([
    ['I cannot find it.', 'goal_disputed'],
    ['Done. At first I could not grasp it.', 'goal_verified'],
  ])('that the evaluator passes after "%s" is %s', async (text, outcome_reason) => {
    expect((await run({ model: scripted({ text }) }, {}, { goal: GOAL })).done).toMatchObject({ outcome_reason });
  });

  it.each([
    ['throws', { evaluator: judging(...Array(3).fill(new Error('no link'))) }, 'no link'],
    ['hangs', { evaluator: { evaluate: never } }, 'no answer in time'],
    ['gives no verdict', { evaluator: judging({ status: 'fine' }) }, 'no valid verdict'],
    [
      'contradicts itself',
      { evaluator: judging({ status: 'success', evidence: [], failure_reason: 'no cup' }) },
      'no valid',
    ],
    ['has no Observation', { observationProvider: { observe: () => null } }, 'no Observation'],
    [
      'has no sensor',
      { observationProvider: undefined, postExecutionObservationProvider: undefined, tools: [] },
      'no Obs',
    ],
  ])('is unverified, and nothing goes on, when the evaluator %s', async (_, parts, why) => {
    const { done, of } = await run(parts, { evaluation: { timeout_sec: 0.02 } }, { goal: GOAL });
    expect(of('goal_verdict')).toMatchObject([{ status: 'unknown', reason: expect.stringContaining(why) }]);
    expect(done).toMatchObject({ task_status: 'completed', outcome: 'unverified', turns: 1 });
  });

  it('is not judged in a dry run', async () => {
    const { line, evaluator } = await run(
      { model: scripted(PICK) },
      { controls: { effects: 'dry_run' } },
      { goal: GOAL },
    );
    expect([line, evaluator.requests]).toEqual(['Unverified: no motion ran, this was a dry run.', []]);
  });

  it('is not achieved by a verdict that a cancel overtook', async () => {
    const verdict = deferred<any>();
    const on = (event: any, harness: any) => {
      if (event.type === 'cancel_requested') verdict.resolve({ status: 'success', evidence: [] });
      if (event.type === 'observation' && event.summary === 'frame 2') harness.send({ type: 'cancel' });
    };
    const { done } = await run({ evaluator: judging(() => verdict.promise) }, {}, { goal: GOAL, on });
    expect(done).toMatchObject({ termination_reason: 'cancelled', outcome: 'unverified' });
  });

  it('is not forced on a model whose user has since said something else', async () => {
    const on = (event: any, harness: any) =>
      event.type === 'tool_call' && harness.send({ type: 'replan', text: 'Leave it' });
    const { of } = await run(
      { model: scripted(PICK), evaluator: { evaluate: () => judging('failure').evaluate({}) } },
      {},
      { goal: GOAL, on },
    );
    expect(of('goal_verdict')).toMatchObject([{ goal: GOAL, status: 'failure', goes_on: false }]);
  });

  it.each([[''], [' '], [3]])('%j is refused', async (goal) => {
    const harness = await rig({ model: scripted() });
    await expect(harness.run('Go', { goal } as any)).rejects.toThrow('A goal must be text');
  });
});

describe('with evaluation.task', () => {
  it('the goal is the instruction with its corrections, also one that comes while it is judged', async () => {
    const on = (event: any, harness: any) =>
      event.summary === 'frame 2' && harness.send({ type: 'instruction', text: 'No, the plate' });
    const { done, of, evaluator, model } = await run({ evaluator: judging(never) }, TASK, { on });
    expect(evaluator.requests.at(-1).goal).toEqual(['Bring me the cup', 'No, the plate']);
    expect(of('goal_verdict')).toMatchObject([{ goal: 'Bring me the cup\nThen the user said: No, the plate' }]);
    expect(done).toMatchObject({ outcome: 'achieved', turns: 2 });
    // Case O8.
    expect(model.requests[1].messages.at(-2).content).toContain('No, the plate');
  });

  it("has the user's answers, and not the model's questions", async () => {
    const model = scripted(call('query_user', { question: 'Which cup?' }));
    const on = (event: any, harness: any) => event.type === 'question' && harness.send({ type: 'answer', text: 'Red' });
    const { evaluator } = await run({ model, tools: userTools() }, TASK, { on });
    expect(evaluator.requests[0].goal).toEqual(['Bring me the cup', 'Red']);
  });

  it.each([
    ['What is on the table?', 'question'],
    ['Is the drawer open? How many cups do you see?', 'question'],
    ['Can you put the cup on the table?', 'goal_not_met'],
    ['Where is the cup? Bring it here.', 'goal_not_met'],
    ['Is there any chance you could grab the cup?', 'goal_not_met'],
    ['Is it possible to move the cup?', 'goal_not_met'],
  ])('"%s" with no motion is %s', async (text, outcome_reason) => {
    const { done } = await run({ evaluator: judging('failure', 'failure', 'failure') }, TASK, { text });
    expect(done).toMatchObject({
      outcome_reason,
      outcome: outcome_reason === 'question' ? 'unverified' : 'not_achieved',
    });
  });

  it.each([
    ['question', 'question'],
    ['unknown', 'goal_not_judged'],
  ])('a model that judges may answer %s', async (status, outcome_reason) => {
    const model = scripted({ text: 'A cup.' }, { text: JSON.stringify({ status, evidence: [] }) });
    const { done } = await run({ model, evaluator: undefined }, TASK, { text: '桌上有什么' });
    expect(done).toMatchObject({ outcome: 'unverified', outcome_reason, turns: 1 });
  });
});

describe('the judge of a step', () => {
  const sceneGraph = {
    snapshot: () => ({
      objects: ['red', 'blue'].map((colour, at) => ({
        ref: `cube_${at + 1}`,
        label: `${colour} cube`,
        position: [0, 0, 0],
        confidence: 1,
        age_sec: 0,
      })),
    }),
    image: () => ({ ...PIXEL, name: 'crop' }),
    idOf: (ref: string) => `track-${ref.at(-1)}7`,
  };
  const pickCube = call('pick_object', { target: 'cube_2' });
  const verdict = (status: string) => ({ text: JSON.stringify({ status, evidence: [] }) });

  it('cases O1 and O2: is told the call, what a ref means, how it was before, and whether more will run', async () => {
    const run_ = (_: unknown, { segment }: any) => ({ success: true, run_id: 'r', more_to_run: segment < 2 });
    const model = scripted({ ...pickCube, text: 'My plan' }, verdict('process'), verdict('success'));
    await run({ model, evaluator: undefined, sceneGraph, tools: [pickTool({ segmented: true, run: run_ })] });
    const [first, second] = model.requests.slice(1, 3).map(({ messages }: any) => messages[0]);
    expect(first.content.split('\n')).toEqual([
      'Post-condition: The gripper holds cube_2.',
      'Action: pick_object {"target":"cube_2"}',
      'The policy has more to run.',
      'cube_2 is: blue cube, with the id track-27',
      'Before: frame 1',
      'Evidence: evidence of r',
      'Views, in order: head, before; cube_2, as it was seen earlier',
    ]);
    expect(first.images).toHaveLength(2);
    expect(second.content).toContain('The policy has finished.');
  });

  it.each([
    [true, false],
    [undefined, true],
  ])('case O3: with ground_truth %s, a model is shown the facts: %s', async (ground_truth, shown) => {
    const model = scripted(PICK, verdict('success'));
    const capture = () => ({ summary: 'A cup.', facts: { task_success: true }, ground_truth });
    await run({ model, evaluator: undefined, postExecutionObservationProvider: { capture } });
    expect(JSON.stringify(model.requests[1]).includes('task_success')).toBe(shown);
  });

  it.each([
    ['The gripper is empty.', 'failure'],
    ['夹爪是空的', 'failure'],
    [['empty'], 'failure'],
    ['', 'success'],
    [null, 'success'],
    ['N/A', 'success'],
  ])('case O4: a success with the failure_reason %j is a %s', async (failure_reason, status) => {
    const evaluator = judging({ status: 'success', evidence: [], failure_reason });
    const [{ kind, ...judged }] = (await run({ model: scripted(PICK), evaluator })).of('verdict');
    expect([judged.status, kind]).toEqual([status, status === 'failure' ? 'evaluator_protocol_violation' : undefined]);
  });

  it.each([
    [{ target: 'apple_1' }, false],
    [{ targets: ['cube_1', 'cube_9'] }, false],
    [{ beside: 'cube_9' }, false],
    [{ target: 'cube_1', grip: 'pose_2' }, true],
    [{ target: 'kitchen' }, true],
    [{ destination: 'dock_1' }, true],
  ])('case O6: a motion with %j runs: %s', async (input, runs) => {
    const [word, words] = [z.string().optional(), z.array(z.string()).optional()];
    const shape = z.object({
      target: word,
      targets: words,
      beside: word,
      grip: word,
      destination: z.enum(['dock_1']).optional(),
    });
    const move = { name: 'move', description: 'Move.', input: shape, run: () => ({ success: true, ok: 1 }) };
    const resultWith = async (knownRefsOnly?: boolean) =>
      (await run({ model: scripted(call('move', input)), sceneGraph, tools: [defineTool({ ...move, knownRefsOnly })] }))
        .results[0];
    const refused = { kind: 'unknown_ref', executed: false, reason: expect.stringContaining('are: cube_1, cube_2.') };
    expect(await resultWith(true)).toMatchObject(runs ? { success: true } : refused);
    expect(await resultWith()).toMatchObject({ success: true });
  });
});

describe('what the model reads', () => {
  it('has each reason once, and no run_id of a judged call', async () => {
    const { model } = await run({ model: scripted(PICK), evaluator: judging('failure') });
    expect(JSON.parse(model.requests[1].messages[2].content)).toEqual({
      success: false,
      kind: 'evaluation_failed',
      reason: 'It slipped.',
      evaluator_verdict: { status: 'failure', evidence: ['seen'] },
    });
  });

  it.each([
    ['Speak French.', /^You control a robot.*\n\nSpeak French\.$/s],
    [{ replace: 'Speak French.' }, /^Speak French\.$/],
  ])('context.system_prompt %j', async (system_prompt, expected) => {
    expect((await run({}, { context: { system_prompt } })).model.requests[0].system).toMatch(expected);
  });
});

it('each report has all its attempts at a verdict, whatever the one before it used', async () => {
  const busy = new Error('busy');
  const evaluator = judging(busy, busy, 'failure', busy, busy);
  const { done } = await run({ model: scripted(DONE, DONE), evaluator }, {}, { goal: GOAL });
  expect(done.outcome).toBe('achieved');
});
