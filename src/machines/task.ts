import { and, assign, forwardTo, sendTo, setup } from 'xstate';
import type { TaskCommand } from '../protocols/commands.ts';
import type { GoalStatus, TaskOutcome, TerminationReason } from '../protocols/events.ts';
import { verdictOf } from '../protocols/leaves.ts';
import type { DriverReply, Report, Scope, TurnOutput } from '../protocols/loop.ts';
import { answerIn, asking, JUDGE_RETRIES, keep, leaf, note, noting, peer, scoped, step } from './slots.ts';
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
  /** How often the model has been sent back to work. */
  rounds?: number;
  /** While the goal is being judged: whether a failure ends the Task, and how many attempts have failed. */
  judging?: { final: boolean; retries: number };
  /** The goal has held since the latest report. */
  verified?: boolean;
}

/** From the lifeline: this Task was restored from a snapshot, or its host or its driver has died. */
type Lost = { type: 'lost'; reason: TerminationReason };

const endAs = (reason: TerminationReason) => ({ type: 'endAs', params: reason }) as const;
const tell = (type: 'join' | 'release') => ({ type: 'tellDriver', params: type }) as const;
const pace = (to: TaskContext['pace']) =>
  [{ type: 'setPace', params: to }, noting({ type: 'pause', status: to === 'pause' ? 'requested' : 'ended' })] as const;
const cancelled = [noting({ type: 'cancel_requested' }), 'endAsCancelled'] as const;
const broken = { target: 'releasing', actions: [noting({ type: 'task_failed' }), endAs('harness_error')] } as const;

const goalVerdict = (status: GoalStatus, goesOn = false) => noting({ type: 'goal_verdict', status, goesOn });
const conclude = (status: GoalStatus) => ({ target: '#task.releasing', actions: goalVerdict(status) }) as const;
const judged = (status: GoalStatus) => ({ type: 'judged', params: status }) as const;
const retryOrGiveUp = [
  { guard: 'mayRetry', target: 'looking', reenter: true, actions: 'countRetry' },
  { target: '#task.releasing', actions: goalVerdict('unknown') },
] as const;
const reopen = { target: 'weighing', actions: ['noteReplan', 'reopen'] } as const;

const reportIn = (event: object): Report => (answerIn(event) as { report: Report }).report;

/** Of the driver's `released`, and of the `cancel` by which it ends a Task that has lost its lease to a latch. */
const isLatched = (event: object): boolean => 'latched' in event && event.latched === true;

/** The robot is at rest after a report, so `process` can only mean that the goal does not hold. */
function goalStatusOf(answer: unknown): GoalStatus {
  const verdict = verdictOf(answer);
  return !verdict ? 'unknown' : verdict.question ? 'question' : verdict.status === 'success' ? 'success' : 'failure';
}

function outcomeOf({ scope, reason, turns, lost, verified }: TaskContext): TaskOutcome {
  const termination_reason = reason ?? 'harness_error';
  if (!lost) return scope.run.outcome(termination_reason, verified);
  const error = 'The Task was restored from a snapshot, or lost its host or its driver. It does not go on.';
  const usage = { input_tokens: 0, output_tokens: 0 };
  const unknown = { outcome: 'unverified', outcome_reason: 'goal_not_judged', last_verdict: null } as const;
  return { task_status: 'aborted', termination_reason, final_text: '', turns, ...unknown, usage, error };
}

