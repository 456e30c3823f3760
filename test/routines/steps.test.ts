import { describe, expect, test } from 'vitest';
import { checkRun } from '../../src/check/index.ts';
import { obey } from '../../src/index.ts';
import { seeded } from '../../src/sim/world/random.ts';
import { recorded } from '../replay/base.ts';
import { call, judging, runTask, untilAborted } from '../support/rig.ts';
import { pick, place, plan, table } from './table.ts';

const BOTH = plan(pick('cup_1'), place('bowl_1'), pick('cup_2'), place('bowl_1'));

test('each step is a Turn with its own checks and verdict, and the model gets one record', async () => {
  const hooked: string[] = [];
  const hooks = [{ beforeTool: ({ name }: any) => void hooked.push(name) }];
  const { harness, model, done, record } = await table({ decisions: [BOTH], parts: { hooks } });
  const { events, of } = await runTask(harness);
  expect(done).toEqual(['pick cup_1', 'place bowl_1', 'pick cup_2', 'place bowl_1']);
  expect([model.requests.length, hooked.length, of('verdict').length, of('observation').length]).toEqual([2, 5, 4, 6]);
  expect(model.requests[1].messages.map(({ role }: any) => role)).toEqual(['user', 'assistant', 'tool', 'user']);
  expect(record()).toMatchObject({ success: true, steps: Array(4).fill({ evaluator_verdict: { status: 'success' } }) });
  expect(of('tool_result')[0].status).toBe('unconfirmed');
  expect(checkRun(events)).toEqual([]);
});

const BROKE = { success: false, kind: 'mcp_tool_error', reason: 'The link is lost.', run_id: 'run' };

describe('a plan ends, and no later step runs,', () => {
  const ends = async (options: any, ending: string, ran: number, on?: (event: any, at: any) => void) => {
    const at = await table({ decisions: [BOTH], ...options });
    const task = await runTask(at.harness, { on: (event: any) => on?.(event, at) });
    expect([task.of('routine_ended').map((event) => event.ending), at.done.length]).toEqual([[ending], ran]);
    expect(checkRun(task.events)).toEqual([]);
    return { ...at, task };
  };

  test('at a failure, once its retries are spent', async () => {
    const decisions = [plan(pick('cup_1', { retries: 1 }), pick('cup_2', { retries: 1 }), place('bowl_1'))];
    const evaluator = judging('failure', 'success', 'failure', 'failure');
    const { record } = await ends({ decisions, parts: { evaluator } }, 'failed', 4);
    expect(record().reason).toBe('run_steps stopped at step 2 of 3: It slipped.');
  });

  test.each([
    ['a Tool that throws', { run: () => Promise.reject(new Error('lost')) }],
    ['a breakdown that is judged a success', { run: () => BROKE }],
    ['a breakdown that is judged a failure', { run: () => BROKE, parts: { evaluator: judging('failure') } }],
    ['a failure that is judged a success', { run: () => ({ success: false, reason: 'No.', run_id: 'run' }) }],
    ['no verdict', { parts: { evaluator: judging({}) } }],
  ])('at %s, which is never tried again', async (_, options) => {
    await ends({ ...options, decisions: [plan(pick('cup_1', { retries: 3 }), place('bowl_1'))] }, 'failed', 1);
  });

  test('at an answer that is no yes', async () => {
    const tools = [
      {
        ...(await table()).harness.tools.find(({ name }) => name === 'wave')!,
        run: () => ({ success: true, unconfirmed: true, text: 'busy' }),
      },
    ];
    const { record } = await ends(
      { parts: { tools }, decisions: [plan({ tool: 'wave' }, { tool: 'wave' })] },
      'unconfirmed',
      0,
    );
    expect(record()).toMatchObject({ success: false, steps: [{ text: 'busy' }] });
  });

  test('at a rule, and at a refused approval', async () => {
    const rules = { never: { says: 'Place nothing.', states: { always: { forbid: ['place_object'] } } } };
    await ends({ config: { controls: { rules } } }, 'refused', 1);
    await ends(
      { config: { controls: { approval: { tools: 'motion' } } } },
      'refused',
      2,
      (event, { harness, done }) => {
        if (event.type === 'approval_requested')
          harness.send({ type: 'approval', id: event.id, approved: done.length < 2 });
      },
    );
  });

  test('when a thing that a later step names is gone', async () => {
    const { record } = await ends(
      {},
      'gone',
      1,
      (event, { things }) => event.type === 'tool_call' && event.turn === 2 && things.delete('b'),
    );
    expect(record().reason).toContain('cup_2 is not where it was last seen');
  });

  test('when the Scene Graph cannot be read', async () => {
    let looks = 0;
    await ends(
      { parts: { sceneGraph: { snapshot: () => (++looks > 2 ? Promise.reject(new Error('off')) : { objects: [] }) } } },
      'blind',
      1,
    );
  });

  test('when a person speaks, whose words follow the record', async () => {
    let speak = () => {};
    const { model } = await ends({ run: () => speak() }, 'person_spoke', 1, (_, { harness }) => {
      speak = () => harness.send({ type: 'replan', text: 'Wait.' });
    });
    expect(model.requests[1].messages.slice(2, 4)).toMatchObject([{ role: 'tool' }, { content: 'Wait.' }]);
  });

  test('when a person answers a question of its own', async () => {
    const decisions = [plan({ tool: 'query_user', arguments: { question: 'Now?' } }, pick('cup_1'))];
    const { record } = await ends({ decisions }, 'person_spoke', 0, ({ type }, { harness }) => {
      if (type === 'question') harness.send({ type: 'answer', text: 'No!' });
    });
    expect(record().steps).toMatchObject([{ answer: 'No!' }]);
  });

  test('at a cancel, and the next Task does not take it up', async () => {
    const run = (count: number, { signal }: any) => (count === 2 ? untilAborted(signal) : undefined);
    const { harness, done, record } = await ends({ run }, 'task_ended', 2, ({ type, turn }, at) => {
      if (type === 'segment_started' && turn === 3) setTimeout(() => at.harness.send({ type: 'cancel' }));
    });
    await runTask(harness);
    expect([done.length, record().steps[1].reason]).toEqual([2, expect.stringContaining('may have partly happened')]);
  });
});

