import {
  evaluationMachine,
  type LeafInput,
  sendToTask,
  toolExecutionMachine,
  turnMachine,
} from 'thea-harness/machines';
import type { Admission } from 'thea-harness/machines';
import type { ModelResponse, Verdict } from 'thea-harness';
import { fromPromise, setup } from 'xstate';

setup({ types: {} as { events: { type: 'left' } }, delays: { soon: 1 }, actions: { own: () => {} } }).createMachine({
  on: { left: { actions: sendToTask('robot', { type: 'cancel' }) } },
});
// @ts-expect-error: there is no such command.
sendToTask('robot', { type: 'cancle' });

const model = fromPromise<ModelResponse, LeafInput<'model'>>(async ({ input }) => ({ text: input.request.system }));
const evaluator = fromPromise<Verdict, LeafInput<'evaluator'>>(async ({ input }) => ({
  status: 'success',
  evidence: [input.request.post_condition],
}));
const preHooks = fromPromise<Admission, LeafInput<'preHooks'>>(async ({ input }) => ({
  arguments: input.request.call.arguments,
}));
turnMachine.provide({ actors: { model } });
evaluationMachine.provide({ actors: { evaluator } });
toolExecutionMachine.provide({ actors: { preHooks } });
// @ts-expect-error: a verdict is not a model's answer.
turnMachine.provide({ actors: { model: evaluator } });
