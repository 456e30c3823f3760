import { describe, expect, it, vi } from 'vitest';
import { ToolRegistry } from '../../src/index.ts';
import { actionChunkTool, SimulationRuntime, SimulationTaskEvaluator } from '../../src/sim/index.ts';
import { call, deferred, rig, runTask, scripted } from '../support/rig.ts';

it('an episode that does not give its actionSize is refused at the start', () => {
  const episode: any = { ...line(), actionSize: undefined };
  expect(() => new SimulationRuntime(episode, { observationProjector: () => ({}), tools: [] })).toThrow('actionSize');
});

/** A point on a line. The task is achieved at `goal`, and the episode ends after `limit` steps. */
function line({ goal = 5, limit = 100 } = {}) {
  return {
    actionSize: 1,
    actions: [] as number[],
    closed: 0,
    get position() {
      return this.actions.reduce((sum, value) => sum + value, 0);
    },
    reset() {
      this.actions = [];
    },
    observe() {
      return { position: this.position };
    },
    step(action: any): any {
      this.actions.push(action[0]);
      return { task_success: this.position >= goal, done: this.actions.length >= limit };
    },
    close() {
      this.closed++;
    },
  };
}

function* forever() {
  for (;;) yield [1];
}

async function setUp(episode: any, tool: any = {}, options: any = {}) {
  const push = actionChunkTool({
    name: 'push',
    description: 'Push.',
    postCondition: 'It is there.',
    policy: forever,
    ...tool,
  });
  const runtime = new SimulationRuntime(episode, {
    observationProjector: ({ position }: any) => ({ summary: `at ${position}` }),
    tools: [push],
    ...options,
  });
  await runtime.reset();
  const registry = new ToolRegistry();
  runtime.registerTools(registry);
  const model = scripted(call('push'), ...(options.next ?? []));
  const harness = await rig({
    model,
    registry,
    observationProvider: runtime.observationProvider,
    postExecutionObservationProvider: runtime,
    evaluator: new SimulationTaskEvaluator(),
    driver: runtime,
    ownedResources: [runtime],
  });
  const run = async (how: any = {}) => {
    const task = await runTask(harness, how);
    return { ...task, verdicts: task.of('verdict').map(({ status }) => status) };
  };
  return { runtime, harness, model, run };
}

describe('verdicts', () => {
  it('are process while the episode goes on, and success when the simulator says so', async () => {
    const episode = line();
    const { run, model } = await setUp(episode, { segmentSteps: 2 });
    expect((await run()).verdicts).toEqual(['process', 'process', 'success']);
    expect(episode.actions).toHaveLength(5);
    expect(JSON.stringify(model.requests)).toContain('at 5');
    expect(JSON.stringify(model.requests)).not.toContain('task_success');
  });

  it('are failure when the episode ends unachieved, after which nothing steps', async () => {
    const episode = line({ limit: 3 });
    const { run } = await setUp(episode, { segmentSteps: 2 }, { next: [call('push')] });
    const { verdicts, results } = await run();
    expect(verdicts).toEqual(['process', 'failure']);
    expect(results[1].kind).toBe('episode_over');
    expect(episode.actions).toHaveLength(3);
  });

  it('follow a sub-goal, which can hold before the whole task does', async () => {
    const { run, runtime } = await setUp(line({ goal: 50 }), { segmentSteps: 2, check: (e: any) => e.position >= 4 });
    expect((await run()).verdicts).toEqual(['process', 'success']);
    expect(runtime.status).toEqual({ task_success: false, done: false, steps: 4 });
  });

  it('are failure when a policy ends short of its sub-goal', async () => {
    const { run } = await setUp(line(), { policy: () => [[1]], check: () => false });
    expect((await run()).verdicts).toEqual(['failure']);
  });
});

describe('a goal', () => {
  const judged = async (goal: string, line_at: number) => {
    const { run } = await setUp(Object.assign(line({ goal: line_at, limit: 6 }), { instruction: 'push it' }));
    return (await run({ goal })).done.outcome_reason;
  };

  it("is judged if it is the simulator's own task, and no other is", async () => {
    expect(await judged('Push it.', 5)).toBe('goal_verified');
    expect(await judged('Push it.', 50)).toBe('goal_not_met');
    expect(await judged('Pull it.', 5)).toBe('goal_not_judged');
  });
});

