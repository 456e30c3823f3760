import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { defineTool, ModelError } from '../../src/index.ts';
import { call, judging, never, PICK, pickTool, PIXEL, rig, runTask, scripted, untilAborted } from '../support/rig.ts';

const look = (run: any = () => ({ success: true, seen: 'a cup' })) =>
  defineTool({ name: 'look', description: 'Look.', effect: 'read', run });
const saying = (text: string) => ({ reason: expect.stringContaining(text) });

describe('a Turn', () => {
  test('a response with no Tool Call completes the Task, and that Turn counts', async () => {
    const { done, events } = await runTask(
      await rig({ model: scripted(PICK, { text: 'I have it.' }), tools: [pickTool()] }),
    );
    expect(done).toMatchObject({
      type: 'done',
      task_status: 'completed',
      termination_reason: 'model_returned_no_tool_call',
      final_text: 'I have it.',
      turns: 2,
      last_verdict: 'success',
    });
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
    expect(new Set(events.map(({ task_id }) => task_id)).size).toBe(1);
  });

  test('tool_call reaches listeners before the Tool runs', async () => {
    const order: string[] = [];
    const harness = await rig({
      model: scripted(call('look')),
      tools: [look(() => ({ success: true, n: order.push('run') }))],
    });
    harness.actor.on('tool_call', () => order.push('tool_call'));
    await runTask(harness);
    expect(order).toEqual(['tool_call', 'run']);
  });

  test('of several calls the first runs, and the others get one_tool_per_turn', async () => {
    const pick = pickTool();
    const tool_calls = ['cup_1', 'cup_2', 'cup_3'].map((target) => ({
      id: 'same',
      name: 'pick_object',
      input: { target },
    }));
    const { of, results } = await runTask(await rig({ model: scripted({ tool_calls }), tools: [pick] }));
    expect(pick.runs).toEqual([{ target: 'cup_1', segment: 1 }]);
    expect(results.slice(1)).toMatchObject([1, 2].map(() => ({ kind: 'one_tool_per_turn', executed: false })));
    expect(new Set(of('tool_result').map(({ id }) => id)).size).toBe(3);
  });

  test.each([
    ['an unknown Tool', call('fly'), 'unknown_tool'],
    ['arguments of the wrong type', call('pick_object', { target: 7 }), 'invalid_tool_arguments'],
    [
      'an argument that the Tool does not take',
      call('pick_object', { target: 'a', speed: 0.1 }),
      'invalid_tool_arguments',
    ],
    ['arguments that are not JSON', call('pick_object', '{"target":"cup'), 'invalid_tool_arguments'],
    ['arguments that are no object', call('pick_object', '["cup_1"]'), 'invalid_tool_arguments'],
    ['whole arguments in a response that was cut off', { ...PICK, stop_reason: 'length' }, 'invalid_tool_arguments'],
    ['evaluate_run', call('evaluate_run', { run_id: 'r' }), 'internal_tool_not_model_callable'],
  ])('%s runs nothing', async (_, response, kind) => {
    const [pick, model] = [pickTool(), scripted(response)];
    const { results, done } = await runTask(await rig({ model, tools: [pick] }));
    expect(pick.runs).toEqual([]);
    expect(results).toMatchObject([{ success: false, kind, executed: false }]);
    expect(done.task_status).toBe('completed');
    expect(model.requests[1].messages[1].tool_calls[0].input).toBeTypeOf('object');
  });

  test('a JSON Schema is held to without coercion', async () => {
    const input = { type: 'object', properties: { m: { type: 'number', maximum: 1 } }, required: ['m'] };
    const tool = defineTool({ name: 'go', description: '', input, run: ({ m }) => ({ success: true, m }) });
    const model = scripted(call('go', { m: '0.5' }), call('go', { m: 2 }), call('go', { m: 0.5 }));
    const { results } = await runTask(await rig({ model, tools: [tool] }));
    expect(results).toMatchObject([saying('m must be number'), saying('m must be <= 1'), { success: true, m: 0.5 }]);
  });

  test.each([[undefined], ['ok'], [{ success: false }], [{ success: 'yes', n: 1 }], [{ success: true, n: 1n }]])(
    'a bad envelope is a tool_protocol_violation (%#)',
    async (envelope) => {
      const { results } = await runTask(await rig({ model: scripted(call('look')), tools: [look(() => envelope)] }));
      expect(results).toMatchObject([{ success: false, kind: 'tool_protocol_violation' }]);
    },
  );

  test('a read Tool that throws or hangs fails its Turn, and the robot is left alone', async () => {
    const steps = [() => Promise.reject(new Error('lens cap')), never];
    const model = scripted(call('look'), call('look'));
    const harness = await rig({ model, tools: [look(() => steps.shift()!())] }, { safety: { tool_timeout_sec: 0.05 } });
    const { results, of } = await runTask(harness);
    expect(results).toMatchObject([{ kind: 'tool_error', ...saying('lens cap') }, { kind: 'tool_timeout' }]);
    expect(of('halt')).toEqual([]);
  });

  test.each([
    ['throws', () => Promise.reject(new Error('camera unplugged'))],
    ['hangs', never],
    ['has nothing', () => null],
    ['has only facts', () => ({ facts: { secret: 1 } })],
  ])('when the Observation provider %s, the model is told, reads run, and motions are refused', async (_, observe) => {
    const [pick, model] = [pickTool(), scripted(PICK, call('look'))];
    const parts = { model, tools: [pick, look()], observationProvider: { observe } };
    const { results, of } = await runTask(await rig(parts, { safety: { observation_timeout_sec: 0.05 } }));
    expect(of('observation')[0].status).toBe('unavailable');
    expect(model.requests[0].messages.at(-1).content).toMatch(/Unavailable/);
    expect(results).toMatchObject([{ kind: 'observation_unavailable' }, { success: true }]);
    expect(pick.runs).toEqual([]);
  });
});

