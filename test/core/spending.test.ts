import { afterEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { defineTool, ModelError, modelEvaluator, userTools } from '../../src/index.ts';
import { call, judging, PICK, pickTool, rig, runTask, scripted } from '../support/rig.ts';

afterEach(() => vi.restoreAllMocks());
const used = (input_tokens, output_tokens, more = {}) => ({ usage: { input_tokens, output_tokens, ...more } });
const PASS = JSON.stringify({ status: 'success', evidence: ['held'] });

async function spend(prices?: object, verdict: object = { text: PASS, ...used(300, 30) }) {
  const unusable = new ModelError('transient', 'a call written as text', { retryAfterMs: 0, ...used(7, 3) });
  const answers = {
    decide: [
      unusable,
      { ...PICK, ...used(1000, 10, { cache_read_tokens: 800 }) },
      { text: 'Done.', ...used(2000, 20) },
    ],
    consolidate: [{ text: 'Nothing.', ...used(50, 5) }],
  };
  const model = {
    name: 'vendor/big',
    call({ purpose }) {
      const next = purpose === 'consolidate' ? answers[purpose][0] : answers[purpose].shift();
      if (next instanceof Error) throw next;
      return next;
    },
  };
  const judge = {
    ...scripted(new ModelError('transient', 'cut', { retryAfterMs: 0, ...used(100, 0) }), verdict),
    name: 'vendor/small',
  };
  const memory = {
    read: () => ({ text: '', experience: new Map() }),
    consolidate: (_, { model: asked, signal }) =>
      asked
        .call({ purpose: 'consolidate', system: '', tools: [], messages: [] }, { signal })
        .then(() => ({ added: 0 })),
  };
  const harness = await rig(
    { model, tools: [pickTool()], evaluator: modelEvaluator(judge), memory },
    { llm: { prices } },
  );
  // The lessons of this Task count towards the next.
  answers.decide.unshift({ text: 'Hello.' });
  await runTask(harness, { text: 'Hello' });
  await new Promise(setImmediate);
  const calls: any[] = [];
  harness.onDetail((detail) => detail.type === 'model_call' && calls.push(detail));
  return { calls, ...(await runTask(harness)) };
}

test('tokens are counted by role, unusable answers too, and the roles and the calls add up to the total', async () => {
  const { done, calls } = await spend();
  expect(done.tokens).toEqual({
    actor: { input_tokens: 3007, output_tokens: 33, cache_read_tokens: 800 },
    judge: { input_tokens: 400, output_tokens: 30 },
    summary: { input_tokens: 0, output_tokens: 0 },
    memory: { input_tokens: 50, output_tokens: 5 },
  });
  expect(done.usage).toEqual({ input_tokens: 3457, output_tokens: 68, cache_read_tokens: 800 });
  expect(calls.map(({ turn, role, usage }) => `${turn} ${role} ${usage.input_tokens}`)).toEqual([
    '1 memory 50',
    '1 actor 7',
    '1 actor 1000',
    '1 judge 100',
    '1 judge 300',
    '2 actor 2000',
  ]);
  expect(done).not.toHaveProperty('cost');
});

test('each model has its own price, and a cost that is partly unknown is not given', async () => {
  const big = { input: 10, output: 50, cache_read: 1 };
  const prices = { big, 'vendor/small': { input: 1, output: 2 } };
  const { done } = await spend(prices);
  expect(done.tokens.actor.cost).toBeCloseTo((2207 * 10 + 800 + 33 * 50) / 1e6, 12);
  expect(done.tokens.judge.cost).toBeCloseTo(460 / 1e6, 12);
  expect(done.cost).toBeCloseTo((24_520 + 460 + 750) / 1e6, 12);
  for (const partly of [await spend({ big }), await spend(prices, { text: PASS })]) {
    expect(partly.done.tokens.actor.cost).toBe(done.tokens.actor.cost);
    expect([partly.done.cost, partly.done.tokens.judge.cost]).toEqual([undefined, undefined]);
  }
});

test('each moment goes to one phase', async () => {
  let now = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  const taking = (ms, value?) => () => ((now += ms), value);
  const read = defineTool({
    name: 'read',
    description: '',
    input: z.object({}),
    effect: 'read',
    run: taking(2, { success: true }),
  });
  const harness = await rig(
    {
      model: scripted(
        ...[PICK, call('read'), call('query_user', { question: 'Well?' }), { text: 'Done.' }].map((each) =>
          taking(10, each),
        ),
      ),
      tools: [pickTool({ run: taking(10_000, { success: true, run_id: 'r' }) }), read, ...userTools()],
      observationProvider: { observe: taking(1, { summary: 'a cup' }) },
      postExecutionObservationProvider: { capture: taking(3, { summary: 'held' }) },
      evaluator: judging(taking(500, { status: 'success', evidence: [] })),
      hooks: [{ afterTool: ({ name }) => taking(name === 'read' ? 7 : 0)() }],
    },
    { controls: { approval: { tools: 'motion' } } },
  );
  const on = ({ type, id }) => {
    if (type !== 'approval_requested' && type !== 'question') return;
    now += 100_000;
    harness.send(type === 'question' ? { type: 'answer', text: 'Yes' } : { type: 'approval', id, approved: true });
  };
  const { done } = await runTask(harness, { on });
  expect(done.time_ms).toEqual({
    total: now,
    moving: 10_000,
    deciding: 40,
    judging: 500,
    sensing: 10,
    waiting: 200_000,
    other: 7,
  });
});
