import { execFileSync } from 'node:child_process';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { type AnyActorRef, createActor, createMachine, fromPromise, toPromise, waitFor } from 'xstate';
import { createTask, toolExecutionMachine, turnMachine } from '../../src/embed.ts';
import { call, deferred, judging, longMotion, never, PICK, pickTool, rig, runTask, scripted } from '../support/rig.ts';

function embedded(parts: any, config = {}) {
  const evidence = { postExecutionObservationProvider: { capture: () => ({ summary: 'seen' }) }, evaluator: judging() };
  const task = createTask({ model: scripted(PICK), ...evidence, ...parts }, config);
  onTestFinished(() => task.close());
  return task;
}

const explode = () => {
  throw new Error('host bug');
};

/** A host with the Task two levels down, which records what it hears. */
function hostOf(task: any, heard: any[] = []) {
  const middle = createMachine({
    initial: 'working',
    states: {
      working: {
        invoke: {
          id: 'task',
          src: 'task',
          input: { text: 'go' },
          onDone: { target: 'over', actions: ({ event }) => heard.push(event) },
        },
        on: { leave: 'over', explode: { actions: explode }, 'thea.*': { actions: ({ event }) => heard.push(event) } },
      },
      over: {},
    },
  }).provide({ actors: { task } });
  return createMachine({ invoke: { id: 'middle', src: 'middle' }, on: { explode: { actions: explode } } }).provide({
    actors: { middle },
  });
}

function start(logic: any, options?: any) {
  const actor = createActor(logic, options);
  actor.subscribe({ error: () => {} });
  return actor.start();
}
const child = (actor: AnyActorRef, ...path: string[]): AnyActorRef =>
  path.reduce((at, id) => at.getSnapshot().children[id], actor);

/** Makes a chart throw inside a transition, which leaves its children running. */
function breakChart(actor: AnyActorRef) {
  actor.send({
    get type(): string {
      if (new Error().stack!.includes('macrostep')) throw new Error('chart bug');
      return 'anything';
    },
  });
}

test('the example reacts to verdicts, answers a question and cancels', () => {
  const output = execFileSync('npx', ['jiti', 'examples/embedded/host.ts'], { encoding: 'utf8' });
  expect(output.trim().split('\n')).toEqual([
    'Asked: Which cup?',
    'Missed once.',
    'Missed twice: cancelling.',
    'Task aborted: cancelled',
  ]);
});

test('the host hears every event, and then the output', async () => {
  const heard: any[] = [];
  start(hostOf(embedded({ tools: [pickTool()] }), heard));
  await vi.waitFor(() =>
    expect(heard.at(-1)?.output).toMatchObject({
      task_status: 'completed',
      final_text: 'Done.',
      last_verdict: 'success',
    }),
  );
  expect(heard.at(-2).type).toBe('thea.done');
  expect(heard.filter(({ type }) => type === 'thea.verdict')).toMatchObject([{ event: { status: 'success' } }]);
});

test('two harnesses run under one parent', async () => {
  const picks = [pickTool(), pickTool()];
  const arm = (src: any) => ({
    initial: 'on',
    states: { on: { invoke: { src, input: { text: 'go' }, onDone: 'off' } }, off: { type: 'final' as const } },
  });
  const [left, right] = picks.map((pick) => arm(embedded({ tools: [pick] })));
  await toPromise(start(createMachine({ type: 'parallel', states: { left: left!, right: right! } })));
  expect(picks.map(({ runs }) => runs.length)).toEqual([1, 1]);
});

test('one Task invoked twice at once refuses the second, and keeps its history whole', async () => {
  const task = embedded({ model: scripted(never) });
  const first = start(task, { input: { text: 'one' } });
  const second = await toPromise(start(task, { input: { text: 'two' } }));
  expect(second).toMatchObject({
    termination_reason: 'harness_error',
    error: expect.stringContaining('already running'),
  });
  first.send({ type: 'cancel' });
  expect(await toPromise(first)).toMatchObject({ termination_reason: 'cancelled' });
});

test('an actor can be replaced with provide, at any depth', async () => {
  const pick = pickTool();
  const toolExecution = toolExecutionMachine.provide({ actors: { preHooks: fromPromise(async () => false) } });
  const task = embedded({ tools: [pick] }).provide({
    actors: { turn: turnMachine.provide({ actors: { toolExecution } }) },
  });
  expect(await toPromise(start(task, { input: { text: 'go' } }))).toMatchObject({ task_status: 'completed', turns: 2 });
  expect(pick.runs).toEqual([]);
});

