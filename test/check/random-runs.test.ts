/** Real harnesses, with random delays, throws and commands, judged by the properties of the model check. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { initialMonitor, observe } from '../../src/check/monitor.ts';
import { AbandonedCallError, createHarness, ModelError } from '../../src/index.ts';
import { call, never, PICK, pickTool } from '../support/rig.ts';

const weighted = (choices: Record<string, number>) =>
  fc.oneof(...Object.entries(choices).map(([word, weight]) => ({ weight, arbitrary: fc.constant(word) })));
const script = (choices: Record<string, number>) =>
  fc.array(fc.tuple(weighted(choices), fc.constantFrom(-2, -2, -1, 0, 1)), { minLength: 12, maxLength: 12 });

const plan = fc.record({
  approval: fc.boolean(),
  model: script({ pick: 14, look: 2, several: 2, malformed: 1, report: 1, empty: 1, busy: 1, hang: 1 }),
  tool: script({ ok: 14, fail: 2, bare: 1, throw: 2, obey: 2, late: 1, hang: 1, abandon: 1 }),
  verdict: script({ process: 8, success: 6, failure: 3, bad: 1, throw: 1, hang: 1 }),
  hook: script({ pass: 25, block: 1, throw: 1, hang: 1 }),
  sense: script({ ok: 20, throw: 1, hang: 1 }),
  halt: script({ ok: 10, throw: 1, hang: 1 }),
  commands: fc.array(
    fc.record({
      afterEvent: fc.integer({ min: 1, max: 60 }),
      user: fc.constantFrom(0, 1),
      delay: fc.constantFrom(-2, -1, 0),
      type: weighted({ cancel: 3, replan: 3, stop: 1, resume: 1, pause: 2, step: 1 }),
    }),
    { maxLength: 4 },
  ),
});

/** -2 is at once, -1 is a few microtasks, and the rest are milliseconds. */
async function wait(delay: number) {
  if (delay >= 0) await new Promise((resolve) => setTimeout(resolve, delay));
  for (let tick = 0; delay === -1 && tick < 3; tick++) await Promise.resolve();
}

let robots = 0;

