import { readFileSync, writeFileSync } from 'node:fs';
import { Writable } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { drawSteps } from '../../src/channels/lark/draw-steps.ts';
import { WORDS } from '../../src/channels/lark/words.ts';
import { ofCall } from '../../src/channels/server/mcp/answers.ts';
import { TaskView } from '../../src/channels/task-view.ts';
import { Screen } from '../../src/channels/terminal/screen.ts';
import { Transcript } from '../../src/channels/terminal/transcript.ts';
import { TaskNotes } from '../../src/runtime/context/task-notes.ts';
import { recordingOf } from '../../src/runtime/replay/recording.ts';
import { inWords } from '../../src/runtime/replay/steps.ts';
import { Meter } from '../../src/runtime/task/meter.ts';
import { exportMcap } from '../../src/store/mcap/export.ts';
import { readRunLog } from '../../src/store/run-log/read.ts';
import { outcomeOf } from '../../visualizer/src/run/outcome.ts';
import { wordsOf } from '../../visualizer/src/run/words.ts';
import { readMcap } from '../export/read-mcap.ts';
import { receiver } from '../export/receiver.ts';
import { recorded } from '../replay/base.ts';
import { PICK } from '../support/rig.ts';

/** An unjudged pick, on a robot with positions, that answers a code. */
async function picked(result: object = { success: true, unconfirmed: true, result: 3102 }) {
  const pick = { postCondition: undefined, segmented: false, maxSegments: undefined, run: () => result };
  const run = await recorded([PICK], { pick, parts: { driver: { halt: () => {}, positions: () => ({ x: 0 }) } } });
  const view = new TaskView();
  for (const event of run.events) view.reduce(event);
  return { ...run, view, result: run.of('tool_result')[0] };
}

test('case A1: no channel draws an unconfirmed answer as a success', async () => {
  const { events, view, result, of } = await picked();
  expect(of('at_rest')).toHaveLength(1);

  let shown = '';
  const output = new Writable({ write: (chunk, _, done) => ((shown += chunk), done()) });
  const transcript = new Transcript(new Screen(output), view);
  for (const event of events) transcript.show(event);
  expect(shown).toMatch(/\? unconfirmed +It answered 3102.*Completed, but the last motion is unconfirmed/s);
  expect(shown).not.toContain('· done');

  expect(JSON.stringify(drawSteps(view, WORDS.en))).toMatch(/^[^✅]*❔[^✅]*3102[^✅]*$/);
  expect(outcomeOf(view.turns[0]!)).toBe('unconfirmed');
  expect(events.map((event) => wordsOf(event, {} as any)).join('\n')).not.toMatch(/succe/);

  const { content, isError } = ofCall({ request: { messages: [] } } as any, result);
  expect([isError, ...content.slice(0, 2)]).toMatchObject([
    false,
    { text: '{"result":3102}' },
    { text: expect.stringMatching(/^Unconfirmed/) },
  ]);
});

test('case A1: the Task Notes quote it, and Memory may take no lesson of success from it', async () => {
  const notes = new TaskNotes('Pick.');
  for (const event of (await picked()).events) notes.observe(event);
  expect(notes.completed).toMatchObject({ notes: expect.stringContaining('answered: 3102'), succeeded: [] });
  expect(notes.text).not.toContain('success');
});

test('case A1: a trace, an export and a replay keep it unconfirmed', async () => {
  const collector = await receiver();
  for (const [name, value] of Object.entries(collector.env)) vi.stubEnv(name, value as string);
  onTestFinished(() => void vi.unstubAllEnvs());
  const { log, recording, differs } = await picked();
  await vi.waitUntil(() => collector.sent().includes('invoke_agent'), 20_000);
  expect(collector.tree()).toContain('    execute_tool pick_object');
  expect(collector.sent()).toMatch(/thea\.tool\.status.{1,40}unconfirmed/s);

  await exportMcap(log, `${log}.mcap`, { onLoss: (problem) => expect.fail(problem) });
  const exported = readMcap(`${log}.mcap`)
    .on('/thea/events')
    .map(({ body }) => body);
  expect(exported.filter(({ type }) => /at_rest|tool_result/.test(type))).toMatchObject([
    { type: 'at_rest' },
    { status: 'unconfirmed' },
  ]);

  expect(await differs()).toBeUndefined();
  expect(inWords(recording.decisions[0]!.steps.at(-1)!)).toBe('the call is unconfirmed');
});

test.each([
  [{ success: true, held: true }, 'success'],
  [{ success: false, reason: 'Jammed.' }, 'failure'],
])('a log with no `status` still reads: %j', async (answer, status) => {
  const { log, recording } = await picked(answer);
  const lines = readFileSync(log, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  delete lines.find(({ type }) => type === 'tool_result').status;
  writeFileSync(log, lines.map((line) => JSON.stringify(line)).join('\n'));
  const read = await readRunLog(log);
  expect(read.events.find(({ type }) => type === 'tool_result')).toMatchObject({ status });
  expect(recordingOf(read, log).decisions).toEqual(recording.decisions);
  // The page reads the lines of a log as they are.
  const view = new TaskView();
  for (const line of lines.filter(({ task_id }) => task_id)) view.reduce(line);
  expect(outcomeOf(view.turns[0]!)).toBe(status);
});

test.each([
  [true, 300],
  [undefined, 100],
])('the wait for rest counts as moving, with measured: %s', (measured, moving) => {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const meter = new Meter(undefined);
  const hear = (event: any, ms: number) => (meter.hear(event), vi.advanceTimersByTime(ms));
  hear({ type: 'tool_call', effect: 'motion', measured }, 0);
  hear({ type: 'segment_started' }, 100);
  hear({ type: 'segment_ended' }, 200);
  hear({ type: measured ? 'at_rest' : 'tool_result' }, 400);
  expect(meter.close().time_ms).toMatchObject({ total: 700, moving });
});
