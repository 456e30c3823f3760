import { assign, forwardTo, setup } from 'xstate';
import type { CallEnding, Decision, Scope, TaskCommand, TerminationReason, TurnOutput } from '../protocols/index.ts';
import { decisionOf } from '../protocols/index.ts';
import { answerIn, asking, keep, leaf, note, noting, scoped, step } from './slots.ts';
import { toolExecutionMachine } from './tool-execution.ts';

export interface TurnInput {
  scope: Scope;
  pausing: boolean;
}

export interface TurnContext extends TurnInput, TurnOutput {
  retries: number;
  waitMs: number;
  /** The provider said that the context is too long. */
  overflowed: boolean;
  ending: CallEnding;
}

const decisionIn = (event: object): { kind?: string; count?: number; waitMs?: number; reason?: TerminationReason } =>
  'output' in event ? decisionOf(event.output) : {};
const compactionDue = (event: object): boolean => (answerIn(event) as { compact?: boolean })?.compact === true;
const hasRoutine = (event: object): boolean => (answerIn(event) as { routine?: boolean })?.routine === true;
const endTask = (reason: TerminationReason) => ({ type: 'endTask', params: reason }) as const;
const retrying = noting({ type: 'model_error', retrying: true });
const giveUp = [noting({ type: 'model_error', retrying: false }), endTask('model_call_failed')] as const;
const blind = { target: 'deciding', actions: noting({ type: 'observation', ok: false }) } as const;
const unfollowed = { target: 'deciding', actions: noting({ type: 'routine_failed' }) } as const;
const uncompacted = {
  target: 'deciding',
  actions: noting({ type: 'context_compaction', ok: false }),
} as const;

