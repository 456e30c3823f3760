import sharp from 'sharp';
import { describe, expect, test } from 'vitest';
import { imageTokens } from '../../src/actors/model/image-tokens.ts';
import { defineTool, ModelError } from '../../src/index.ts';
import { call, PIXEL, rig, runTask } from '../support/rig.ts';

const INSTRUCTION =
  'Patrol the hall.\n  Never touch the "red" door, 红色的门. ' + 'Mind the cables. '.repeat(40) + 'End.';

const look = (chars: number) =>
  defineTool({
    name: 'look',
    description: 'Look.',
    effect: 'read',
    run: () => ({ success: true, saw: 'wall '.repeat(chars / 5) }),
  });

/** Looks for so many Turns, then reports. `summarize` and `decide` can stand in for either answer. */
function walker(turns: number, { summarize, decide }: any = {}) {
  const model = {
    decisions: [] as any[],
    summaries: [] as any[],
    call(request: any, options: any) {
      if (request.purpose === 'summarize') {
        model.summaries.push(request);
        return summarize?.(request, options) ?? { text: `Summary ${model.summaries.length}.` };
      }
      const n = model.decisions.push(request);
      return { ...(n < turns ? { text: `Step ${n}.`, ...call('look') } : { text: 'Done.' }), ...decide?.(request, n) };
    },
  };
  return model;
}

const windowOf = (context_window: number, rest = {}) => ({ context: { compaction: { context_window, ...rest } } });
const stored = (request: any) => request.messages.filter((message: any) => !message.refreshed);
const sizeOf = (request: any) =>
  JSON.stringify(request, (key, value) => (key === 'images' ? undefined : value)).length / 3 +
  request.messages.flatMap((message: any) => message.images ?? []).length * ((640 * 480) / 750);

test('2,000 Turns with a frame each stay inside 32,000 tokens, and each request starts with the one before', async () => {
  const data = 'A'.repeat(400_000);
  let previous: any;
  let largest = 0;
  const broken: number[] = [];
  const model = walker(2000, {
    summarize: (request: any) => {
      largest = Math.max(largest, sizeOf(request));
      previous = undefined;
      return { text: 'A model that writes too much. '.repeat(2000) };
    },
    decide: (request: any, n: number) => {
      largest = Math.max(largest, sizeOf(request));
      const start = (length: number) =>
        JSON.stringify([request.tools, request.system, stored(request).slice(0, length)]);
      const frames = request.messages.flatMap((message: any) => message.images ?? []).map(({ name }: any) => name);
      const instructed = request.messages.some(({ content }: any) => content === INSTRUCTION);
      if ((previous && start(previous.length) !== previous.bytes) || frames.join() !== `frame_${n}` || !instructed)
        broken.push(n);
      previous = { length: stored(request).length, bytes: start(Infinity) };
    },
  });
  const observe = ({ turn }: any) => ({
    summary: `Turn ${turn}`,
    visuals: [{ ...PIXEL, name: `frame_${turn}`, data, width: 640, height: 480 }],
  });
  const harness = await rig({ model, tools: [look(200)], observationProvider: { observe } }, windowOf(32_000));
  const { done, of } = await runTask(harness, { text: INSTRUCTION, maxTurns: 2000 });

  expect(done).toMatchObject({ task_status: 'completed', turns: 2000 });
  expect(broken).toEqual([]);
  expect(largest).toBeLessThan(32_000 - 4096);
  expect(of('context_compaction').every(({ success }) => success)).toBe(true);
  expect(model.summaries.length).toBeGreaterThan(10);
  expect(model.summaries.length).toBeLessThan(60);
  expect(JSON.stringify(harness.history.messages)).not.toContain('AAAA');
}, 240_000);

test.each([4096, 8192, 16_384])('the default reserve and keep sizes work in a window of %i', async (window) => {
  const model = walker(80);
  const { done, of } = await runTask(await rig({ model, tools: [look(400)] }, windowOf(window)));
  expect(done.task_status).toBe('completed');
  expect(Math.max(...[...model.decisions, ...model.summaries].map(sizeOf))).toBeLessThan(window * 0.75);
  expect(of('context_compaction').length).toBeGreaterThan(0);
  expect(of('context_compaction').length).toBeLessThan(80 / 3);
});

test('recent whole Turns, the instruction and a replan are kept; an earlier Task is only summarised', async () => {
  const model = walker(40, {
    decide: (_: any, n: number) => {
      if (n === 4) harness.send({ type: 'replan', text: 'Go  slowly.' });
      return n === 1 && { tool_calls: [] };
    },
  });
  const harness = await rig({ model, tools: [look(400)] }, windowOf(8000, { keep_recent_turns: 2 }));
  await runTask(harness, { text: 'An earlier Task' });
  await runTask(harness, { text: INSTRUCTION });
  const after = stored(model.decisions.find(({ messages }) => messages[0].content.includes('Summary 2.')));
  expect(after.slice(1, 3).map(({ content }: any) => content)).toEqual([INSTRUCTION, 'Go  slowly.']);
  expect(after.slice(3).map(({ role }: any) => role)).toEqual(['assistant', 'tool', 'assistant', 'tool']);
  expect(model.summaries[0].messages[0].content).toContain('An earlier Task');
  expect(model.summaries[1].messages[0].content).toContain('Summary 1.');
});

