import { assign, forwardTo, sendTo, setup } from 'xstate';
import type { TaskCommand } from '../protocols/commands.ts';
import type { TaskOutcome, TerminationReason } from '../protocols/events.ts';
import type { DriverReply, Scope, TurnOutput } from '../protocols/loop.ts';
import { note, noteError, noting, peer, scoped, step } from './slots.ts';
import { turnMachine } from './turn.ts';

export interface TaskInput {
  scope: Scope;
  pausing?: boolean;
}

export interface TaskContext {
  scope: Scope;
  turns: number;
  /** Failed Turns in a row. */
  failures: number;
  pace: 'run' | 'pause' | 'step';
  reason: TerminationReason | null;
  /** Set when the Task's data is gone, or is another actor's. */
  lost: boolean;
}

/** From the lifeline: this Task was restored from a snapshot, or its host or its driver has died. */
type Lost = { type: 'lost'; reason: TerminationReason };

const endAs = (reason: TerminationReason) => ({ type: 'endAs', params: reason }) as const;
const tell = (type: 'join' | 'release') => ({ type: 'tellDriver', params: type }) as const;
const pace = (to: TaskContext['pace']) =>
  [{ type: 'setPace', params: to }, noting({ type: 'pause', status: to === 'pause' ? 'requested' : 'ended' })] as const;
const cancelled = [noting({ type: 'cancel_requested' }), endAs('cancelled')] as const;
const broken = { target: 'releasing', actions: ['noteError', endAs('harness_error')] } as const;
const unconsolidated = {
  target: 'releasing',
  actions: ['noteError', noting({ type: 'memory_consolidation', ok: false })],
} as const;

function outcomeOf({ scope, reason, turns, lost }: TaskContext): TaskOutcome {
  const termination_reason = reason ?? 'harness_error';
  if (!lost) return scope.run.outcome(termination_reason);
  const error = 'The Task was restored from a snapshot, or lost its host or its driver. It does not go on.';
  const usage = { input_tokens: 0, output_tokens: 0 };
  return { task_status: 'aborted', termination_reason, final_text: '', turns, last_verdict: null, usage, error };
}

