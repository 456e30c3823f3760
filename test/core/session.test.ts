import { describe, expect, test, vi } from 'vitest';
import { createHarness, ToolRegistry, userTools } from '../../src/index.ts';
import { parseConfig } from '../../src/config/parse-config.ts';
import { call, judging, PICK, pickTool, PIXEL, rig, runTask, scripted, untilAborted } from '../support/rig.ts';

function sceneGraph() {
  const objects = [
    { ref: 'cup_1', label: 'red cup', position: [1.04, -0.01, 0.8], confidence: 0.9, age_sec: 0 },
    {
      ref: 'drawer_1',
      label: 'drawer',
      position: [2, 0, 0.5],
      confidence: 1,
      age_sec: 12,
      state: 'closed',
      contents: null,
    },
  ];
  return {
    refresh: vi.fn(),
    update: vi.fn(),
    snapshot: () => ({ objects, robot: { pose: { x: 0, y: 0, yaw: Math.PI / 2 }, holding: null } }),
    relations: (subject: string) => ['on', 'near'].map((relation) => ({ subject, relation, object: 'drawer_1' })),
    image: (ref: string) => ({ ...PIXEL, name: ref }),
  };
}
const stored = ({ messages }: any) => messages.filter(({ refreshed }: any) => !refreshed);

test('Resident context stays the same, Refreshed comes last and is never stored, Accumulated lasts until a reset', async () => {
  const model = scripted(PICK);
  const observe = ({ turn }: any) => ({ summary: `view ${turn}`, visuals: [PIXEL] });
  const harness = await rig({ model, tools: [pickTool()], observationProvider: { observe } });
  await runTask(harness, { text: 'first', images: [{ ...PIXEL, name: 'photo' }] });
  await runTask(harness, { text: 'second' });
  const [one, two, three] = model.requests;
  expect([three.system, three.tools]).toEqual([one.system, one.tools]);
  expect(one.messages.at(-1).images.map(({ name }: any) => name)).toEqual(['front', 'photo']);
  expect(two.messages.at(-1)).toMatchObject({
    refreshed: true,
    content: expect.stringContaining('view 2'),
    images: [PIXEL],
  });
  expect(stored(three).map(({ role }: any) => role)).toEqual(['user', 'user', 'assistant', 'user']);
  expect(harness.history.messages.slice(0, 4).map(({ role }) => role)).toEqual([
    'user',
    'assistant',
    'tool',
    'assistant',
  ]);
  expect(JSON.stringify(harness.history.messages)).not.toMatch(/view \d|iVBOR/);
  await harness.reset();
  expect(harness.history.messages).toEqual([]);
});

describe('the Scene Graph', () => {
  test('is refreshed each Turn, and changed only by a success', async () => {
    const graph = sceneGraph();
    const model = scripted(PICK, PICK);
    await runTask(
      await rig({
        model,
        tools: [pickTool({ segmented: true })],
        sceneGraph: graph,
        evaluator: judging('failure', 'process'),
      }),
    );
    expect(graph.refresh).toHaveBeenCalledTimes(3);
    expect(graph.update.mock.calls).toMatchObject([
      [{ name: 'pick_object', arguments: { target: 'cup_1' }, result: { run_id: 'run-3' } }, {}],
    ]);
    expect(model.requests[0].messages.at(-1).content).toContain(
      [
        'Robot: at (0.00, 0.00), facing 90°, holding nothing',
        '- cup_1: red cup; at (1.04, -0.01, 0.80)',
        '- drawer_1: drawer; at (2.00, 0.00, 0.50); last seen 12 s ago; closed; contents unknown',
      ].join('\n'),
    );
  });

  test('answers its two queries, and a picture lasts for one decision', async () => {
    const model = scripted(
      call('get_image', { obj: 'cup_1' }),
      call('get_object_relations', { obj: 'cup_1', relation: 'on' }),
      call('get_image', { obj: 'cup_9' }),
    );
    const { results } = await runTask(await rig({ model, sceneGraph: sceneGraph() }));
    expect(model.requests.map(({ messages }) => messages.at(-1).images.length)).toEqual([0, 1, 0, 0]);
    expect(results[1].relations).toEqual([{ subject: 'cup_1', relation: 'on', object: 'drawer_1' }]);
    expect(results[2].kind).toBe('scene_graph_ref_not_found');
  });
});

describe('a replan', () => {
  const replan = (harness: any) => harness.send({ type: 'replan', text: 'The blue one!' });

  test('drops a decision that began before it, which spends the Turn', async () => {
    const pick = pickTool();
    const model = scripted((_: unknown, { signal }: any) => {
      queueMicrotask(() => replan(harness));
      return untilAborted(signal).catch(() => PICK);
    });
    const harness = await rig({ model, tools: [pick] });
    const { done } = await runTask(harness);
    expect(pick.runs).toEqual([]);
    expect(done.turns).toBe(2);
    expect(stored(model.requests[1]).map(({ content }: any) => content)).toEqual(['Bring me the cup', 'The blue one!']);
  });

  test('lets the segment finish and be judged, ends the call, and follows its result in the history', async () => {
    const pick = pickTool({ segmented: true, run: () => (replan(harness), { success: true, run_id: 'r' }) });
    const model = scripted(PICK);
    const harness = await rig({ model, tools: [pick], evaluator: judging('process') });
    const { results, of } = await runTask(harness);
    expect(of('verdict')).toHaveLength(1);
    expect(results).toMatchObject([{ kind: 'superseded' }]);
    expect(stored(model.requests[1]).map(({ role }: any) => role)).toEqual(['user', 'assistant', 'tool', 'user']);
  });
});

