import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { decodeText } from '../../src/files/text-file.ts';
import { FileMemory } from '../../src/store/memory/file-memory.ts';
import { deferred, judging, never, PICK, pickTool, rig, runAndLearn, runTask, scripted } from '../support/rig.ts';
import { folder, SAVED } from './folder.ts';

const MEMORY = `# Memory

## Preferences
- [user-preference] Keep reports short.

## Conventions
- [convention] Mugs go on the shelf.

## General Lessons
- [general-lesson] Look before reaching.
`;

const REPORT = { text: 'Done.' };
const fact = (section: string, text: string, confidence = 0.9) => ({ section, text, confidence });
const advice = (outcome: string, text: string, tool = 'pick_object') => ({ tool, outcome, text, confidence: 0.9 });
const learnt = (memory: unknown[], tool_experience: unknown[] = []) => ({
  text: JSON.stringify({ memory, tool_experience }),
});
const NOTHING = learnt([]);
const shown = async (content: string | Buffer) =>
  (await new FileMemory(folder({ 'MEMORY.md': content })).read({})).text;
const textIn = (dir: string, name = 'MEMORY.md') => readFileSync(join(dir, name), 'utf8');
const remembering = (dir: string, parts: any) => rig({ tools: [pickTool()], ...parts }, { memory: { dir } });