describe('in mid-motion, the robot is halted and no further segment runs when', () => {
  test.each([
    ['the root is stopped', (root: AnyActorRef) => root.stop()],
    ['the root throws', (root: AnyActorRef) => root.send({ type: 'explode' })],
    ['the parent throws', (root: AnyActorRef) => child(root, 'middle').send({ type: 'explode' })],
    ['the parent leaves its state', (root: AnyActorRef) => child(root, 'middle').send({ type: 'leave' })],
    ['the task chart throws', (root: AnyActorRef) => breakChart(child(root, 'middle', 'task'))],
    ['the turn chart throws', (root: AnyActorRef) => breakChart(child(root, 'middle', 'task', 'turn'))],
    [
      'the tool-execution chart throws',
      (root: AnyActorRef) => breakChart(child(root, 'middle', 'task', 'turn', 'toolExecution')),
    ],
  ])('%s', async (_, fail) => {
    // The Tool answers as if nothing had happened, so that a chart that was left running would go on.
    const [begun, halt] = [deferred(), vi.fn()];
    const run = (_: unknown, { signal }: any) => (
      begun.resolve(),
      new Promise((resolve) => signal.addEventListener('abort', () => resolve({ success: true, run_id: 'r' })))
    );
    const pick = pickTool({ segmented: true, run });
    const task = embedded({
      model: { call: () => PICK },
      tools: [pick],
      evaluator: judging('process', 'process'),
      driver: { halt },
    });
    const events: any[] = [];
    task.source.outbox.onEvent((event) => events.push(event));
    const root = start(hostOf(task));
    await begun.promise;
    fail(root);
    expect(halt).toHaveBeenCalled();
    await vi.waitFor(() => expect(events.at(-1)).toMatchObject({ type: 'done', task_status: 'aborted' }));
    await new Promise((resolve) => setTimeout(resolve, 30));
    expect(events.slice(-4).map(({ type, status }) => (type === 'halt' ? status : type))).toEqual([
      'requested',
      'confirmed',
      'tool_result',
      'done',
    ]);
    expect(pick.runs).toHaveLength(1);
    expect(task.robot.status).toBe('free');
  });

  test.each([
    ['session', (harness: any) => harness.actor, 'harness_error', 'free'],
    ['driver', (harness: any) => harness.robot.actor, 'robot_fault', 'faulted'],
  ])('the %s chart throws', async (_, chartOf, reason, status) => {
    const [{ tool, begun }, halt] = [longMotion(), vi.fn()];
    const harness = await rig({ model: scripted(PICK), tools: [tool], driver: { halt } });
    const task = runTask(harness);
    await begun;
    breakChart(chartOf(harness));
    expect(halt).toHaveBeenCalled();
    const { done, results } = await task;
    expect(done.termination_reason).toBe(reason);
    expect(results).toMatchObject([{ kind: 'interrupted' }]);
    expect(harness.robot.status).toBe(status);
  });

  test('the evaluation chart throws between segments', async () => {
    const [pick, halt] = [pickTool({ segmented: true }), vi.fn()];
    const evaluator = judging(() => {
      breakChart(child(harness.actor, 'task', 'turn', 'toolExecution', 'evaluation'));
      return { status: 'process', evidence: [] };
    });
    const harness = await rig({ model: scripted(PICK), tools: [pick], evaluator, driver: { halt } });
    expect((await runTask(harness)).done.termination_reason).toBe('harness_error');
    expect(halt).toHaveBeenCalled();
    expect(pick.runs).toHaveLength(1);
  });
});

describe.each([
  ['as it is', (snapshot: unknown) => snapshot],
  ['through JSON', (snapshot: unknown) => JSON.parse(JSON.stringify(snapshot))],
])('a snapshot that is restored %s', (_, store) => {
  test.each([
    ['in mid-motion, after the host stopped', 'motion', true],
    ['in mid-motion, beside the original', 'motion', false],
    ['in the middle of a read', 'read', true],
  ])('%s gives an aborted Task and no second run', async (_, effect, stopFirst) => {
    const begun = deferred();
    const tool = pickTool({ effect, run: () => (begun.resolve(), never()) });
    const heard: any[] = [];
    const host = hostOf(
      embedded(
        { model: scripted(call(tool.name, { target: 'x' })), tools: [tool] },
        { safety: { halt_timeout_sec: 0.05 } },
      ),
      heard,
    );
    const original = start(host);
    await begun.promise;
    const snapshot = store(original.getPersistedSnapshot());
    if (stopFirst) original.stop();
    const restored = start(host, { snapshot });
    await waitFor(child(restored, 'middle'), (state) => state.matches('over'));
    await new Promise((resolve) => setTimeout(resolve, 30));
    expect(heard.find(({ output }) => output).output).toMatchObject({ task_status: 'aborted' });
    expect(tool.runs).toHaveLength(1);
    original.stop();
  });
});

test('close() in mid-motion halts the robot and ends the Task before it closes anything', async () => {
  const order: string[] = [];
  const { tool, begun } = longMotion();
  const [driver, resource] = [{ halt: () => order.push('halt') }, { close: () => order.push('close') }];
  const task = embedded({ tools: [tool], driver, ownedResources: [resource] });
  const ending = toPromise(start(task, { input: { text: 'go' } }));
  await begun;
  await task.close();
  expect(order).toEqual(['halt', 'halt', 'close']);
  expect(await ending).toMatchObject({ termination_reason: 'cancelled' });
  expect(await toPromise(start(task, { input: { text: 'go' } }))).toMatchObject({ task_status: 'aborted' });
  expect(tool.runs).toHaveLength(1);
});
