/** Each actor, spoken to directly in its own messages. */
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createActor, fromCallback } from 'xstate';
import { judge } from '../../src/actors/evaluator/judge.ts';
import { decide, modelDecider } from '../../src/actors/model/decide.ts';
import { poller } from '../../src/actors/observation-poller/poller.ts';
import { Senses } from '../../src/actors/observation-poller/senses.ts';
import { Session } from '../../src/runtime/session.ts';
import { TaskHandle } from '../../src/runtime/task/handle.ts';
import { segmentOf } from '../../src/runtime/task/segment.ts';
import { openCalls } from '../../src/actors/tools/open-call.ts';
import { startRunner } from '../../src/actors/tool-runner/tool-runner.ts';
import { AbandonedCallError, ModelError } from '../../src/index.ts';
import { decisionOf, verdictOf } from '../../src/protocols/leaves.ts';
import { parseConfig } from '../../src/config/parse-config.ts';
import { deferred, judging, never, PICK, pickTool, scripted, untilAborted } from '../support/rig.ts';

const live = new AbortController().signal;

function task(parts: any = {}, tool = pickTool(), store?: any) {
  const session = new Session(parseConfig({}), { model: scripted(), ...parts, journal: store && (() => store) });
  onTestFinished(() => session.close());
  const port = session.openTask({ text: 'go' }).run;
  const run = TaskHandle.open(port)!;
  run.state.calls = [
    { ...openCalls({ tool_calls: [{ id: 'c', name: tool.name, input: { target: 'cup_1' } }] }, '')[0], tool },
  ];
  session.robot.enter(port, {});
  return { run, port, robot: session.robot };
}

describe('the model actor', () => {
  const decideWith = (response) =>
    decide({ request: {} }, { decider: modelDecider(scripted(response)), failures: 0 }, live);

  test.each([
    [{ text: 'Done.' }, { kind: 'report' }],
    [PICK, { kind: 'calls', count: 1 }],
    [{}, { kind: 'transient', waitMs: 0 }],
    [
      { ...PICK, stop_reason: 'content_filter' },
      { kind: 'stopped', reason: 'model_stop_content_filter', count: 1 },
    ],
    [new ModelError('overflow', 'too long'), { kind: 'overflow' }],
    [new ModelError('transient', 'busy', { retryAfterMs: 1e9 }), { kind: 'transient', waitMs: 60_000 }],
  ])('answers %j with %j', async (response, decision) => {
    expect(decisionOf(await decideWith(response))).toMatchObject(decision);
  });

  test('rejects what is no response', async () => {
    await expect(decideWith('Done.')).rejects.toThrow(/must return/);
  });
});

describe('the evaluator actor', () => {
  test.each([
    ['process', 'process'],
    ['failure', 'failure'],
    [{ status: 'success', evidence: [1] }, 'malformed'],
    [{ status: 'failure', evidence: [], failure_reason: ' ' }, 'malformed'],
  ])('answers %j with %s', async (verdict, answer) => {
    expect(verdictOf(await judge({}, judging(verdict), { signal: live }))?.status ?? 'malformed').toBe(answer);
  });
});

describe('the tool runner', () => {
  const lose = () => Promise.reject(new AbandonedCallError('lost'));
  test.each([
    [{}, [{ type: 'returned', returned: { success: true, hasRunId: true, ends: null } }]],
    [
      { run: () => 5 },
      [{ type: 'returned', returned: { success: false, hasRunId: false, ends: null, motion: 'unknown' } }],
    ],
    [{ run: () => JSON.parse('{') }, [{ type: 'threw' }]],
    [{ run: lose }, [{ type: 'abandoned' }]],
    [{ run: lose, halt() {} }, [{ type: 'abandoned' }, { type: 'threw' }]],
  ])('replies %#', async (options, expected) => {
    const replies: unknown[] = [];
    startRunner(
      segmentOf(task({}, pickTool(options)).run),
      () => {},
      (reply) => replies.push(reply),
    );
    await vi.waitFor(() => expect(replies).toEqual(expected));
  });

  test('does not start a Tool that is aborted in the same tick', async () => {
    const pick = pickTool();
    await new Promise((reply) => startRunner(segmentOf(task({}, pick).run), () => {}, reply)());
    expect(pick.runs).toEqual([]);
  });
});

