import { and, assign, enqueueActions, type EventObject, not, sendTo, setup } from 'xstate';
import type { TaskCommand } from '../protocols/commands.ts';
import { admits, type Leaves, passes } from '../protocols/leaves.ts';
import type {
  CallEnding,
  CallOutput,
  CallPlan,
  Danger,
  DriverReply,
  Fact,
  Progress,
  Returned,
  RunnerReply,
  RunnerRequest,
  Scope,
} from '../protocols/loop.ts';
import { type EvaluationInput, evaluationMachine, type EvaluationOutput } from './evaluation.ts';
import { answerIn, asking, keep, leaf, note, noting, peer, scoped, step } from './slots.ts';

export interface ToolExecutionInput {
  scope: Scope;
  pausing: boolean;
}

type Resumption = 'evaluating' | 'committing' | 'paused' | 'finishing';

/** How long a robot may move on after a failure, or after the success of a policy, before it is halted. */
const LINGER_MS = 5000;

export interface ToolExecutionContext extends ToolExecutionInput {
  plan: CallPlan | null;
  /** Segments started so far. */
  segment: number;
  approved: boolean;
  /** From the start of a motion until something shows that it is over. A Tool's return need not. */
  underWay: boolean;
  watching: boolean;
  /** Where the call goes on after the present halt or wait for rest, if it does. */
  resumeAt: Resumption | null;
  /** A replan or a cancel that waits for the next safe point. */
  interrupt: 'superseded' | 'cancelled' | null;
  success: boolean;
  /** Its Tool has answered neither yes nor no, and no verdict has said more. */
  unconfirmed: boolean;
  ending: CallEnding;
  ends: CallOutput['ends'];
}

const endAs = (ending: CallEnding) => ({ type: 'endAs', params: ending }) as const;
const end = (ending: CallEnding) => ({ target: '#tool-execution.closing', actions: endAs(ending) }) as const;
const halt = (ending: CallEnding) => ({ target: '#tool-execution.halting', actions: endAs(ending) }) as const;
const resumeAt = (state: Resumption) => ({ type: 'resumeAt', params: state }) as const;
const resumes = (state: Resumption) => ({ guard: { type: 'resumesAt', params: state }, target: state }) as const;
const judged = (output: EvaluationOutput) => ({ type: 'judged', params: output }) as const;
const ask = (type: 'acquire' | 'withdraw' | 'move' | 'halt') => ({ type: 'askDriver', params: type }) as const;
const approval = (status: 'approved' | 'denied' | 'expired' | 'void') => noting({ type: 'approval_resolved', status });
const left = (motion: Returned['motion']) => ({ type: 'left', params: motion }) as const;
const rested = ['comeToRest', 'unwatch', { type: 'resumeAt', params: null }] as const;
/** A verdict of success stands, whatever then cuts the wait for rest short. */
const keepsSuccess = { guard: resumes('committing').guard, target: 'halting' } as const;
const unjudged = endAs('missing_evaluation_run_id');
const errored = noting({ type: 'errored' });
const admitted = noting({ type: 'safety_check', success: true });
const blocked = [noting({ type: 'safety_check', success: false }), endAs('refused')] as const;
const planOf = (event: object): CallPlan | null => (answerIn(event) as { plan: CallPlan | null })?.plan ?? null;
const returnedIn = (event: object): Returned => (event as { returned: Returned }).returned;
const moves = (plan: CallPlan | null): boolean => plan?.effect === 'motion' && !plan.grounded;

/** Nothing is known about a robot whose hook broke, so it is halted. */
const hookFailed = [
  { guard: 'moves', target: 'halting', actions: [errored, endAs('hook_failed')] },
  { target: 'ended', actions: [errored, endAs('hook_failed')] },
] as const;

function progressOf({ ending, success, unconfirmed, plan }: ToolExecutionContext): Progress {
  if (['superseded', 'lease_waited', 'robot_recovered', 'cancelled'].includes(ending)) return 'neutral';
  if (ending !== 'returned' || !success) return 'failed';
  return plan?.effect === 'motion' && !unconfirmed ? 'advanced' : 'neutral';
}

/** Nothing that the call still waits for depends on this movement. */
const lingers = ({ success, ending, resumeAt: next }: ToolExecutionContext): boolean =>
  !success || ending !== 'returned' || next === 'committing';

