/** A host machine invokes a Task, with its own actors and with each leaf replaced by one that returns a value. */
import type { ModelResponse, ToolResult, Verdict } from 'thea-harness';
import {
  type Admission,
  createTask,
  type EmbeddedTask,
  evaluationMachine,
  type HostEvent,
  type LeafInput,
  type TaskOutcome,
  toolExecutionMachine,
  turnMachine,
  userTools,
} from 'thea-harness/machines';
import { assign, createActor, fromPromise, sendTo, setup, toPromise } from 'xstate';
import { arm, call, ending, PICK, say, scripted } from './parts.ts';

type Turn = typeof turnMachine;

async function host(label: string, turn?: Turn, responses: ModelResponse[] = [PICK]): Promise<void> {
  const { did, parts } = arm();
  const task: EmbeddedTask = createTask({
    ...parts,
    tools: [...parts.tools, ...userTools()],
    model: scripted(...responses),
    hooks: [{ beforeTool: () => void did.push('before'), afterTool: () => void did.push('after') }],
  });
  const seen: unknown[] = [];
  const machine = setup({
    types: {} as { events: HostEvent; context: { outcome?: TaskOutcome }; output: TaskOutcome },
    actors: { fetchCup: task.provide({ actors: turn ? { turn } : {} }) },
  }).createMachine({
    context: {},
    initial: 'fetching',
    states: {
      fetching: {
        invoke: {
          id: 'robot',
          src: 'fetchCup',
          input: { text: 'Fetch a cup.', maxTurns: 4 },
          onDone: { target: 'served', actions: assign({ outcome: ({ event }) => event.output }) },
        },
        on: {
          'thea.question': { actions: sendTo('robot', { type: 'answer', text: 'The red one.' }) },
          'thea.tool_progress': { actions: sendTo('robot', { type: 'cancel' }) },
          'thea.verdict': { actions: ({ event }) => seen.push(event.event.name) },
          'thea.tool_result': { actions: ({ event: { event } }) => seen.push([event.success, event.result.kind]) },
        },
      },
      served: { type: 'final' },
    },
    output: ({ context }) => context.outcome!,
  });
  say(`${label}:`, ending(await toPromise(createActor(machine).start())), seen, did, task.robot.status);
  await task.close();
}

const executing = (toolExecution: typeof toolExecutionMachine): Turn =>
  turnMachine.provide({ actors: { toolExecution } });
const judging = (evaluation: typeof evaluationMachine): Turn =>
  executing(toolExecutionMachine.provide({ actors: { evaluation } }));

await host('unchanged', undefined, [call('query_user', { question: 'Which cup?' }), PICK]);
await host('cancelled', undefined, [call('wave')]);

for (const answer of [true, false]) {
  const preHooks = fromPromise<Admission, LeafInput<'preHooks'>>(async ({ input }) =>
    answer ? { arguments: input.request.call.arguments } : { block: 'No.' },
  );
  const postHooks = fromPromise<ToolResult, LeafInput<'postHooks'>>(async ({ input }) =>
    answer ? input.request.result : { success: false, kind: 'blocked_by_hook', reason: 'No.' },
  );
  await host(`preHooks explicit ${answer}`, executing(toolExecutionMachine.provide({ actors: { preHooks } })));
  await host(`postHooks explicit ${answer}`, executing(toolExecutionMachine.provide({ actors: { postHooks } })));
}

for (const status of ['success', 'failure', 'process'] as const) {
  const evaluator = fromPromise<Verdict, LeafInput<'evaluator'>>(async () => ({
    status,
    evidence: [],
    ...(status === 'failure' && { failure_reason: 'No.' }),
  }));
  await host(`evaluator explicit ${status}`, judging(evaluationMachine.provide({ actors: { evaluator } })));
}