describe('the observation poller', () => {
  const sensing = (observe: any) => ({ observationProvider: { observe } });

  test("replies with each request's id, in the order of the answers, and not to a forgotten one", async () => {
    const replies: any[] = [];
    const actor = createActor(poller, { input: (reply) => replies.push(reply) }).start();
    const slow = deferred<any>();
    const read = (id: number, observe: any) =>
      actor.send({ type: 'read', id, sensors: sensing(observe), turn: 1, timeoutMs: 60_000 });
    read(1, () => slow.promise);
    read(2, () => slow.promise);
    read(3, () => ({ summary: 'quick' }));
    actor.send({ type: 'forget', id: 2 });
    await vi.waitFor(() => expect(replies).toHaveLength(1));
    slow.resolve({ summary: 'slow' });
    await vi.waitFor(() => expect(replies).toHaveLength(2));
    expect(replies.map(({ id, reading }) => `${id} ${reading.observation.value.summary}`)).toEqual([
      '3 quick',
      '1 slow',
    ]);
  });

  test('one sensor that hangs does not hide the other', async () => {
    const clearance = { forward_m: 1, backward_m: 1, left_m: 1, right_m: null };
    const reading = await new Senses().read(
      { ...sensing(never), baseClearanceProvider: { read: () => clearance } },
      1,
      20,
      live,
    );
    expect(reading).toEqual({ observation: { problem: 'no answer within 0.02 s' }, clearance: { value: clearance } });
  });

  test('a watch sends frames until it is ended', async () => {
    const frame = vi.fn();
    const watch = { sensors: sensing(() => ({ summary: 'now' })), turn: 1, periodMs: 1, staleMs: 60_000 };
    const end = new Senses().watch(watch, { frame, danger: () => {} });
    await vi.waitFor(() => expect(frame.mock.calls.length).toBeGreaterThan(2));
    end();
    frame.mockClear();
    await new Promise((resolve) => setTimeout(resolve, 20));
    expect(frame).not.toHaveBeenCalled();
  });
});

describe('the hardware driver', () => {
  function client(robot: any, run: any) {
    const heard: any[] = [];
    const from = createActor(fromCallback(({ receive }) => receive((reply) => heard.push(reply)))).start();
    const send = (type: string) => robot.actor.send({ type, run, from });
    const ask = async (type: string, reply: string) => {
      send(type);
      await vi.waitFor(() => expect(heard.at(-1)?.type).toBe(reply));
    };
    return { heard, ask, send };
  }
  const store = (append: any) => ({
    open: async () => ({ condition: 'clear' }),
    acquire: async () => ({ condition: 'clear', waited: false }),
    release() {},
    close: async () => {},
    append,
  });

  test('journals the intent, runs the motion, halts it and lets go, in that order', async () => {
    const order: string[] = [];
    const tool = pickTool({ run: (_: unknown, { signal }: any) => (order.push('run'), untilAborted(signal)) });
    const journal = store(async ({ type, status }: any) => void order.push(status ?? type));
    const { robot, port } = task({ driver: { halt: () => order.push('halt()') } }, tool, journal);
    const { ask, heard } = client(robot, port);
    await ask('acquire', 'granted');
    await ask('move', 'started');
    await ask('halt', 'halted');
    await ask('release', 'released');
    expect(order).toEqual(['intent', 'run', 'requested', 'halt()', 'halt()', 'confirmed']);
    expect(heard.slice(2)).toEqual([
      { type: 'halted', confirmed: true },
      { type: 'released', latched: false },
    ]);
  });

  test('moves nothing for a Task without the lease, or with an intent that cannot be written', async () => {
    const pick = pickTool();
    const { robot, port } = task(
      {},
      pick,
      store(() => Promise.reject(new Error('disk full'))),
    );
    const { ask, send, heard } = client(robot, port);
    send('move');
    await ask('acquire', 'granted');
    await ask('move', 'refused');
    expect(heard.at(-1).kind).toBe('journal_unavailable');
    expect(pick.runs).toEqual([]);
  });
});
