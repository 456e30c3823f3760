import { describe, expect, it } from 'vitest';
import { createModel } from '../../src/index.ts';
import { pickTool, PICK, rig, runTask } from '../support/rig.ts';
import { APIS, askOnce, lowerTool, standIn } from './services.ts';

describe.each(APIS)('%s', (api) => {
  /** Each text arrives a character at a time. */
  async function read(...texts: string[]) {
    const server = await standIn(
      api,
      texts.map((text) => ({ text: text.split('') })),
    );
    const model = await createModel(server.llm as any);
    const heard = [];
    for (const _ of texts) {
      let streamed = '';
      const { text } = await askOnce(model, { purpose: 'summarize' }, (delta) => (streamed += delta));
      heard.push({ text, streamed });
    }
    return heard;
  }

  it.each([
    '\n<think>Is it?</think>\n\n',
    '<thinking>Is it?</thinking>',
    '<thought>Is it?</thought>',
    '<think></think><think>Is it?</think>',
    '<seed:think>Is it?</seed:think>',
    '<|START_THINKING|>Is it?<|END_THINKING|>',
    '<think>Is it?</think><answer>',
    '[THINK]Is it?[/THINK]',
    '◁think▷Is it?◁/think▷',
    '<|channel>thought\nIs it?<channel|>',
    '<|channel|>analysis<|message|>Is it?<|end|><|start|>assistant<|channel|>final<|message|>',
  ])('keeps %j out of the text and its stream', async (start) => {
    expect(await read(`${start}It is.`)).toEqual([{ text: 'It is.', streamed: 'It is.' }]);
  });

  it.each([
    'It wrote <think>a</think> there.',
    'The mark is `</think>`.',
    'It failed. The log ended with </think> and then: done.',
    'It ends in `<|im_end|>`.',
    'analysis is done.',
    '<thin',
    '[1] is done.',
  ])('keeps %j whole', async (text) => {
    expect(await read(text)).toEqual([{ text, streamed: text }]);
  });

  it('drops reasoning that only has a closing mark, and from then on does not stream it', async () => {
    const [first, ...later] = await read('Is it?\n</think>\nIt is.', 'And now?</think>Still.', 'Plain.');
    expect(first!.text).toBe('It is.');
    expect(later).toEqual(['Still.', 'Plain.'].map((text) => ({ text, streamed: text })));
  });

  it('asks again when the reasoning never ends', async () => {
    const server = await standIn(api, [{ text: '<think>I should' }]);
    const { done, of } = await runTask(await rig({ tools: [lowerTool()] }, { llm: server.llm }));
    expect([done.final_text, ...of('text_delta').map(({ text }) => text)]).toEqual(['Done.', 'Done.']);
    expect(JSON.stringify(server.requests[1])).toContain('Finish your reasoning');
  });

  it("reads a judge's verdict, not the one that it considered, and stores no reasoning", async () => {
    const verdict = '{"status":"failure","evidence":["empty"],"failure_reason":"It slipped."}';
    const server = await standIn(api, [
      { text: '<think>Pondering.</think>Picking.', ...PICK },
      { text: `Perhaps {"status":"success","evidence":[]}</think>${verdict}` },
    ]);
    const { of } = await runTask(await rig({ tools: [pickTool()], evaluator: undefined }, { llm: server.llm }));
    expect(of('verdict')).toMatchObject([{ status: 'failure', failure_reason: 'It slipped.' }]);
    expect(server.refusals).toEqual([]);
    expect(JSON.stringify(server.requests[2])).toContain('Picking.');
    expect(JSON.stringify(server.requests[2])).not.toContain('Pondering');
  });
});