/** Fresh evidence, one decision, at most one Tool. */
export const turnMachine = setup({
  types: {} as { context: TurnContext; input: TurnInput; events: TaskCommand; output: TurnOutput },
  actors: {
    refresh: step<{ compact: boolean }>(),
    compact: step<object>(),
    nextStep: step<object | null>(),
    model: leaf<'model'>(),
    toolExecution: toolExecutionMachine,
  },
  actions: {
    note,
    keep,
    noteResponse: ({ context, event }) =>
      context.scope.run.note({ type: 'model_response', count: decisionIn(event).count ?? 0 }),
    forward: forwardTo('toolExecution'),
    setPausing: assign({ pausing: ({ event }) => event.type === 'pause' }),
    endTask: assign((_, ends: TerminationReason) => ({ ends })),
    endAsStopped: assign({ ends: ({ event }) => decisionIn(event).reason ?? null }),
    countRetry: assign(({ context, event }) => ({
      retries: context.retries + 1,
      waitMs: decisionIn(event).waitMs ?? 0,
      overflowed: decisionIn(event).kind === 'overflow',
    })),
    forgetRetries: assign({ retries: 0, waitMs: 0, overflowed: false }),
  },
  guards: {
    hasRoutine: ({ event }) => hasRoutine(event),
    mustCompact: ({ context, event }) => context.overflowed || compactionDue(event),
    decided: ({ event }, kind: Decision['kind']) => decisionIn(event).kind === kind,
    mayRetry: ({ context }) => context.retries < context.scope.limits.modelRetries,
  },
  delays: {
    // Each sensor has its own deadline. This one only backs them up.
    refreshTimeout: ({ context }) => 3 * context.scope.limits.senseTimeoutMs,
    compactionTimeout: ({ context }) => 2 * context.scope.limits.modelTimeoutMs,
    modelTimeout: ({ context }) => context.scope.limits.modelTimeoutMs,
    backOff: ({ context }) => context.waitMs,
  },
}).createMachine({
  id: 'turn',
  context: ({ input }) => ({
    scope: input.scope,
    pausing: input.pausing,
    retries: 0,
    waitMs: 0,
    overflowed: false,
    ending: 'returned',
    progress: 'neutral',
    ends: null,
  }),
  initial: 'refreshing',
  on: {
    cancel: '.ended',
    pause: { actions: 'setPausing' },
    continue: { actions: 'setPausing' },
  },
  states: {
    refreshing: {
      description: 'Read the Observation, clearance and Scene Graph. With none, the model is told and decides.',
      invoke: {
        ...scoped('refresh'),
        onDone: [
          { guard: 'hasRoutine', target: 'following', actions: noting({ type: 'observation', ok: true }) },
          { guard: 'mustCompact', target: 'compacting', actions: noting({ type: 'observation', ok: true }) },
          { target: 'deciding', actions: noting({ type: 'observation', ok: true }) },
        ],
        onError: blind,
      },
      after: { refreshTimeout: blind },
    },
    following: {
      description: 'An open routine decides in place of the model. If it ends instead, the model is asked.',
      invoke: {
        ...scoped('nextStep'),
        onDone: [
          {
            guard: { type: 'decided', params: 'calls' },
            target: 'executing',
            actions: [{ type: 'keep', params: 'nextStep' }, 'noteResponse'],
          },
          { target: 'deciding' },
        ],
        onError: unfollowed,
      },
      after: { refreshTimeout: unfollowed },
      on: { replan: 'ended' },
    },
    compacting: {
      description: 'Summarise old history. A failure leaves it as it was.',
      invoke: {
        ...scoped('compact'),
        onDone: { target: 'deciding', actions: noting({ type: 'context_compaction', ok: true }) },
        onError: uncompacted,
      },
      after: { compactionTimeout: uncompacted },
    },
    deciding: {
      description: 'One model call. A replan drops the decision, and spends the Turn.',
      invoke: {
        ...asking('model'),
        onDone: [
          {
            guard: { type: 'decided', params: 'calls' },
            target: 'executing',
            actions: ['noteResponse', 'forgetRetries'],
          },
          {
            guard: { type: 'decided', params: 'report' },
            target: 'ended',
            actions: ['noteResponse', endTask('model_returned_no_tool_call')],
          },
          {
            guard: { type: 'decided', params: 'stopped' },
            target: 'ended',
            actions: ['noteResponse', noting({ type: 'calls_closed', kind: 'model_stopped' }), 'endAsStopped'],
          },
          { guard: 'mayRetry', target: 'backingOff', actions: [retrying, 'countRetry'] },
          { target: 'ended', actions: giveUp },
        ],
        onError: { target: 'ended', actions: giveUp },
      },
      after: {
        modelTimeout: [
          { guard: 'mayRetry', target: 'backingOff', actions: [retrying, 'countRetry'] },
          { target: 'ended', actions: giveUp },
        ],
      },
      exit: { type: 'keep', params: 'model' },
      on: { replan: 'ended' },
    },
    backingOff: {
      description: 'Wait, then look again before the next attempt.',
      after: { backOff: 'refreshing' },
    },
    executing: {
      description: 'Run the first Tool Call of the response.',
      invoke: {
        id: 'toolExecution',
        src: 'toolExecution',
        input: ({ context }) => ({ scope: context.scope, pausing: context.pausing }),
        onDone: { target: 'recording', actions: assign(({ event }) => event.output) },
      },
      on: {
        cancel: { actions: 'forward' },
        replan: { actions: 'forward' },
        approval: { actions: 'forward' },
        pause: { actions: ['setPausing', 'forward'] },
        continue: { actions: ['setPausing', 'forward'] },
      },
    },
    recording: {
      description: 'Every call of the response gets exactly one result, which ends the Turn.',
      entry: [
        {
          type: 'note',
          params: ({ context }) => ({ type: 'tool_result', ending: context.ending, progress: context.progress }),
        },
        noting({ type: 'calls_closed', kind: 'one_tool_per_turn' }),
      ],
      type: 'final',
    },
    ended: { description: 'The Task decides whether there is another Turn.', type: 'final' },
  },
  output: ({ context }) => ({ progress: context.progress, ends: context.ends }),
});