test.each([
  [[pick('cup_1'), { tool: 'fly' }], 'step 2: there is no Tool named "fly"'],
  [[pick('cup_1'), { tool: 'reset' }], 'step 2: there is no Tool named "reset"'],
  [[pick('cup_1'), { tool: 'place_object', arguments: { where: 1 } }], 'step 2, place_object: destination'],
  [[{ tool: 'run_steps', arguments: { steps: [pick('cup_1')] } }], 'step 1: there is no Tool'],
  [[pick('cup_1', { retries: 9 })], 'retries'],
  [[], 'steps'],
])('a plan with a mistake moves nothing: %j', async (steps, words) => {
  const { harness, done, record } = await table({ decisions: [plan(...steps)] });
  await runTask(harness);
  expect([done, record().reason]).toEqual([[], expect.stringContaining(words)]);
});

test("a plan cannot reach past its user's allow-list, and its texts stay as they are", async () => {
  const config = { controls: { tools: { allow: ['run_steps', 'pick_object'] } } };
  const { harness, done } = await table({ config, decisions: [plan(place('bowl_1')), plan(pick('$cup'))] });
  await runTask(harness);
  expect(done).toEqual(['pick $cup']);
});

test("a thing that is gone is refused by its detector's id too", async () => {
  const decisions = [call('wave'), call('place_object', { destination: 'c' })];
  const { harness, things, done, record } = await table({ decisions });
  await runTask(harness, { on: ({ type }: any) => type === 'tool_call' && things.delete('c') });
  expect([done, record().kind]).toEqual([['wave'], 'not_there']);
});

test('a model may propose a routine, and nothing is saved', async () => {
  const decisions = [call('run_steps', { steps: [pick('cup_1')], propose_as: 'fetch' })];
  const { harness } = await table({ decisions });
  expect((await runTask(harness)).of('say')[0].text).toContain('thea routine save fetch');
  expect(harness.tools.map(({ name }) => name)).not.toContain('fetch');
});

test.each(Array.from({ length: 40 }, (_, seed) => seed))(
  'a message or a cancel at a random event lets no further step start: seed %i',
  async (seed) => {
    const random = seeded(seed, 28);
    const [at, type] = [1 + Math.floor(random() * 45), random() < 0.5 ? 'replan' : 'cancel'];
    const { harness, model } = await table({ decisions: [BOTH] });
    harness.onEvent(({ seq }) => seq === at && harness.busy && obey(harness, { type, text: 'Wait.' } as any));
    const { events } = await runTask(harness);
    const heard = events.findIndex((event) => event.type === `${type}_requested`);
    const decided = events.findIndex((event) => event.type === 'model_response');
    if (heard > decided) expect(events.slice(heard).filter((event) => event.type === 'segment_started')).toEqual([]);
    expect(checkRun(events)).toEqual([]);
    for (const { messages } of [...model.requests, harness.history])
      for (const [index, message] of messages.entries())
        if (message.tool_calls) expect(messages[index + 1].role).toBe('tool');
  },
);

test('a run with a plan replays, and a new rule shows at its step', async () => {
  const steps = [pick('cup_1', { retries: 1 }), { tool: 'stow' }];
  const { differs, again } = await recorded([plan(...steps)], { parts: { evaluator: judging('failure') } });
  expect(await again()).toMatchObject({ decisions: 5, notes: [] });
  const rules = { never: { says: 'Never stow.', states: { always: { forbid: ['stow'] } } } };
  expect(await differs({ controls: { rules } })).toMatch(/^4: the call runs \/ the call is refused/);
});