describe('a policy', () => {
  it('carries on in the next segment, in the middle of a chunk too', async () => {
    const episode = line({ goal: 21 });
    const segments: number[] = [];
    async function* policy(_episode: any, _input: any, context: any) {
      for (const first of [1, 4]) {
        segments.push(context.segment);
        yield [[first], [first + 1], Float32Array.of(first + 2)];
      }
    }
    await (await setUp(episode, { segmentSteps: 2, policy })).run();
    expect(episode.actions).toEqual([1, 2, 3, 4, 5, 6]);
    expect(segments).toEqual([1, 2]);
  });

  it('starts again if it has ended while the verdict is process', async () => {
    const { run } = await setUp(line(), { policy: () => [[[1], [1]]] });
    expect((await run()).verdicts).toEqual(['process', 'process', 'success']);
  });

  it('can refuse before it moves, and then gets no verdict', async () => {
    function* policy() {
      yield* [];
      return { success: false, kind: 'too_far', reason: 'Too far.' };
    }
    const { verdicts, results } = await (await setUp(line(), { policy })).run();
    expect([verdicts, results[0].kind]).toEqual([[], 'too_far']);
  });

  it.each([
    [[[1], [1, 2]], 'has 2 values where the simulator takes 1'],
    [[[1], [NaN]], 'holds NaN'],
    [[Infinity], 'holds Infinity'],
    [['1'], 'holds 1'],
    [[], 'has 0 values'],
    [null, 'is not a list'],
  ])('that yields %j sends nothing to the simulator', async (chunk, problem) => {
    const episode = line();
    const { results } = await (await setUp(episode, { policy: () => [chunk] })).run();
    expect(results[0]).toMatchObject({ kind: 'tool_error', reason: expect.stringContaining(problem) });
    expect(episode.actions).toEqual([]);
  });

  it('that never waits can still be cancelled, and runs its finally', async () => {
    const episode = line({ goal: Infinity, limit: Infinity });
    const controller = new AbortController();
    const tidied = vi.fn();
    function* policy() {
      setTimeout(() => controller.abort());
      try {
        yield* forever();
      } finally {
        tidied();
      }
    }
    const { done, of } = await (await setUp(episode, { policy })).run({ signal: controller.signal });
    expect([done.termination_reason, of('halt').at(-1).status]).toEqual(['cancelled', 'confirmed']);
    expect(tidied).toHaveBeenCalledOnce();
  });
});

describe('the runtime', () => {
  it('sends a whole chunk in one call where the episode takes chunks', async () => {
    const stepChunk = vi.fn((actions: any[]) => ({ task_success: true, done: true, steps: actions.length }));
    const episode = Object.assign(line(), { stepChunk });
    const { results } = await (await setUp(episode, { policy: () => [[[1], [2], [3]]] })).run();
    expect([stepChunk.mock.calls.length, results[0].steps, episode.actions]).toEqual([1, 3, []]);
  });

  it('halts only once the step in flight has ended, and takes no other', async () => {
    const [entered, release] = [deferred(), deferred()];
    const step = vi.fn(async () => {
      entered.resolve();
      await release.promise;
      return { task_success: false, done: false };
    });
    const { run, runtime } = await setUp(Object.assign(line(), { step }), { policy: () => [[[1], [1], [1]]] });
    const task = run();
    await entered.promise;
    const halted = vi.fn();
    const halting = runtime.halt().then(halted);
    await new Promise(setImmediate);
    expect(halted).not.toHaveBeenCalled();
    release.resolve();
    await Promise.all([halting, task]);
    expect(step).toHaveBeenCalledOnce();
  });

  it('reports a crash as an error with no verdict, until a reset', async () => {
    const step = vi.fn(() => Promise.reject(new Error('segfault')));
    const { run, runtime } = await setUp(Object.assign(line(), { step }), {}, { next: [call('push')] });
    const { verdicts, results, done } = await run();
    expect(results.map(({ kind }) => kind)).toEqual(['tool_error', 'observation_unavailable']);
    expect([verdicts, done.last_verdict, step.mock.calls.length]).toEqual([[], null, 1]);
    expect(runtime.error?.message).toBe('the simulator crashed: segfault');
    await runtime.reset();
    expect(runtime.error).toBeUndefined();
  });

  it('keeps the evidence of each of the latest runs, as it was then', async () => {
    const { run, runtime } = await setUp(line(), { segmentSteps: 1 }, { retainRuns: 2 });
    const ids = (await run()).of('verdict').map(({ run_id }) => run_id);
    expect(ids.slice(3).map((id) => runtime.capture(id).summary)).toEqual(['at 4', 'at 5']);
    expect(() => runtime.capture(ids[2])).toThrow('no evidence is kept');
  });

  it('closes the simulator with the harness, once', async () => {
    const episode = line();
    const { harness, runtime } = await setUp(episode);
    await harness.close();
    expect(episode.closed).toBe(1);
    await runtime.close();
    expect(episode.closed).toBe(1);
  });

  it('refuses segments that nothing would judge', () => {
    expect(() => actionChunkTool({ name: 'push', description: '', policy: forever, segmentSteps: 5 })).toThrow(
      'needs a postCondition',
    );
  });
});
