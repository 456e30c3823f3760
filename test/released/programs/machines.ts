/** A host machine invokes a Task, with its own actors and with each leaf replaced by one that returns a bare enum. */
import type { ModelResponse, VerdictStatus } from 'thea-harness';
import {
  createTask,
  type Decision,
  type EmbeddedTask,
  evaluationMachine,
  type HostEvent,
  type Scope,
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
  const explicit = fromPromise<boolean, Scope>(async ({ input }) => input.limits.maxTurns === 4 && answer);
  const annotated = fromPromise(async ({ input }: { input: Scope }) => input.limits.maxTurns === 4 && answer);
  await host(
    `preHooks explicit ${answer}`,
    executing(toolExecutionMachine.provide({ actors: { preHooks: explicit } })),
  );
  await host(
    `preHooks annotated ${answer}`,
    executing(toolExecutionMachine.provide({ actors: { preHooks: annotated } })),
  );
  await host(
    `preHooks inferred ${answer}`,
    executing(toolExecutionMachine.provide({ actors: { preHooks: fromPromise(async () => answer) } })),
  );
  await host(
    `postHooks explicit ${answer}`,
    executing(toolExecutionMachine.provide({ actors: { postHooks: explicit } })),
  );
  await host(
    `postHooks annotated ${answer}`,
    executing(toolExecutionMachine.provide({ actors: { postHooks: annotated } })),
  );
  await host(
    `postHooks inferred ${answer}`,
    executing(toolExecutionMachine.provide({ actors: { postHooks: fromPromise(async () => answer) } })),
  );
}
await host(
  'preHooks reads its inferred input',
  executing(
    toolExecutionMachine.provide({ actors: { preHooks: fromPromise(async ({ input }) => input.limits.maxTurns > 9) } }),
  ),
);
await host(
  'postHooks reads its inferred input',
  executing(
    toolExecutionMachine.provide({
      actors: { postHooks: fromPromise(async ({ input }) => input.limits.maxTurns < 9) },
    }),
  ),
);

const verdicts: (VerdictStatus | 'malformed')[] = ['success', 'failure', 'process', 'malformed'];
for (const verdict of verdicts) {
  const evaluator = fromPromise<VerdictStatus | 'malformed', Scope>(async () => verdict);
  await host(`evaluator explicit ${verdict}`, judging(evaluationMachine.provide({ actors: { evaluator } })));
  await host(
    `evaluator inferred ${verdict}`,
    judging(evaluationMachine.provide({ actors: { evaluator: fromPromise(async () => verdict) } })),
  );
}

await host(
  'preHooks literal',
  executing(toolExecutionMachine.provide({ actors: { preHooks: fromPromise(async () => false) } })),
);
await host(
  'postHooks literal',
  executing(toolExecutionMachine.provide({ actors: { postHooks: fromPromise(async () => true) } })),
);

// In the release, any other bare decision ends the Task with `harness_error`.
const decisions: Decision[] = [{ kind: 'transient', waitMs: 0 }, { kind: 'overflow' }];
for (const decision of decisions) {
  const model = fromPromise<Decision, Scope>(async () => decision);
  await host(`model explicit ${decision.kind}`, turnMachine.provide({ actors: { model } }));
  await host(
    `model inferred ${decision.kind}`,
    turnMachine.provide({ actors: { model: fromPromise(async (): Promise<Decision> => decision) } }),
  );
}