describe('people', () => {
  const ASK = call('query_user', { question: 'Which?', candidate_refs: ['cup_1'] });
  async function asked(command: any, timeoutMs = 60_000) {
    const harness = await rig({ model: scripted(ASK), tools: userTools({ timeoutMs }), sceneGraph: sceneGraph() });
    return runTask(harness, { on: ({ type, id }: any) => type === 'question' && harness.send(command(id)) });
  }

  test('a question carries its candidates, and waits for the answer', async () => {
    const { of, results } = await asked((id: string) => ({ type: 'answer', id, text: 'red' }));
    expect(of('question')).toMatchObject([{ question: 'Which?', visuals: [{ name: 'cup_1' }] }]);
    expect(results).toEqual([{ success: true, answer: 'red' }]);
  });

  test.each([
    [{ type: 'answer', text: null }, 'query_user_cancelled'],
    [{ type: 'answer', id: 'an earlier one', text: 'red' }, 'query_user_timeout'],
    [{ type: 'cancel' }, 'cancelled'],
    [{ type: 'replan', text: 'Never mind.' }, 'model_returned_no_tool_call'],
  ])('after %j the Task ends with %s', async (command, reason) => {
    expect((await asked(() => command, 100)).done.termination_reason).toBe(reason);
  });

  test('notify_user does not wait', async () => {
    const model = scripted(call('notify_user', { message: 'Mind the arm.', notification_type: 'warning' }));
    const { of } = await runTask(await rig({ model, tools: userTools() }));
    expect(of('say')).toMatchObject([{ text: 'Mind the arm.', notification_type: 'warning' }]);
  });
});

test('a pause waits before the motion; then evidence and hooks are fresh; a step ends with its Turn', async () => {
  const [pick, beforeTool] = [pickTool(), vi.fn()];
  const harness = await rig({ model: scripted(PICK, PICK), tools: [pick], hooks: [{ beforeTool }] });
  const runsAtPause: number[] = [];
  harness.send({ type: 'pause' });
  const { of } = await runTask(harness, {
    on: ({ type, status }: any) => {
      if (type === 'pause' && status === 'paused')
        harness.send({ type: runsAtPause.push(pick.runs.length) === 1 ? 'step' : 'continue' });
    },
  });
  expect(runsAtPause).toEqual([0, 1]);
  expect(of('observation').map(({ turn }) => turn)).toEqual([1, 1, 2, 3]);
  expect(beforeTool).toHaveBeenCalledTimes(3);
});

describe('misuse', () => {
  test('gets an error that names the cause', async () => {
    await expect(createHarness({}, { model: {} } as any)).rejects.toThrow(/no model/);
    expect(() => new ToolRegistry([pickTool(), pickTool()])).toThrow(/Two Tools are named "pick_object"/);
    expect(() => pickTool({ effect: 'write' })).toThrow(/use read, message or motion/);
    const harness = await rig({ model: scripted() });
    await expect(harness.run(' ')).rejects.toThrow(/not empty/);
    await expect(harness.run('x'.repeat(100_001))).rejects.toThrow(/limit is 100000/);
    await expect(harness.run('go', { maxTurns: 0 })).rejects.toThrow(/maxTurns/);
    const running = harness.run('go');
    await expect(harness.run('go')).rejects.toThrow(/already running/);
    expect((await running).task_status).toBe('completed');
    await harness.close();
    await expect(harness.run('go')).rejects.toThrow(/closed/);
  });

  test('a listener that throws does not stop the Task', async () => {
    const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
    const harness = await rig({ model: scripted(PICK), tools: [pickTool()] });
    harness.onEvent(() => JSON.parse('{'));
    expect((await harness.run('go')).task_status).toBe('completed');
    expect(logged).toHaveBeenCalled();
    logged.mockRestore();
  });

  test('the configuration names the nearest key, keeps sections of its own, and reads empty ones as unset', () => {
    expect(() => parseConfig({ safety: { halt_timeout: 1 } })).toThrow(/safety.halt_timeout: .* "halt_timeout_sec"/);
    expect(() => parseConfig({ saftey: {} })).toThrow(/Did you mean "safety"/);
    expect(() => parseConfig({ evaluation: { post_conditions: { pick: null } } })).toThrow(/post_conditions.pick/);
    expect(() => parseConfig({ controls: { tools: { users: { guest: null } } } })).toThrow(/users.guest/);
    expect(() => parseConfig({ controls: { sandbox: { go: { speed: { max: null } } } } })).toThrow(/needs min, max/);
    const config = parseConfig({ llm: null, safety: { poll_hz: null }, arm: { port: null } });
    expect(config).toMatchObject({ safety: { poll_hz: 10 }, arm: { port: null } });
    expect(parseConfig(config)).toEqual(config);
  });
});