/** One instruction: Turns within two budgets, and exactly one `done`. */
export const taskMachine = setup({
  types: {} as {
    context: TaskContext;
    input: TaskInput;
    events: TaskCommand | DriverReply | Lost;
    output: TaskOutcome;
  },
  actors: { lifeline: peer<Lost>(), prepare: step<void>(), turn: turnMachine, consolidate: step<void>() },
  actions: {
    note,
    noteError,
    noteReplan: ({ context, event }) => {
      if (event.type === 'replan') context.scope.run.note({ type: 'replan_requested', said: event });
    },
    noteDone: ({ context }) => context.scope.run.note({ type: 'done', reason: context.reason ?? 'harness_error' }),
    tellDriver: sendTo(
      ({ context }) => context.scope.driver,
      ({ context, event, self }, type: string) => ({
        type,
        run: context.scope.run,
        from: self,
        broken: context.reason === 'harness_error',
        cancelled: context.reason === 'cancelled' || event.type === 'cancel',
      }),
    ),
    forward: forwardTo('turn'),
    unpauseTurn: sendTo('turn', { type: 'continue' }),
    setPace: assign((_, to: TaskContext['pace']) => ({ pace: to })),
    endAs: assign((_, reason: TerminationReason | null) => ({ reason })),
    countTurn: assign({ turns: ({ context }) => context.turns + 1 }),
    keepTurn: assign(({ context }, { progress, ends }: TurnOutput) => ({
      failures: { advanced: 0, neutral: context.failures, failed: context.failures + 1 }[progress],
      reason: ends === 'robot_fault' ? ends : (context.reason ?? ends),
    })),
  },
  guards: {
    reported: ({ context }) => context.reason === 'model_returned_no_tool_call',
    ending: ({ context }) => context.reason !== null,
    failureBudgetSpent: ({ context }) => context.failures >= context.scope.limits.failureBudget,
    turnBudgetSpent: ({ context }) => context.turns >= context.scope.limits.maxTurns,
    stepped: ({ context }) => context.pace === 'step',
    latched: ({ event }) => event.type === 'released' && event.latched,
  },
  delays: {
    prepareTimeout: ({ context }) => context.scope.limits.hookTimeoutMs,
    consolidationTimeout: ({ context }) => context.scope.limits.modelTimeoutMs,
  },
}).createMachine({
  id: 'task',
  context: ({ input }) => ({
    scope: input.scope,
    turns: 0,
    failures: 0,
    pace: input.pausing ? 'pause' : 'run',
    reason: null,
    lost: false,
  }),
  invoke: scoped('lifeline'),
  entry: [noting({ type: 'user_message' }), tell('join')],
  initial: 'preparing',
  on: {
    cancel: { target: '.releasing', actions: cancelled },
    replan: { actions: 'noteReplan' },
    answer: {
      actions: { type: 'note', params: ({ event }) => ({ type: 'answered', id: event.id, text: event.text }) },
    },
    pause: { actions: pace('pause') },
    step: { actions: pace('step') },
    continue: { actions: pace('run') },
    lost: { target: '.lost', actions: assign(({ event }) => ({ reason: event.reason, lost: true })) },
  },
  states: {
    preparing: {
      description: 'Build the Resident context.',
      invoke: { ...scoped('prepare'), onDone: 'turning', onError: broken },
      after: { prepareTimeout: broken },
    },
    turning: {
      description: 'One Turn. A cancel travels down as an event, so that a motion is halted and not just dropped.',
      entry: ['countTurn', noting({ type: 'turn_started' })],
      invoke: {
        id: 'turn',
        src: 'turn',
        input: ({ context }) => ({ scope: context.scope, pausing: context.pace === 'pause' }),
        onDone: { target: 'weighing', actions: { type: 'keepTurn', params: ({ event }) => event.output } },
        onError: broken,
      },
      on: {
        cancel: { actions: [...cancelled, 'forward'] },
        replan: { actions: ['noteReplan', 'forward'] },
        approval: { actions: 'forward' },
        pause: { actions: [...pace('pause'), 'forward'] },
        step: { actions: [...pace('step'), 'unpauseTurn'] },
        continue: { actions: [...pace('run'), 'unpauseTurn'] },
      },
    },
    weighing: {
      description: 'End, or spend another Turn.',
      always: [
        { guard: 'reported', target: 'consolidating' },
        { guard: 'ending', target: 'releasing' },
        { guard: 'failureBudgetSpent', target: 'releasing', actions: endAs('failure_budget_exhausted') },
        { guard: 'turnBudgetSpent', target: 'releasing', actions: endAs('turn_budget_exhausted') },
        { guard: 'stepped', target: 'paused' },
        { target: 'turning' },
      ],
    },
    paused: {
      description: 'A step has ended. The next Turn starts with fresh evidence.',
      entry: noting({ type: 'pause', status: 'paused' }),
      on: {
        step: { target: 'turning', actions: pace('step') },
        continue: { target: 'turning', actions: pace('run') },
      },
    },
    consolidating: {
      description: 'Only a completed Task writes to Memory. A failure to do so never fails it.',
      invoke: {
        ...scoped('consolidate'),
        onDone: { target: 'releasing', actions: noting({ type: 'memory_consolidation', ok: true }) },
        onError: unconsolidated,
      },
      after: { consolidationTimeout: unconsolidated },
      on: {
        cancel: 'releasing',
        replan: { target: 'weighing', actions: ['noteReplan', { type: 'endAs', params: null }] },
      },
    },
    releasing: {
      description: 'Give the robot back. After a cancel, the driver first halts a robot that this Task has moved.',
      entry: tell('release'),
      on: {
        released: [
          { guard: 'latched', target: 'aborted', actions: endAs('robot_fault') },
          { guard: 'reported', target: 'completed' },
          { target: 'aborted' },
        ],
        cancel: {},
      },
    },
    completed: { description: 'The model has given its report.', type: 'final', entry: 'noteDone' },
    aborted: {
      description: 'Ended for any other reason. A call that a broken Turn left open gets its result here.',
      type: 'final',
      entry: [noting({ type: 'calls_closed', kind: 'interrupted' }), 'noteDone'],
    },
    lost: { description: 'Aborted without touching the robot, which the lifeline has seen to.', type: 'final' },
  },
  output: ({ context }) => outcomeOf(context),
});
