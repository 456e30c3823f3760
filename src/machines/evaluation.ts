import { assign, setup } from 'xstate';
import { type Scope, type VerdictKind, verdictOf, type VerdictStatus } from '../protocols/index.ts';
import { asking, JUDGE_RETRIES, keep, leaf, note, noting, scoped, step } from './slots.ts';

export interface EvaluationInput {
  scope: Scope;
  /** What `process` would mean: another segment, or a failure of this kind. */
  next: 'segment' | 'segment_budget_exhausted' | 'evaluator_protocol_violation';
}

/** Two failures are not the evaluator's own: `unknown`, when it could not be asked, and `overruled`. */
export type EvaluationOutput = VerdictStatus | 'unknown' | 'overruled';

export interface EvaluationContext extends EvaluationInput {
  retries: number;
  kind: VerdictKind | null;
}

const retryOrFail = (state: 'capturing' | 'judging') =>
  [
    { guard: 'mayRetry', target: state, reenter: true, actions: 'countRetry' },
    { target: 'failure', actions: { type: 'blame', params: 'evaluator_unavailable' } },
  ] as const;

/** One verdict for one segment. The judging may be repeated; the motion never is. */
export const evaluationMachine = setup({
  types: {} as { context: EvaluationContext; input: EvaluationInput; output: EvaluationOutput },
  actors: { capture: step<unknown>(), evaluator: leaf<'evaluator'>() },
  actions: {
    note,
    keep,
    countRetry: assign({ retries: ({ context }) => context.retries + 1 }),
    blame: assign((_, kind: VerdictKind) => ({ kind })),
    blameProcess: assign({ kind: ({ context }) => (context.next === 'segment' ? null : context.next) }),
  },
  guards: {
    mayRetry: ({ context }) => context.retries < JUDGE_RETRIES,
    judged: ({ event }, status: string) => verdictOf(event.output)?.status === status,
    mayGoOn: ({ context, event }) => verdictOf(event.output)?.status === 'process' && context.next === 'segment',
  },
  delays: {
    captureTimeout: ({ context }) => context.scope.limits.senseTimeoutMs,
    judgeTimeout: ({ context }) => context.scope.limits.judgeTimeoutMs,
  },
}).createMachine({
  id: 'evaluation',
  context: ({ input }) => ({ ...input, retries: 0, kind: null }),
  initial: 'capturing',
  states: {
    capturing: {
      description: 'Fetch the evidence of this run_id.',
      invoke: { ...scoped('capture'), onDone: 'judging', onError: retryOrFail('capturing') },
      exit: { type: 'keep', params: 'capture' },
      after: { captureTimeout: retryOrFail('capturing') },
    },
    judging: {
      description:
        'The evaluator reads the call, its post-condition and the evidence, and none of the words of the model.',
      invoke: {
        ...asking('evaluator'),
        onDone: [
          { guard: { type: 'judged', params: 'success' }, target: 'success' },
          { guard: { type: 'judged', params: 'failure' }, target: 'failure' },
          { guard: 'mayGoOn', target: 'process' },
          { guard: { type: 'judged', params: 'process' }, target: 'failure', actions: 'blameProcess' },
          { target: 'failure', actions: { type: 'blame', params: 'evaluator_protocol_violation' } },
        ],
        onError: retryOrFail('judging'),
      },
      exit: { type: 'keep', params: 'evaluator' },
      after: { judgeTimeout: retryOrFail('judging') },
    },
    process: {
      description: 'Under way: run the next segment.',
      type: 'final',
      entry: noting({ type: 'verdict', status: 'process', kind: null }),
      output: 'process',
    },
    success: {
      description: 'The post-condition holds.',
      type: 'final',
      entry: noting({ type: 'verdict', status: 'success', kind: null }),
      output: 'success',
    },
    failure: {
      description: 'The post-condition does not hold, or could not be judged.',
      type: 'final',
      entry: { type: 'note', params: ({ context }) => ({ type: 'verdict', status: 'failure', kind: context.kind }) },
      output: 'failure',
    },
  },
  output: ({ context: { kind }, event }) =>
    kind === null ? (event.output as VerdictStatus) : kind === 'evaluator_unavailable' ? 'unknown' : 'overruled',
});