describe('evaluation', () => {
  test('the evaluator gets the filled post-condition and the evidence, and the model gets neither', async () => {
    const [evaluator, model] = [judging(), scripted({ ...PICK, text: 'Grabbing.' })];
    const observation = { summary: 'a hand', facts: { held: 'SECRET' } };
    const sensing = {
      observationProvider: { observe: () => observation },
      postExecutionObservationProvider: { capture: () => observation },
    };
    const { results } = await runTask(await rig({ model, tools: [pickTool()], evaluator, ...sensing }));
    expect(evaluator.requests).toMatchObject([{ post_condition: 'The gripper holds cup_1.', observation }]);
    expect(results[0].evaluator_verdict).toEqual({ status: 'success', evidence: ['seen'] });
    expect(JSON.stringify(model.requests)).not.toMatch(/SECRET|gripper holds/);
  });

  test('with no run_id there is no verdict; with one, even a reported failure is judged', async () => {
    const returns = [
      { success: true, n: 1 },
      { success: false, reason: 'Stalled.', run_id: 'r' },
    ];
    const { results, of } = await runTask(
      await rig({ model: scripted(PICK, PICK), tools: [pickTool({ run: () => returns.shift() })] }),
    );
    expect(results).toMatchObject([{ kind: 'missing_evaluation_run_id' }, { success: false, reason: 'Stalled.' }]);
    expect(of('verdict')).toMatchObject([{ run_id: 'r', turn: 2 }]);
  });

  test('a Tool cannot give itself a verdict', async () => {
    const tool = look(() => ({ success: true, n: 1, evaluator_verdict: { status: 'success' } }));
    const { results } = await runTask(await rig({ model: scripted(call('look')), tools: [tool] }));
    expect(results).toEqual([{ success: true, n: 1 }]);
  });

  test.each([
    ['process'],
    [{ status: 'great', evidence: [] }],
    [{ status: 'failure', evidence: [] }],
    [{ status: 'success' }],
    [() => null],
  ])('the verdict %j for a plain Tool is an evaluator_protocol_violation', async (verdict) => {
    const pick = pickTool();
    const { of } = await runTask(await rig({ model: scripted(PICK), tools: [pick], evaluator: judging(verdict) }));
    expect(of('verdict')).toMatchObject([
      { status: 'failure', kind: 'evaluator_protocol_violation', failure_reason: expect.any(String) },
    ]);
    expect(pick.runs).toHaveLength(1);
  });

  test('process runs the next segment with no decision in between, until the segments run out', async () => {
    const pick = pickTool();
    const parts = { model: scripted(PICK), tools: [pick], evaluator: judging('process', 'process', 'process') };
    const { of, results, done } = await runTask(
      await rig(parts, { evaluation: { segment_tools: ['pick_object'], max_segments: 3 } }),
    );
    expect(pick.runs.map(({ segment }) => segment)).toEqual([1, 2, 3]);
    expect(of('verdict').map(({ status }) => status)).toEqual(['process', 'process', 'failure']);
    expect(results).toMatchObject([{ success: false, kind: 'segment_budget_exhausted' }]);
    expect(done).toMatchObject({ task_status: 'completed', turns: 2, last_verdict: 'failure' });
  });

  test('the judging is tried twice more, and the motion never', async () => {
    const pick = pickTool();
    const evaluator = judging(
      new Error('down'),
      never,
      'success',
      new Error('down'),
      never,
      new Error('down'),
      'success',
    );
    const { results } = await runTask(
      await rig({ model: scripted(PICK, PICK), tools: [pick], evaluator }, { evaluation: { timeout_sec: 0.05 } }),
    );
    expect(evaluator.requests).toHaveLength(6);
    expect(pick.runs).toHaveLength(2);
    expect(results).toMatchObject([{ success: true }, { kind: 'evaluator_unavailable', ...saying('unknown') }]);
  });

  test.each([
    ['{"status":"success","evidence":["held"]}', undefined],
    ['```json\n{"status":"success","evidence":["held"]}\n```', undefined],
    ['It looks like a success to me.', 'evaluator_protocol_violation'],
  ])('the model evaluator is sent three views, and reads %j', async (text, kind) => {
    const model = scripted(PICK, { text, usage: { input_tokens: 5, output_tokens: 2 } });
    const postExecutionObservationProvider = { capture: () => ({ visuals: [PIXEL, PIXEL, PIXEL, PIXEL] }) };
    const { of, done } = await runTask(
      await rig({ model, tools: [pickTool()], evaluator: undefined, postExecutionObservationProvider }),
    );
    expect(of('verdict')[0].kind).toBe(kind);
    expect(model.requests[1].messages[0].images).toHaveLength(3);
    expect(JSON.stringify(model.requests[1])).not.toContain('Bring me');
    expect(done.usage).toEqual({ input_tokens: 5, output_tokens: 2 });
  });

  test.each([
    [{ tools: [look()] }, { required_tools: ['look'] }, /no post-condition/],
    [{ tools: [pickTool()] }, { required_tools: ['pick_objet'] }, /nearest is "pick_object"/],
    [{ tools: [pickTool()], postExecutionObservationProvider: undefined }, {}, /nothing gives its evidence/],
    [
      { tools: [pickTool({ name: 'move_base', input: z.object({}) })] },
      { segment_tools: ['move_base'] },
      /cannot be a segment Tool/,
    ],
  ])('a set-up that could not be judged is refused at start (%#)', async (parts, evaluation, message) => {
    await expect(rig({ model: scripted(), ...parts }, { evaluation })).rejects.toThrow(message);
  });
});