function afterProcess({ plan, segment }: ToolExecutionContext): EvaluationInput['next'] {
  if (!plan?.segmented) return 'evaluator_protocol_violation';
  return segment < plan.maxSegments ? 'segment' : 'segment_budget_exhausted';
}

/** One Tool Call, from its arguments to its result. A motion is run by the driver, on this chart's request. */
export const toolExecutionMachine = setup({
  types: {} as {
    context: ToolExecutionContext;
    input: ToolExecutionInput;
    events: TaskCommand | DriverReply | RunnerReply | Danger;
    output: CallOutput;
  },
  actors: {
    validate: step<{ plan: CallPlan | null }>(),
    preHooks: leaf<'preHooks'>(),
    refresh: step<{ compact: boolean }>(),
    toolRunner: peer<RunnerRequest>(),
    watch: peer<EventObject>(),
    untilRest: step<true>(),
    evaluation: evaluationMachine,
    updateSceneGraph: step<void>(),
    postHooks: leaf<'postHooks'>(),
  },
  actions: {
    note: (args, fact: Fact) => note(args, fact),
    keep: (args, name: keyof Leaves) => keep(args, name),
    noteReturn: ({ context, event }) => {
      if (event.type === 'returned') context.scope.run.note({ type: 'segment_ended', returned: event.returned });
    },
    askDriver: sendTo(
      ({ context }) => context.scope.driver,
      ({ context, self }, type: string) => ({ type, run: context.scope.run, from: self }),
    ),
    endAs: assign((_, ending: CallEnding) => ({ ending, resumeAt: null })),
    resumeAt: assign((_, state: Resumption | null) => ({ resumeAt: state })),
    keepPlan: assign({ plan: ({ event }) => planOf(event) }),
    countSegment: assign({ segment: ({ context }) => context.segment + 1 }),
    keepReturned: assign(({ context, event }) => {
      const { success, unconfirmed, ends } = returnedIn(event);
      return { success, unconfirmed: unconfirmed === true && !context.plan?.evaluated, ends };
    }),
    setOff: enqueueActions(({ context, enqueue }) => {
      const watching = context.plan?.watched === true;
      enqueue.assign({ underWay: true, watching });
      if (watching && !context.watching) enqueue.spawnChild('watch', { id: 'watch', input: context.scope });
    }),
    unwatch: enqueueActions(({ context, enqueue }) => {
      if (!context.watching) return;
      enqueue.assign({ watching: false });
      enqueue.stopChild('watch');
    }),
    comeToRest: enqueueActions(({ context, enqueue }) => {
      if (!context.underWay) return;
      enqueue.assign({ underWay: false });
      enqueue(() => context.scope.run.note({ type: 'at_rest' }));
    }),
    fail: assign({ success: false }),
    latch: assign({ ends: 'robot_fault' }),
  },
  guards: {
    valid: ({ event }) => planOf(event) !== null,
    validMotion: ({ event }) => moves(planOf(event)),
    moves: ({ context }) => moves(context.plan),
    hasMoved: ({ context }) => context.plan?.effect === 'motion' && context.segment > 0,
    underWay: ({ context }) => context.underWay,
    segmented: ({ context }) => Boolean(context.plan?.segmented),
    left: ({ event }, motion: Returned['motion']) => returnedIn(event).motion === motion,
    measured: ({ context }) => Boolean(context.plan?.measured),
    // A policy may run on between its segments, unless it says that it rests.
    shouldRest: ({ context: { plan }, event }) =>
      Boolean(plan?.measured) && (returnedIn(event).motion ?? (plan!.segmented ? 'unknown' : 'ended')) === 'ended',
    lingers: ({ context }) => lingers(context),
    resumesAt: ({ context }, state: Resumption) => context.resumeAt === state,
    goesOn: ({ context }) => context.resumeAt !== null,
    waited: ({ event }) => event.type === 'granted' && event.waited,
    blocked: ({ context, event }) => !admits(answerIn(event)) || context.plan?.grounded === true,
    failed: ({ event }) => !passes(answerIn(event)),
    needsApproval: ({ context }) => Boolean(context.plan?.needsApproval) && !context.approved,
    mustPause: ({ context }) => context.pausing && context.plan?.effect === 'motion',
    approves: ({ context, event }, approved: boolean) =>
      event.type === 'approval' &&
      event.id === context.scope.run.approvalId() &&
      (event.approved === true) === approved,
    judgeable: ({ context, event }) => Boolean(context.plan?.evaluated) && returnedIn(event).hasRunId,
    evaluated: ({ context }) => Boolean(context.plan?.evaluated),
    lastWord: ({ context: { plan } }) => !plan?.evaluated && !plan?.reviewed,
    judged: ({ event }, status: string) => answerIn(event) === status,
    motionUnknown: ({ context, event }) => context.plan?.effect === 'motion' && answerIn(event) === 'unknown',
    interrupted: ({ context }) => context.interrupt !== null,
    reviewed: ({ context }) => Boolean(context.plan?.reviewed) && context.interrupt !== 'cancelled',
    latched: ({ event }) => event.type === 'halted' && !event.confirmed,
  },
  delays: {
    hookTimeout: ({ context }) => context.scope.limits.hookTimeoutMs,
    checkTimeout: ({ context }) => context.scope.limits.hookTimeoutMs + context.scope.limits.senseTimeoutMs,
    refreshTimeout: ({ context }) => 3 * context.scope.limits.senseTimeoutMs,
    leaseTimeout: ({ context }) => context.scope.limits.leaseTimeoutMs,
    approvalTimeout: ({ context }) => context.scope.limits.approvalTimeoutMs,
    toolTimeout: ({ context }) => context.plan?.timeoutMs ?? 0,
    restTimeout: ({ context }) => (lingers(context) ? LINGER_MS : context.plan!.timeoutMs),
  },
}).createMachine({
  id: 'tool-execution',
  context: ({ input }) => ({
    scope: input.scope,
    pausing: input.pausing,
    plan: null,
    segment: 0,
    approved: false,
    underWay: false,
    watching: false,
    resumeAt: null,
    interrupt: null,
    success: false,
    unconfirmed: false,
    ending: 'returned',
    ends: null,
  }),
  initial: 'validating',
  on: {
    cancel: [{ guard: 'hasMoved', ...halt('cancelled') }, end('cancelled')],
    replan: end('superseded'),
    danger: halt('safety_halt'),
    pause: { actions: assign({ pausing: true }) },
    continue: { actions: assign({ pausing: false }) },
  },
  states: {
    validating: {
      description: 'The Tool must exist and be allowed, and the arguments must fit its schema.',
      invoke: {
        ...scoped('validate'),
        onDone: [
          { guard: 'validMotion', target: 'leasing', actions: 'keepPlan' },
          { guard: 'valid', target: 'checking', actions: 'keepPlan' },
          end('refused'),
        ],
        onError: { target: 'ended', actions: [errored, endAs('hook_failed')] },
      },
      after: { hookTimeout: { target: 'ended', actions: [errored, endAs('hook_failed')] } },
      exit: { type: 'note', params: ({ event }) => ({ type: 'tool_call', plan: planOf(event) }) },
    },
    leasing: {
      description: 'Take the robot for this Task. After a wait the decision is stale, so the call ends.',
      entry: ask('acquire'),
      on: {
        queued: { actions: noting({ type: 'lease_waiting' }) },
        granted: [{ guard: 'waited', ...end('lease_waited') }, { target: 'checking' }],
        refused: { target: 'ended', actions: { type: 'endAs', params: ({ event }) => event.kind } },
        cancel: { target: 'ended', actions: [ask('withdraw'), endAs('cancelled')] },
        replan: { target: 'ended', actions: [ask('withdraw'), endAs('superseded')] },
      },
      after: { leaseTimeout: { target: 'ended', actions: [ask('withdraw'), endAs('robot_busy')] } },
    },
    checking: {
      description: 'Every pre-execution hook must admit the next segment, on fresh readings.',
      invoke: {
        id: 'preHooks',
        src: 'preHooks',
        input: asking('preHooks').input,
        onDone: [
          { guard: and(['blocked', 'hasMoved']), target: 'halting', actions: blocked },
          { guard: 'blocked', target: 'ended', actions: blocked },
          { guard: 'needsApproval', target: 'approving', actions: admitted },
          { guard: and(['mustPause', 'underWay']), target: 'halting', actions: resumeAt('paused') },
          { guard: 'mustPause', target: 'paused' },
          { guard: 'moves', target: 'running.starting', actions: admitted },
          { target: 'running.calling', actions: admitted },
        ],
        onError: hookFailed,
      },
      exit: { type: 'keep', params: 'preHooks' },
      after: { checkTimeout: hookFailed },
    },
    approving: {
      description: 'A person confirms the exact call, for all its segments. Then the hooks run again.',
      entry: noting({ type: 'approval_requested' }),
      on: {
        approval: [
          {
            guard: { type: 'approves', params: true },
            target: 'refreshing',
            actions: [approval('approved'), assign({ approved: true })],
          },
          {
            guard: { type: 'approves', params: false },
            target: 'ended',
            actions: [approval('denied'), endAs('approval_denied')],
          },
        ],
        cancel: { target: 'ended', actions: [approval('void'), endAs('cancelled')] },
        replan: { target: 'ended', actions: [approval('void'), endAs('superseded')] },
      },
      after: { approvalTimeout: { target: 'ended', actions: [approval('expired'), endAs('approval_expired')] } },
    },
    paused: {
      description: 'A person has asked to wait before the next motion.',
      entry: ['unwatch', noting({ type: 'pause', status: 'paused' })],
      on: { continue: { target: 'refreshing', actions: assign({ pausing: false }) } },
    },
    refreshing: {
      description: 'The world may have changed during the pause, or the wait for approval.',
      invoke: {
        ...scoped('refresh'),
        onDone: { target: 'checking', actions: noting({ type: 'observation', ok: true }) },
        onError: { target: 'checking', actions: noting({ type: 'observation', ok: false }) },
      },
      after: {
        refreshTimeout: { target: 'checking', actions: noting({ type: 'observation', ok: false }) },
      },
    },
    running: {
      description: 'One segment. A replan lets it finish.',
      initial: 'starting',
      on: {
        replan: { actions: assign({ interrupt: 'superseded' }) },
        returned: [
          {
            guard: and(['shouldRest', 'judgeable']),
            target: 'settling',
            actions: ['keepReturned', resumeAt('evaluating')],
          },
          {
            guard: and(['shouldRest', not('evaluated')]),
            target: 'settling',
            actions: ['keepReturned', resumeAt('finishing')],
          },
          { guard: and(['shouldRest', left('ended')]), target: 'settling', actions: [unjudged, resumeAt('finishing')] },
          { guard: and(['judgeable', left('ended')]), target: 'evaluating', actions: ['keepReturned', 'comeToRest'] },
          {
            guard: and(['judgeable', left('unknown')]),
            target: 'halting',
            actions: ['keepReturned', resumeAt('evaluating')],
          },
          { guard: 'judgeable', target: 'evaluating', actions: 'keepReturned' },
          { guard: and(['evaluated', left('ended')]), target: 'finishing', actions: [unjudged, 'comeToRest'] },
          { guard: 'evaluated', target: 'finishing', actions: unjudged },
          { guard: left('unknown'), target: 'finishing', actions: 'keepReturned' },
          { target: 'finishing', actions: ['keepReturned', 'comeToRest'] },
        ],
      },
      states: {
        starting: {
          description: 'The driver journals the intent.',
          entry: ask('move'),
          on: {
            started: { target: 'moving', actions: ['countSegment', 'setOff'] },
            refused: end('journal_unavailable'),
            interrupted: halt('safety_halt'),
            cancel: halt('cancelled'),
            replan: halt('superseded'),
            pause: { target: '#tool-execution.halting', actions: [assign({ pausing: true }), resumeAt('paused')] },
          },
          after: {
            hookTimeout: { target: '#tool-execution.halting', actions: [errored, endAs('journal_unavailable')] },
          },
        },
        moving: {
          description: 'The driver runs the motion.',
          on: {
            interrupted: {
              target: '#tool-execution.halting',
              actions: { type: 'endAs', params: ({ event }) => event.cause },
            },
          },
          after: { toolTimeout: halt('tool_timeout') },
        },
        calling: {
          description:
            'A read or message Tool needs no robot. Its result ends the call, unless a judge or a hook reads it.',
          entry: ['countSegment', noting({ type: 'segment_started' })],
          invoke: scoped('toolRunner'),
          exit: 'noteReturn',
          on: {
            returned: { guard: 'lastWord', target: '#tool-execution.ended', actions: 'keepReturned' },
            threw: end('tool_error'),
          },
          after: { toolTimeout: end('tool_timeout') },
        },
      },
    },
    settling: {
      description: 'The motion is open until the positions show rest, whatever its Tool or its verdict has said.',
      invoke: {
        ...scoped('untilRest'),
        onDone: [
          { ...resumes('evaluating'), actions: rested },
          { ...resumes('committing'), actions: rested },
          { target: 'finishing', actions: rested },
        ],
        onError: [keepsSuccess, { target: 'halting', actions: [errored, endAs('safety_halt')] }],
      },
      after: { restTimeout: [{ guard: 'lingers', target: 'halting' }, halt('tool_timeout')] },
      on: {
        replan: { actions: assign({ interrupt: 'superseded' }) },
        cancel: { ...keepsSuccess, actions: assign({ interrupt: 'cancelled' }) },
        danger: keepsSuccess,
      },
    },
    evaluating: {
      description: 'The segment gets its verdict. `process` goes round again, with no decision in between.',
      invoke: {
        id: 'evaluation',
        src: 'evaluation',
        input: ({ context }) => ({ scope: context.scope, next: afterProcess(context) }),
        onDone: [
          {
            guard: and([judged('success'), 'measured', 'underWay']),
            target: 'settling',
            actions: resumeAt('committing'),
          },
          { guard: judged('success'), target: 'committing', actions: ['comeToRest', 'unwatch'] },
          // A policy that runs in segments has not ended just because it has failed.
          { guard: and([judged('failure'), not('segmented')]), target: 'finishing', actions: ['fail', 'comeToRest'] },
          { guard: 'motionUnknown', target: 'halting', actions: 'fail' },
          { guard: not(judged('process')), target: 'finishing', actions: 'fail' },
          { guard: 'interrupted', ...end('superseded') },
          { target: 'checking' },
        ],
      },
      on: { replan: { actions: assign({ interrupt: 'superseded' }) } },
    },
    committing: {
      description: 'A success changes the Scene Graph, exactly once. Even a cancel waits for that.',
      invoke: {
        ...scoped('updateSceneGraph'),
        onDone: { target: 'finishing', actions: noting({ type: 'scene_graph_update', ok: true }) },
        onError: { target: 'finishing', actions: noting({ type: 'scene_graph_update', ok: false }) },
      },
      after: {
        hookTimeout: { target: 'finishing', actions: noting({ type: 'scene_graph_update', ok: false }) },
      },
      on: { cancel: { actions: assign({ interrupt: 'cancelled' }) }, replan: {} },
    },
    finishing: {
      description: 'The call ran to its end. If the motion may not have, it is halted before any hook is waited for.',
      always: [
        { guard: 'underWay', target: 'halting', actions: resumeAt('finishing') },
        { guard: 'reviewed', target: 'reviewing' },
        { target: 'ended' },
      ],
    },
    reviewing: {
      description: 'Post-execution hooks read the result, and may fail it.',
      invoke: {
        ...asking('postHooks'),
        onDone: [{ guard: 'failed', target: 'ended', actions: 'fail' }, { target: 'ended' }],
        onError: hookFailed,
      },
      exit: { type: 'keep', params: 'postHooks' },
      after: { hookTimeout: hookFailed },
      on: { cancel: 'ended', replan: {} },
    },
    halting: {
      description: 'Wait until the driver has confirmed the halt, or latched the robot at its deadline.',
      entry: ['unwatch', assign({ underWay: false }), ask('halt')],
      exit: { type: 'resumeAt', params: null },
      on: {
        halted: [
          { guard: and(['latched', 'goesOn']), target: 'ended', actions: [endAs('robot_fault'), 'latch'] },
          { guard: 'latched', target: 'ended', actions: 'latch' },
          resumes('evaluating'),
          resumes('committing'),
          { guard: and([resumes('paused').guard, not('mustPause')]), target: 'refreshing' },
          resumes('paused'),
          resumes('finishing'),
          { target: 'ended' },
        ],
        cancel: [
          { guard: resumes('committing').guard, actions: assign({ interrupt: 'cancelled' }) },
          { guard: 'goesOn', actions: endAs('cancelled') },
          {},
        ],
        replan: [
          { guard: resumes('committing').guard },
          { guard: resumes('paused').guard, actions: endAs('superseded') },
          { guard: 'goesOn', actions: assign({ interrupt: 'superseded' }) },
          {},
        ],
      },
    },
    closing: {
      description: 'The call is cut short. Whatever the reason, a motion that may be under way is halted.',
      always: [{ guard: 'underWay', target: 'halting' }, { target: 'ended' }],
    },
    ended: { description: 'The Turn records the result.', type: 'final' },
  },
  output: ({ context }) => ({ ending: context.ending, progress: progressOf(context), ends: context.ends }),
});