test.each([
  ['throws', () => Promise.reject(new Error('down'))],
  ['is empty', () => ({ text: ' ' })],
  ['is cut off', () => ({ text: 'The robot', stop_reason: 'max_tokens' })],
])('a summary that %s leaves the history whole, and the Task goes on', async (_, summarize) => {
  const model = walker(24, { summarize });
  const harness = await rig({ model, tools: [look(400)] }, windowOf(12_000, { reserve_tokens: 9000 }));
  const { done, of } = await runTask(harness);
  expect(done.task_status).toBe('completed');
  expect(of('context_compaction')[0]).toMatchObject({ success: false, error: expect.any(String) });
  expect(harness.history.messages).toHaveLength(2 * 24);
});

test('a cancel during the summary leaves the history whole', async () => {
  const summarize = (_: any, { signal }: any) =>
    new Promise((resolve) => {
      signal.addEventListener('abort', () => resolve({ text: 'Too late.' }));
      harness.send({ type: 'cancel' });
    });
  const harness = await rig({ model: walker(50, { summarize }), tools: [look(400)] }, windowOf(4096));
  expect((await runTask(harness)).done.termination_reason).toBe('cancelled');
  await harness.close();
  expect(JSON.stringify(harness.history.messages)).not.toContain('Too late.');
});

describe('a long restored history', () => {
  const saved = Array.from({ length: 30 }, (_, n) => [
    { role: 'user' as const, content: `<${n}> ${'words '.repeat(100)}` },
    { role: 'assistant' as const, content: 'Done.' },
  ]).flat();
  const marks = (text: string) => [...text.matchAll(/<(\d+)>/g)].map((match) => Number(match[1]));

  test.each([
    [8, 26],
    [2, 8],
  ])('is summarised in order, and with %i rounds nothing is lost', async (max_summary_rounds, covered) => {
    const model = walker(1);
    const harness = await rig({ model }, windowOf(12_000, { max_input_chars: 3000, max_summary_rounds }));
    harness.history.replace(saved);
    await runTask(harness);
    const read = model.summaries.map(({ messages }) => messages[0].content);
    expect(Math.max(...read.map(({ length }) => length))).toBeLessThanOrEqual(3000);
    expect(marks(read.join())).toHaveLength(covered);
    expect(marks(read.join() + JSON.stringify(harness.history.messages))).toEqual([...Array(30).keys()]);
  });

  test('is compacted after an overflow, in rounds that shrink until the model takes them', async () => {
    const strict = (request: any) => {
      if (sizeOf(request) > 3000) throw new ModelError('overflow', 'too long');
    };
    const harness = await rig({ model: walker(1, { summarize: strict, decide: strict }) });
    harness.history.replace(saved);
    const { done, of } = await runTask(harness);
    expect(done.task_status).toBe('completed');
    expect(of('context_compaction')).toMatchObject([{ success: true }]);
  });

  test.each([
    [undefined, 0],
    [true, 1],
  ])('for the mock provider with enabled: %s is compacted %i times', async (enabled, times) => {
    const harness = await rig({ model: walker(1) }, { llm: { provider: 'mock' }, ...windowOf(8000, { enabled }) });
    harness.history.replace(saved);
    expect((await runTask(harness)).of('context_compaction')).toHaveLength(times);
  });
});

test('a large result reaches the model once if it fits, and never overflows the window', async () => {
  const model = walker(5);
  await runTask(await rig({ model, tools: [look(55_000)] }, windowOf(32_000)));
  expect(model.decisions.slice(1).every((request) => stored(request).at(-1).content.length > 55_000)).toBe(true);
  expect(Math.max(...model.decisions.map(sizeOf))).toBeLessThan(32_000);
  const small = walker(5);
  await runTask(await rig({ model: small, tools: [look(55_000)] }, windowOf(8000)));
  expect(Math.max(...small.decisions.map(sizeOf))).toBeLessThan(8000);
});

test("the provider's own count corrects an estimate that is too low", async () => {
  const count = (request: any) => Math.round(sizeOf(request) * 2.5);
  const model = walker(80, {
    decide: (request: any) => ({ usage: { input_tokens: count(request), output_tokens: 1 } }),
  });
  await runTask(await rig({ model, tools: [look(400)] }, windowOf(16_000)));
  expect(Math.max(...model.decisions.map(count))).toBeLessThan(16_000);
});

test.each(['png', 'jpeg', 'gif'] as const)('a %s counts by its pixels', async (format) => {
  const picture = sharp({ create: { width: 900, height: 500, channels: 3, background: 'red' } });
  const bytes = await picture.withMetadata().toFormat(format).toBuffer();
  expect(imageTokens({ name: 'front', mime_type: `image/${format}`, data: bytes.toString('base64') })).toBe(600);
});