/** One instruction: Turns within two budgets, and exactly one `done`. */
export const taskMachine = setup({
  types: {} as {
    context: TaskContext;
    input: TaskInput;
    events: TaskCommand | DriverReply | Lost;
    output: TaskOutcome;
  },
  actors: {
    lifeline: peer<Lost>(),
    prepare: step<void>(),
    turn: turnMachine,
    goalEvidence: step<{ report: Report }>(),
    evaluator: leaf<'evaluator'>(),
  },
  actions: {
    note,
    keep,
    noteReplan: ({ context, event }) => {
      if (event.type === 'replan') context.scope.run.note({ type: 'replan_requested', said: event });
    },
    noteDone: ({ context: { scope, reason, verified } }) =>
      scope.run.note({ type: 'done', reason: reason ?? 'harness_error', verified }),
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
    endAs: assign((_, reason: TerminationReason) => ({ reason })),
    endAsCancelled: assign({ reason: ({ event }) => (isLatched(event) ? 'robot_fault' : 'cancelled') }),
    reopen: assign({ reason: null }),
    keepReport: assign(({ context, event }) => ({
      judging: { final: reportIn(event) !== 'claim', retries: context.judging?.retries ?? 0 },
    })),
    countRetry: assign(({ context }) => ({ judging: { final: true, retries: (context.judging?.retries ?? 0) + 1 } })),
    countRound: assign({ rounds: ({ context }) => (context.rounds ?? 0) + 1 }),
    verify: assign({ verified: true }),
    countTurn: assign({ turns: ({ context }) => context.turns + 1 }),
    keepTurn: assign(({ context }, { progress, ends }: TurnOutput) => ({
      failures: { advanced: 0, neutral: context.failures, failed: context.failures + 1 }[progress],
      reason: ends === 'robot_fault' ? ends : (context.reason ?? ends),
    })),
  },
  guards: {
    reported: ({ context }) => context.reason === 'model_returned_no_tool_call',
    hasGoal: ({ context }) => context.scope.limits.goalRounds !== undefined,
    answers: ({ event }) => reportIn(event) === 'answer',
    judged: ({ event }, status: GoalStatus) => goalStatusOf(answerIn(event)) === status,
    mayRetry: ({ context }) => (context.judging?.retries ?? 0) < JUDGE_RETRIES,
    sentBack: ({ context: { scope, judging, rounds = 0, turns }, event }) =>
      goalStatusOf(answerIn(event)) === 'failure' &&
      !judging?.final &&
      rounds < scope.limits.goalRounds! &&
      turns < scope.limits.maxTurns,
    ending: ({ context }) => context.reason !== null,
    failureBudgetSpent: ({ context }) => context.failures >= context.scope.limits.failureBudget,
    turnBudgetSpent: ({ context }) => context.turns >= context.scope.limits.maxTurns,
    stepped: ({ context }) => context.pace === 'step',
    latched: ({ event }) => isLatched(event),
  },
  delays: {
    prepareTimeout: ({ context }) => context.scope.limits.hookTimeoutMs,
    lookTimeout: ({ context }) => 4 * context.scope.limits.senseTimeoutMs,
    judgeTimeout: ({ context }) => context.scope.limits.judgeTimeoutMs,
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
        { guard: and(['reported', 'hasGoal']), target: 'verifying' },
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
    verifying: {
      description: "The report is the model's word. The evaluator judges the goal, and a false claim is sent back.",
      initial: 'looking',
      exit: assign({ judging: undefined }),
      on: { replan: reopen },
      states: {
        looking: {
          description: 'Take fresh evidence.',
          invoke: {
            ...scoped('goalEvidence'),
            onDone: [
              { guard: 'answers', ...conclude('question') },
              { target: 'judging', actions: ['keepReport', noting({ type: 'observation', ok: true })] },
            ],
            onError: retryOrGiveUp,
          },
          after: { lookTimeout: retryOrGiveUp },
        },
        judging: {
          description: 'The evaluator reads the goal and the evidence, and not the report.',
          invoke: {
            ...asking('evaluator'),
            onDone: [
              { guard: judged('success'), target: '#task.releasing', actions: [goalVerdict('success'), 'verify'] },
              {
                guard: 'sentBack',
                target: '#task.weighing',
                actions: [goalVerdict('failure', true), 'countRound', 'reopen'],
              },
              { guard: judged('failure'), ...conclude('failure') },
              { guard: judged('question'), ...conclude('question') },
              conclude('unknown'),
            ],
            onError: retryOrGiveUp,
          },
          exit: { type: 'keep', params: 'evaluator' },
          after: { judgeTimeout: retryOrGiveUp },
        },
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
