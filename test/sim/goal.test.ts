import { beforeAll, describe, expect, it } from 'vitest';
import { createHarness } from '../../src/index.ts';
import { createWorld, DEMO, plannerModel } from '../../src/sim/index.ts';
import { call, scripted } from '../support/rig.ts';
import { sharedWorld } from './home.ts';

const JUDGED = { evaluation: { task: true } };

describe('after the red cup was carried from the counter to the table', () => {
  let judge: (goal: string[]) => Promise<string>;
  beforeAll(async () => {
    const world = await createWorld({ seed: 1 });
    const options = { turn: 0, signal: new AbortController().signal };
    const before = (await world.parts.observationProvider!.observe(options))!;
    const harness = await createHarness(world.configure({}), { ...world.parts, model: plannerModel() });
    await harness.run('put the red cup on the table');
    const observation = (await world.parts.observationProvider!.observe(options))!;
    judge = async (goal) => {
      try {
        return (await world.parts.evaluator!.evaluate({ post_condition: '', goal, before, observation }, options))
          .status;
      } catch (error: any) {
        return error.message.startsWith('the built-in world cannot judge this goal') ? 'unknown' : error.message;
      }
    };
    return () => harness.close().then(() => world.close());
  });

  it.each([
    ['success', 'Please move the red mug from the counter to the table.'],
    ['success', 'pick up the red cup, then go to the table and put the red cup on the table'],
    ['success', 'The red cup is on the table, and the drawer is closed.'],
    ['success', 'put the red cup on the shelf | No, put it on the table instead'],
    ['success', 'put the cup on the table | the red one'],
    ['failure', 'put the cup on the table | the blue one'],
    ['failure', 'put the cups on the table'],
    ['failure', 'put the red cup on the table | and open the drawer'],
    ['failure', 'put the red cup on the shelf, then put it on the table'],
    ['failure', 'go to the cabinet and go to the table'],
    ['failure', 'The gripper holds the red cup. The drawer is closed.'],
    ['failure', 'The red cup is on the counter.'],
    ['unknown', 'put the cup on the table'],
    ['unknown', 'put the red cup on the table upside down'],
    ['unknown', 'put the red cup on the table and wash it'],
    ['unknown', 'put the red cup on the back of the table'],
    ['unknown', 'put the red cup in the table'],
    ['unknown', 'put the clean red cup on the table'],
    ['unknown', 'put the red cup from the shelf on the table'],
    ['unknown', 'do not put the red cup on the table'],
    ['unknown', 'The red cup is not on the table.'],
    ['unknown', 'put the red cup on the shelf | it is on the table'],
    ['unknown', 'bring me the red cup'],
    ['unknown', 'put the banana on the table'],
    ['unknown', '把杯子放到桌子上'],
    ['unknown', '.'],
  ])('%s: %s', async (status, said) => expect(await judge(said.split(' | '))).toBe(status));
});

describe('a Task in the world', () => {
  const start = sharedWorld();

  it('with a false claim is sent back twice, and is not achieved', async () => {
    const { done, of } = await (await start(1, { model: scripted() }, JUDGED)).run('put the key on the table');
    expect(of('goal_verdict').map(({ reason }) => reason)).toEqual(Array(3).fill('The key is not on the table.'));
    expect(done).toMatchObject({ outcome: 'not_achieved', outcome_reason: 'goal_not_met' });
  });

  it('with its steps in another order is told that, and not that one was left out', async () => {
    const drives = ['shelf_1', 'table_1'].map((target) => call('navigate_to', { target }));
    const { run } = await start(DEMO.seed, { model: scripted(...drives, { text: 'I cannot do more.' }) });
    const { of } = await run('Go', { goal: 'go to the table then go to the shelf then go to the table' });
    expect(of('goal_verdict')[0].reason).toBe('The robot was, after the steps before it, at no point at the shelf.');
  });

  it('can put a false claim right', async () => {
    const model = scripted({ text: 'I am there.' }, call('navigate_to', { target: 'shelf_1' }));
    const { done, of } = await (await start(DEMO.seed, { model }, JUDGED)).run('go to the shelf');
    expect([of('goal_verdict').map(({ status }) => status), done.outcome]).toEqual([
      ['failure', 'success'],
      'achieved',
    ]);
  });

  it('with a goal that the world does not understand is unverified, and says what helps', async () => {
    const { done, of } = await (await start(1, { model: scripted() }, JUDGED)).run('tidy up');
    expect(of('goal_verdict')).toMatchObject([
      { status: 'unknown', reason: expect.stringContaining('evaluation.llm') },
    ]);
    expect(done.outcome).toBe('unverified');
  });
});