const TYPED: typeof SAVED = {
  'small letters in headings': (text) => text.replaceAll(/^#.*/gm, (line) => line.toLowerCase()),
  'other heading levels': (text) => text.replaceAll('## ', '###'),
  'plain headings': (text) => text.replaceAll(/^## (.*)/gm, '$1:'),
  'stars and no labels': (text) => text.replaceAll(/^- \[.*\]/gm, '*'),
  numbers: (text) => text.replaceAll(/^-/gm, '1.'),
  'no bullets': (text) => text.replaceAll(/^- \[.*\] /gm, ''),
  'a wrapped line': (text) => text.replace('on the', 'on\n  the'),
  'a comment and a section of its own': (text) => `${text}<!--\n- Old.\n-->\n## Wi-Fi\n- Ask the lab.\n`,
};

test.each(Object.entries({ ...SAVED, ...TYPED }))('a MEMORY.md with %s reads the same', async (_, save) => {
  expect(await shown(save(MEMORY))).toBe(MEMORY.trim());
});

test('a line that starts with the name of a section is still an entry', async () => {
  expect(await shown('## General Lessons\nPreference: 2')).toContain('- [general-lesson] Preference: 2');
});

test('a lesson is kept only if it is confident, new and lasting, and the next Task reads it', async () => {
  const dir = folder({ 'MEMORY.md': MEMORY });
  const lessons = learnt([
    fact('conventions', 'Doors stay\n## shut.', 0.75),
    fact('conventions', 'Lights stay on.', 0.74),
    fact('conventions', 'mugs go on the SHELF'),
    fact('general_lessons', 'cup_2 is on the table.'),
    fact('general_lessons', 'The drawer is currently open.'),
    fact('secrets', 'No such section.'),
    null,
  ]);
  const model = scripted(REPORT, lessons, REPORT, lessons);
  await runAndLearn(await remembering(dir, { model }));
  await runAndLearn(await remembering(dir, { model }));
  expect(textIn(dir)).toBe(MEMORY.replace('shelf.\n', 'shelf.\n- [convention] Doors stay ## shut.\n'));
  expect(model.requests[2].system).toContain(textIn(dir).trim());
});

test.each([
  [['success'], 'Success: Grip low.'],
  [['failure', 'success'], 'Failure: Wet cups slip.\nSuccess: Grip low.'],
  [['success', 'failure'], 'Success: Grip low.'],
  [['failure'], undefined],
])('after the verdicts %j the Tool is described with %j', async (verdicts, experience) => {
  const given = [advice('success', 'Grip low.'), advice('failure', 'Wet cups slip.'), advice('success', 'No.', '../x')];
  const model = scripted(...verdicts.map(() => PICK), REPORT, learnt([], given), REPORT, NOTHING);
  const dir = folder();
  await runAndLearn(await remembering(dir, { model, evaluator: judging(...verdicts) }));
  await runAndLearn(await remembering(dir, { model }));
  // Case O9.
  expect(model.requests.at(-1).system).toContain('A lesson below 0.75 is dropped');
  expect(model.requests.at(-2).tools[0].description.split('From experience:\n')[1]).toBe(experience);
});

test('a long ledger is summarised once, and the summary gives way to an edit', async () => {
  const entries = Array.from({ length: 40 }, (_, n) => `- Approach number ${n} works on tall bottles.\n`).join('');
  const ledger = 'tool_experience/pick_object.md';
  const dir = folder({ [ledger]: `# Tool Experience: pick_object\n\n## Success\n${entries}\n## Failure\n` });
  const described = async () => (await new FileMemory(dir).read({})).tool_experience!.pick_object!;
  expect(await described()).toMatch(/^Success: Approach number 39 [^]{500,670}$/);
  const model = scripted(PICK, REPORT, NOTHING, { text: 'Any approach works.' }, PICK, REPORT, NOTHING);
  await runAndLearn(await remembering(dir, { model }));
  await runAndLearn(await remembering(dir, { model }));
  expect(await described()).toBe('Any approach works.');
  appendFileSync(join(dir, ledger), '- Never lift the kettle.\n');
  expect(await described()).toContain('Failure: Never lift the kettle.');
});

test.each(Object.entries(SAVED))(
  "a write keeps a person's text, saved with %s and edited in mid-Task",
  async (_, save) => {
    const own = (added: string) =>
      `My robot\n\n## conventions\n* Mugs go on the shelf. <!-- mine\n-->\n${added}\n## Wi-Fi\nAsk the lab.\n`;
    const dir = folder({ 'MEMORY.md': MEMORY });
    const model = scripted(REPORT, () => {
      writeFileSync(join(dir, 'MEMORY.md'), save(own('')));
      return learnt([fact('conventions', 'Doors stay shut.')]);
    });
    await runAndLearn(await remembering(dir, { model }));
    const expected = save(own('- [convention] Doors stay shut.\n'));
    expect(readFileSync(join(dir, 'MEMORY.md'), 'utf8')).toBe(
      decodeText(Buffer.from(expected), '').replace('shut. \t', 'shut.'),
    );
  },
);

test("one user's Preferences and Task Notes never reach another", async () => {
  const dir = folder({ 'MEMORY.md': MEMORY });
  const first = scripted(REPORT, learnt([fact('preferences', 'Likes tea.'), fact('conventions', 'Doors stay shut.')]));
  await runAndLearn(await remembering(dir, { model: first }), { userId: 'ou_a', text: 'Fetch my pills' });
  for (const userId of ['ou_a', 'OU_A', 'ou_b', '../users/ou_a', '..', '', undefined]) {
    const model = scripted(REPORT, NOTHING);
    await runAndLearn(await remembering(dir, { model }), { userId });
    const sent = JSON.stringify(model.requests);
    const seen = ['Likes tea', 'Keep reports short', 'Doors stay shut', 'pills'].map((text) => sent.includes(text));
    expect(seen).toEqual([userId === 'ou_a', userId === undefined, true, false]);
  }
  expect(textIn(dir, 'users/ou_a/MEMORY.md')).toContain('- [user-preference] Likes tea.');
});

test('Task Notes are copied to a file, are not sent beside a whole history, and end with the Task', async () => {
  const dir = folder();
  const notes = 'users/ou_a/TASK_NOTES.md';
  const step = '- pick_object {"target":"cup_1"}: failure: It slipped.';
  const model = scripted(PICK, async () => {
    await vi.waitFor(() => expect(textIn(dir, notes)).toContain(step), 20_000);
    return REPORT;
  });
  const harness = await remembering(dir, { model, evaluator: judging('failure') });
  expect((await runTask(harness, { userId: 'ou_a' })).done.task_status).toBe('completed');
  await runTask(harness, { userId: 'ou_a' });
  await harness.close();
  const decisions = model.requests.filter(({ purpose }) => purpose === 'decide');
  expect(JSON.stringify(decisions)).not.toContain('Task Notes');
  expect(textIn(dir, notes)).toBe('');
});

test('post-conditions and facts reach neither the Notes nor the model that writes Memory', async () => {
  const model = scripted(PICK, REPORT, NOTHING);
  const observation = () => ({ summary: 'A cup.', facts: { hidden_truth: 1 } });
  const harness = await remembering(folder(), {
    model,
    observationProvider: { observe: observation },
    postExecutionObservationProvider: { capture: observation },
    evaluator: { evaluate: (request: any) => ({ status: 'success', evidence: [JSON.stringify(request)] }) },
  });
  await runAndLearn(harness);
  expect(JSON.stringify(model.requests[2])).toContain('pick_object');
  expect(JSON.stringify(model.requests[2])).not.toMatch(/hidden_truth|gripper holds/);
});

test("Memory's call delays no Task, is told of in a later one, and is left out after a clean repeat", async () => {
  const [answered, asked] = [deferred(), [] as string[]];
  const consolidate = async ({ notes }: any) => (asked.push(notes), await answered.promise, { added: 2 });
  const model = scripted(PICK, REPORT, PICK, REPORT, PICK, PICK, REPORT, REPORT);
  const evaluator = judging('success', 'success', 'failure');
  const harness = await rig({
    model,
    evaluator,
    tools: [pickTool()],
    memory: { read: () => ({ text: '' }), consolidate },
  });
  const first = await runTask(harness);
  expect((await runTask(harness)).of('memory_consolidation')).toEqual([]);
  answered.resolve();
  const third = await runTask(harness);
  expect(third.of('memory_consolidation')).toMatchObject([{ of_task: first.done.task_id, success: true, added: 2 }]);
  await runAndLearn(harness, { text: 'Wave' });
  expect(asked.map((notes) => [/Goal: (\w+)/.exec(notes)![1], notes.includes('failure')])).toEqual([
    ['Bring', false],
    ['Bring', true],
    ['Wave', false],
  ]);
});

test('an aborted Task, and one on the mock provider, write nothing', async () => {
  const dir = folder();
  const model = scripted(PICK, REPORT);
  await runAndLearn(await remembering(dir, { model }), { maxTurns: 1 });
  await runTask(await rig({ model }, { memory: { dir }, llm: { provider: 'mock' } }));
  expect(model.requests.map(({ purpose }) => purpose)).toEqual(['decide', 'decide']);
  expect(readdirSync(dir)).not.toContain('MEMORY.md');
});

describe('the Task completes, and its user is told why Memory failed, when', () => {
  const fails = async (harness: any, error: RegExp) => {
    const { done, errors } = await runAndLearn(harness);
    expect(done).toMatchObject({ task_status: 'completed', final_text: 'Done.' });
    expect(errors).toEqual([expect.stringMatching(error)]);
  };

  test.each([
    ['throws', () => Promise.reject(new Error('disk gone')), /disk gone/],
    ['hangs', never, /no answer/],
    ['gives nonsense', () => 7, /must return/],
  ])('reading %s', async (_, read, error) => {
    const memory = { read, writeNotes: () => Promise.reject(new Error('no')) };
    await fails(await rig({ model: scripted(), memory }, { safety: { hook_timeout_sec: 2 } }), error);
  });

  test.each([
    ['throws', new Error('down'), /down/],
    ['gives no JSON', { text: 'I learnt a lot.' }, /JSON/],
  ])('the model %s', async (_, reply, error) => {
    await fails(await remembering(folder(), { model: scripted(REPORT, reply) }), error);
  });

  test.each([
    ['full', `## Conventions\n- ${'x'.repeat(20_000)}\n`, /is full/],
    ['too large', 'x'.repeat(300_000), /the limit is 262144/],
    ['not text', Buffer.from('## Conventions\n- café\n', 'latin1'), /MEMORY\.md:2: /],
  ])('the file is %s, and it is left as it was', async (_, content, error) => {
    const dir = folder();
    const harness = await remembering(dir, { model: scripted(REPORT, learnt([fact('conventions', 'Be kind.')])) });
    writeFileSync(join(dir, 'MEMORY.md'), content);
    await fails(harness, error);
    expect(readFileSync(join(dir, 'MEMORY.md')).equals(Buffer.from(content))).toBe(true);
  });
});