async function play(given: any) {
  const steps = structuredClone(given);
  const act = async (part: string, fallback: string, results: Record<string, () => unknown>): Promise<any> => {
    const [word, delay] = steps[part].shift() ?? [fallback, -2];
    await wait(delay);
    if (word === 'throw') throw new Error(`${part} threw`);
    return word === 'hang' ? never() : results[word]?.();
  };
  const state = initialMonitor();
  const violations: unknown[] = [];
  const events: any[] = [];
  // Events arrive a microtask after they happen, so probes are queued in the same way to keep their order.
  const probe = (signal: any) => queueMicrotask(() => observe(state, signal));
  let [running, halts] = [0, 0];

  const move = async (_: unknown, { signal }: any) => {
    if (running++) violations.push('two Tools moved the robot at once');
    probe({ type: 'tool_entered' });
    const aborted = new Promise((resolve) => signal.addEventListener('abort', resolve));
    let settles = true;
    try {
      return await act('tool', 'ok', {
        ok: () => ({ success: true, run_id: 'r' }),
        fail: () => ({ success: false, reason: 'no', run_id: 'r' }),
        bare: () => ({ success: true, n: 1 }),
        obey: () => aborted.then(() => Promise.reject(signal.reason)),
        late: () => aborted.then(() => wait(3)).then(() => ({ success: true, run_id: 'late' })),
        abandon: () => ((settles = false), Promise.reject(new AbandonedCallError('lost'))),
      });
    } finally {
      if (settles) {
        running--;
        probe({ type: 'tool_settled' });
      }
    }
  };
  const halt = async () => {
    const id = String(++halts);
    probe({ type: 'halt_called', id });
    await act('halt', 'ok', {});
    probe({ type: 'halt_resolved', id });
  };
  const sense = () => act('sense', 'ok', { ok: () => ({ summary: 'seen' }) });
  const verdict = (status: string) => () => ({ status, evidence: [], failure_reason: 'no' });
  const parts = {
    model: {
      call: () =>
        act('model', 'report', {
          pick: () => PICK,
          look: () => call('look', { target: 'x' }),
          several: () => ({ tool_calls: [...PICK.tool_calls, ...PICK.tool_calls] }),
          malformed: () => call('pick_object', '{'),
          report: () => ({ text: 'Done.' }),
          empty: () => ({}),
          busy: () => Promise.reject(new ModelError('transient', 'busy', { retryAfterMs: 0 })),
        }),
    },
    tools: [pickTool({ segmented: true, run: move }), pickTool({ name: 'look', effect: 'read' })],
    evaluator: {
      evaluate: () =>
        act(
          'verdict',
          'success',
          Object.fromEntries(['process', 'success', 'failure', 'bad'].map((word) => [word, verdict(word)])),
        ),
    },
    hooks: [
      {
        beforeTool: () => act('hook', 'pass', { block: () => ({ block: 'no' }) }),
        afterTool: () => act('hook', 'pass', {}),
      },
    ],
    observationProvider: { observe: sense },
    postExecutionObservationProvider: { capture: sense },
    sceneGraph: { snapshot: () => ({ objects: [] }), update: sense },
    driver: { halt },
  };
  const soon = 0.015;
  const config = {
    robot: { id: `random-${++robots}` },
    llm: { timeout_sec: soon },
    evaluation: { timeout_sec: soon, max_segments: 3 },
    safety: {
      halt_timeout_sec: soon,
      tool_timeout_sec: soon,
      hook_timeout_sec: soon,
      observation_timeout_sec: soon,
      lease_timeout_sec: 0.05,
    },
    controls: { approval: { tools: steps.approval ? ('motion' as const) : [], timeout_sec: soon } },
  };
  const harnesses = [await createHarness(config, parts), await createHarness(config, parts)];
  const commands: Promise<void>[] = [];
  for (const harness of harnesses)
    harness.onEvent((event: any) => {
      events.push(event);
      violations.push(...observe(state, event));
      if (event.type === 'approval_requested')
        harness.send({ type: 'approval', id: event.id, approved: event.seq % 5 > 0 });
      if (event.type === 'pause' && event.status === 'paused')
        void wait(1).then(() => harness.send({ type: 'continue' }));
      for (const { afterEvent, user, delay, type } of steps.commands)
        if (afterEvent === events.length)
          commands.push(wait(delay).then(() => harnesses[user]!.send({ type, text: 'wait' })));
    });
  await Promise.all(harnesses.map((harness) => harness.run('go', { maxTurns: 4 })));
  await Promise.all(commands.splice(0));
  steps.commands = [];
  await Promise.all(harnesses.map((harness) => harness.close()));
  return { violations, events, unfinished: Object.values(state.tasks).filter((task) => task !== 'done') };
}

test('every property holds over random runs of two sessions on one robot', async () => {
  const seen = new Set<string>();
  const property = fc.asyncProperty(plan, async (given) => {
    const { violations, events, unfinished } = await play(given);
    for (const { type, status, result } of events)
      seen.add([type, result ? result.kind : status].filter(Boolean).join(' '));
    expect(
      [...violations, ...unfinished],
      events.map(({ task_id, type, status }) => `${task_id} ${type} ${status ?? ''}`).join('\n'),
    ).toEqual([]);
  });
  await fc.assert(property, { seed: 20_260_811, numRuns: Number(process.env.RANDOM_RUNS ?? 200), endOnFailure: true });
  // The runs are worth something only if they reach the hard cases.
  const hard = [
    'halt confirmed',
    'halt unconfirmed',
    'verdict process',
    'lease_waiting',
    'pause paused',
    'robot_status held',
  ];
  expect([...seen]).toEqual(
    expect.arrayContaining([...hard, 'tool_result superseded', 'tool_result cancelled', 'tool_result tool_timeout']),
  );
}, 600_000);