describe('budgets', () => {
  test('the Turn budget', async () => {
    const { done } = await runTask(await rig({ model: { call: () => PICK }, tools: [pickTool()] }), { maxTurns: 3 });
    expect(done).toMatchObject({ task_status: 'aborted', termination_reason: 'turn_budget_exhausted', turns: 3 });
  });

  test('failures count in a row: a motion resets the count, and a read does not', async () => {
    const slip = pickTool({ name: 'slip', run: () => ({ success: false, reason: 'Out of reach.', run_id: 'r' }) });
    const fail = call('slip', { target: 'x' });
    const model = scripted(fail, PICK, fail, call('look'), fail);
    const { done } = await runTask(await rig({ model, tools: [slip, pickTool(), look()] }), { failureBudget: 2 });
    expect(done).toMatchObject({ termination_reason: 'failure_budget_exhausted', turns: 5 });
  });

  test('instant actors do not starve a timer', async () => {
    const harness = await rig({ model: { call: () => call('look') }, tools: [look()] });
    const { done } = await runTask(harness, { maxTurns: 1_000_000, signal: AbortSignal.timeout(1) });
    expect(done.termination_reason).toBe('cancelled');
  });
});

describe('a decision', () => {
  test('an empty response is retried on fresh evidence, and then the Task fails', async () => {
    const { done, of } = await runTask(await rig({ model: { call: () => ({ text: ' ' }) } }));
    expect(of('model_error').map(({ retrying }) => retrying)).toEqual([true, true, false]);
    expect(of('observation')).toHaveLength(3);
    expect(done).toMatchObject({ termination_reason: 'model_call_failed', turns: 1 });
  });

  test('a passing error and a hang are retried; any other error is not', async () => {
    const model = scripted(new ModelError('transient', 'busy', { retryAfterMs: 1 }), never, new Error('bad key'));
    const { done } = await runTask(await rig({ model }, { llm: { timeout_sec: 0.05, max_retries: 5 } }));
    expect(model.requests).toHaveLength(3);
    expect(done).toMatchObject({ termination_reason: 'model_call_failed', error: 'bad key' });
  });

  test('a cancel interrupts the wait before a retry', async () => {
    const harness = await rig({ model: scripted(new ModelError('transient', 'busy', { retryAfterMs: 3_600_000 })) });
    const { done } = await runTask(harness, {
      on: ({ type }: any) => type === 'model_error' && harness.send({ type: 'cancel' }),
    });
    expect(done.termination_reason).toBe('cancelled');
  });

  test('a cancel aborts the call, and its late answer runs nothing', async () => {
    const pick = pickTool();
    const late = (_: unknown, { signal }: any) => {
      queueMicrotask(() => harness.send({ type: 'cancel' }));
      return untilAborted(signal).catch(() => PICK);
    };
    const harness = await rig({ model: scripted(late), tools: [pick] });
    const { done, of } = await runTask(harness);
    expect(done.termination_reason).toBe('cancelled');
    expect([...of('model_response'), ...pick.runs]).toEqual([]);
  });

  test.each([
    [{ text: 'Half a sen', stop_reason: 'max_tokens' }, 'model_stop_max_tokens', 0],
    [{ ...PICK, stop_reason: 'refusal' }, 'model_stop_refusal', 1],
  ])('%j ends the Task and runs nothing', async (response, reason, calls) => {
    const pick = pickTool();
    const { done, results } = await runTask(await rig({ model: scripted(response), tools: [pick] }));
    expect(done).toMatchObject({ task_status: 'aborted', termination_reason: reason });
    expect(results).toHaveLength(calls);
    expect(pick.runs).toEqual([]);
  });

  test('text is streamed', async () => {
    const stream = (_: unknown, { onText }: any) => (['Do', 'ne.'].forEach((part) => onText(part)), { text: 'Done.' });
    const { of } = await runTask(await rig({ model: scripted(stream) }));
    expect(of('text_delta').map(({ text }) => text)).toEqual(['Do', 'ne.']);
  });
});
