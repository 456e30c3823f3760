import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { defineTool } from '../../src/index.ts';
import { hidingMarkers, readClaim } from '../../src/protocols/claim.ts';
import { call, judging, PICK, pickTool, rig, runTask, scripted } from '../support/rig.ts';

const MARKED = [
  ['It is there.\n[JOB DONE]', 'done'],
  ['[JOB DONE]\n\nIt is there.', 'done'],
  ['It is there. **[Job done]**', 'done'],
  ['It is there.\n\n`[JOB_DONE]`', 'done'],
  ['It is there.\n\\[JOB DONE\\]', 'done'],
  ['It is there. [DONE]', 'done'],
  ['It is there.\nJOB DONE.', 'done'],
  ['It is there.【JOB NOT DONE】', 'not_done'],
  ['It is there.\n[ job: not done ]', 'not_done'],
  ['[NOT DONE] It is there.', 'not_done'],
  ['[JOB DONE] It is there.\n[JOB NOT DONE]', 'not_done'],
];
const PROSE = [
  'Done.',
  'DONE',
  'Job done!',
  '- [done] the cup (not done: the plate)',
  'The grasp failed',
  'Je ne peux pas',
];

describe('a claim', () => {
  it.each(MARKED)('case A6: %j states %s', (text, claim) => {
    expect(readClaim(text)).toEqual({ words: 'It is there.', claim });
  });

  it.each(PROSE)('case A6: %j states nothing', (text) => expect(readClaim(text)).toEqual({ words: text }));

  it.each([
    ['I cannot reach it.', 'not_done'],
    ['**Sorry, I can’t.**', 'not_done'],
    ['I cannot see any spill. [JOB DONE]', 'done'],
    ['The cup is there [JOB DONE]', 'done'],
    ['I could not get the JOB DONE.', undefined],
    ['I will not say [JOB DONE], the cup fell.', undefined],
  ])('case A6: "I cannot" counts, unless a marker says otherwise: %j', (text, claim) => {
    expect(readClaim(text).claim).toBe(claim);
  });

  it('is hidden from a stream, wherever that is cut, and nothing else is', () => {
    const texts = fc.constantFrom(...MARKED.map(([text]) => text), ...PROSE);
    fc.assert(
      fc.property(texts, fc.integer({ min: 1, max: 12 }), (text, size) => {
        let shown = '';
        const stream = hidingMarkers((piece) => (shown += piece));
        for (let at = 0; at < text.length; at += size) stream.write(text.slice(at, at + size));
        stream.end();
        expect(shown.trim()).toBe(readClaim(text).words);
      }),
      { numRuns: 1000 },
    );
  });

  it('is asked for, kept in the history, put on `done`, and in no text for people', async () => {
    const text = "C'est fait.\n[JOB DONE]";
    const model = scripted((_: unknown, { onText }: any) => (text.split('').forEach(onText), { text }));
    const harness = await rig({ model });
    const { done, events } = await runTask(harness);
    expect(model.requests[0].system).toMatch(/\[JOB DONE\].*\[JOB NOT DONE\]/);
    expect(done).toMatchObject({ claim: 'done', final_text: "C'est fait.", outcome: 'unverified' });
    expect(events.map((event) => event.text).join('')).not.toContain('JOB');
    expect(harness.history.messages.at(-1)!.content).toBe(text);
  });

  it('need not be there for the goal to be judged', async () => {
    const observationProvider = { observe: () => ({ summary: 'A cup.' }) };
    const harness = await rig({ model: scripted({ text: 'Voilà.' }), observationProvider });
    const { done } = await runTask(harness, { goal: 'The cup is here.' });
    expect([done.outcome, done.claim]).toEqual(['achieved', undefined]);
  });
});

describe('with no goal', () => {
  const ANSWERS = {
    yes: () => ({ success: true }),
    no: () => ({ success: false, reason: 'Blocked.' }),
    vague: () => ({ success: true, unconfirmed: true, code: 31 }),
    throws: () => Promise.reject(new Error('It jammed.')),
  };
  const input = { type: 'object', properties: { answer: { type: 'string' } } };
  const motion = (name: string, more = {}) =>
    defineTool({ name, description: name, input, run: ({ answer }: any) => ANSWERS[answer](), ...more });
  const [push, home] = ['push', 'home'].map((name) => (answer: string) => call(name, { answer }));
  const JUDGED_HOME = call('judged_home');

  it.each([
    ['the only motion fails', [push('no')], 'not_achieved', 'motion_failed'],
    ['the only motion throws', [push('throws')], 'not_achieved', 'motion_failed'],
    ['a pick fails, and a judged move home succeeds', [PICK, JUDGED_HOME], 'not_achieved', 'motion_failed'],
    [
      'a push fails, and the model claims success',
      [push('no'), home('yes'), { text: '[JOB DONE]' }],
      'not_achieved',
      'motion_failed',
    ],
    ['the model says "I cannot"', [home('yes'), { text: 'I cannot.' }], 'not_achieved', 'reported_not_done'],
    [
      'the model admits it in French',
      [{ text: 'Je ne peux pas. [JOB NOT DONE]' }],
      'not_achieved',
      'reported_not_done',
    ],
    ['a second attempt succeeds', [PICK, PICK], 'unverified', 'no_goal'],
    ['the only motion is unconfirmed', [push('vague')], 'unverified', 'no_goal'],
    ['a second attempt is unconfirmed', [push('no'), push('vague')], 'unverified', 'no_goal'],
    ['only a reading fails', [call('look', { answer: 'no' })], 'unverified', 'no_goal'],
  ])('case A5: %s', async (_, decisions, outcome, outcome_reason) => {
    const tools = [
      pickTool(),
      pickTool({ name: 'judged_home', input: { type: 'object' }, postCondition: 'It is home.' }),
      motion('push'),
      motion('home'),
      motion('look', { effect: 'read' }),
    ];
    const parts = { model: scripted(...decisions), tools, evaluator: judging('failure'), driver: { halt() {} } };
    expect((await runTask(await rig(parts))).done).toMatchObject({ task_status: 'completed', outcome, outcome_reason });
  });
});
