/** Everything that the world may do to the charts. */
import type { CallPlan, Limits, RobotRecord } from '../protocols/index.ts';
import { APPROVAL_ID, CHAIN, DRIVER, type Seat, seatOf, type User, VISITOR } from './cast.ts';
import type { Happening } from './observer.ts';
import type { Extra } from './properties.ts';
import type { Meaning } from './steps.ts';

export interface Bounds {
  sessions: 1 | 2;
  turns: number;
  segments: number;
  extras: Extra[];
}

export function limitsOf({ turns, extras }: Bounds): Limits {
  const deadlines = { modelTimeoutMs: 1, hookTimeoutMs: 1, senseTimeoutMs: 1, judgeTimeoutMs: 1, approvalTimeoutMs: 1 };
  const modelRetries = extras.includes('options') ? 1 : 0;
  const goalRounds = extras.includes('goals') ? 2 : undefined;
  return { maxTurns: turns, failureBudget: 2, modelRetries, leaseTimeoutMs: 1, goalRounds, ...deadlines };
}

/** One thing done to one chart. The model and the replay on real actors each carry these out in their own way. */
export type Op =
  | { seat: Seat; send: { type: string; [field: string]: unknown } }
  | { seat: Seat; leaf: string; output: unknown }
  | { seat: Seat; leaf: string; rejects: true }
  | { seat: Seat; leaf: string; reply: { type: string; [field: string]: unknown } }
  | { seat: Seat; timer: string }
  /** A dead Task's lifeline gives the robot back. */
  | { seat: Seat; releaseFor: User }
  | { restart: true };

export interface Input {
  words: string;
  /** `timer` and `unpause` are sure to come. An `answer` may come. A `choice` is a person's, or an accident. */
  kind: 'timer' | 'unpause' | 'answer' | 'choice';
  ops: Op[];
  happenings: Happening[];
  means?: Meaning;
}

type Outcome = [words: string, output: unknown, is?: Meaning['is']];

const meaning = (is: Meaning['is'], input: Input, user?: User): Input => ({ ...input, means: { is, user } });

const DECISIONS: Outcome[] = [
  ['the model reports, with no Tool Call', { kind: 'report' }],
  ['the model writes its report', { text: 'done' }],
  ['the model makes one Tool Call', { tool_calls: [{}] }],
  ['the model makes several Tool Calls', { tool_calls: [{}, {}] }],
  ['the model is stopped in the middle of a Tool Call', { kind: 'stopped', reason: 'model_stop_refusal', count: 1 }],
  ['the model gives nothing, or an error that may pass', { kind: 'transient', waitMs: 1 }],
  ['the provider finds the context too long', { kind: 'overflow' }],
];

const REPORTS = [
  ['the report claims success, and evidence arrives', 'claim'],
  ['the report says "I cannot", and evidence arrives', 'final'],
  ['the report answers a question', 'answer'],
] as const;

const ENVELOPES = [
  ['succeeds', { success: true, hasRunId: true, ends: null }],
  ['reports failure, with a run_id', { success: false, hasRunId: true, ends: null }],
  ['succeeds, with no run_id', { success: true, hasRunId: false, ends: null }],
  ['fails, or gives a bad envelope', { success: false, hasRunId: false, ends: null }],
  ['gets no answer to its question', { success: false, hasRunId: false, ends: 'query_user_timeout' }],
] as const;

const MOTION_ENVELOPES = (['ended', 'unknown'] as const).flatMap((motion) =>
  [true, false].map((hasRunId) => {
    const words = `${motion === 'ended' ? 'returns at rest' : 'breaks down'}, with ${hasRunId ? 'a' : 'no'} run_id`;
    return [words, { success: motion === 'ended', hasRunId, ends: null, motion }] as const;
  }),
);

const UNJUDGED = { evaluated: false, segmented: false, maxSegments: 1, needsApproval: false, reviewed: false };
const GROUNDED: Outcome = ['the call is a motion in a dry run', { ...UNJUDGED, effect: 'motion', grounded: true }];

function plans({ segments, extras }: Bounds): Outcome[] {
  const kinds = [
    ['a read Tool', 'read', false, false],
    ['a motion Tool', 'motion', false, false],
    ['an evaluated motion Tool', 'motion', true, false],
    ['a segmented motion Tool', 'motion', true, true],
    ...(extras.includes('debugger') ? ([['a segmented read Tool', 'read', true, true]] as const) : []),
  ] as const;
  const choices = extras.includes('options') ? [false, true] : [false];
  return kinds.flatMap(([words, effect, evaluated, segmented]) =>
    choices.flatMap((needsApproval) =>
      choices.map((reviewed): Outcome => {
        const maxSegments = segmented ? segments : 1;
        const watched = effect === 'motion' && extras.includes('motions');
        const plan: CallPlan = {
          effect,
          evaluated,
          segmented,
          maxSegments,
          timeoutMs: 1,
          needsApproval,
          reviewed,
          watched,
        };
        return [
          `the call is valid: ${words}${needsApproval ? ', needing approval' : ''}${reviewed ? ', with a post-hook' : ''}`,
          plan,
        ];
      }),
    ),
  );
}

/** What each leaf actor may answer, by its id. Each may also throw, or never answer. */
function outcomesOf(leaf: string, bounds: Bounds): [subject: string, outcomes: Outcome[]] {
  const plain = (subject: string, done: string): [string, Outcome[]] => [subject, [[`${subject} ${done}`, undefined]]];
  const known: Record<string, [string, Outcome[]]> = {
    recover: plain('recovery', 'ends'),
    close: plain('closing', 'ends'),
    prepare: plain('building the context', 'ends'),
    consolidate: plain('consolidation', 'ends'),
    compact: plain('compaction', 'ends'),
    capture: plain('the evidence provider', 'answers'),
    updateSceneGraph: plain('the Scene Graph update', 'ends'),
    model: ['the model', DECISIONS],
    validate: [
      'validation',
      [
        ['the call is malformed, or names no Tool', null],
        ...plans(bounds),
        ...(bounds.extras.includes('options') ? [GROUNDED] : []),
      ],
    ],
    refresh: [
      'the refresh',
      [false, true].map((compact) => [`evidence arrives${compact ? ', and compaction is due' : ''}`, { compact }]),
    ],
    preHooks: [
      'a hook',
      [
        ['the hooks admit the segment', { arguments: {} }, 'admit'],
        ['the hooks block the segment', false, 'block'],
      ],
    ],
    postHooks: [
      'a post-hook',
      [true, false].map((pass) => [`the post-hooks ${pass ? 'pass' : 'fail'} the result`, pass]),
    ],
    goal: [
      'the evaluator',
      [
        ['the goal holds', { status: 'success', evidence: [] }, 'achieve'],
        ['the goal holds, with a reason why not', { status: 'success', evidence: [], failure_reason: 'it is empty' }],
        ['the evaluator finds the goal a question', { status: 'success', evidence: [], question: true }],
        ...['failure', 'process'].map((word): Outcome => [`the goal's verdict is ${word}`, word, 'refute']),
      ],
    ],
    evaluator: [
      'the evaluator',
      [
        ...(['success', 'process'] as const).map((word): Outcome => [`the verdict is ${word}`, word, word]),
        ['the verdict is success, with evidence', { status: 'success', evidence: [] }, 'success'],
        ['the verdict is a success with no evidence', { status: 'success' }],
        ...['failure', 'malformed'].map((word): Outcome => [`the verdict is ${word}`, word]),
      ],
    ],
  };
  const found = known[leaf];
  if (!found)
    throw new Error(`The model check does not know what the actor "${leaf}" may answer. Add it to environment.ts.`);
  return found;
}

const SETTLED: Happening = { type: 'tool_settled' };

/** What a leaf actor may do now. For the driver's, that depends on the journal and on who has the lease. */
export function answersOf(
  seat: Seat,
  leaf: string,
  bounds: Bounds,
  journal: RobotRecord['condition'],
  holder?: User,
): Input[] {
  const input = (words: string, op: Op, ...happenings: Happening[]): Input => {
    return { words: seat.user ? `${seat.user}: ${words}` : words, kind: 'answer', ops: [op], happenings };
  };
  const gives = (words: string, output: unknown, ...happenings: Happening[]): Input =>
    input(words, { seat, leaf, output }, ...happenings);
  const throws = (subject: string): Input => input(`${subject} throws`, { seat, leaf, rejects: true });
  switch (leaf) {
    case 'lifeline':
      return [];
    case 'watch': {
      const alarm = input('the base watch sees danger', { seat, leaf, reply: { type: 'danger' } });
      return [meaning('danger', { ...alarm, kind: 'choice' }, seat.user)];
    }
    case 'reminder':
      // No Task waits for it, and it may come for ever.
      return [
        meaning('remind', { ...input('a reminder comes', { seat, leaf, reply: { type: 'remind' } }), kind: 'choice' }),
      ];
    case 'toolRunner': {
      const settled = seat.user ? [] : [SETTLED];
      const more = !seat.user && bounds.extras.includes('motions') ? MOTION_ENVELOPES : [];
      const endings = [
        ...[...ENVELOPES, ...more].map(([words, returned]) =>
          input(`the Tool ${words}`, { seat, leaf, reply: { type: 'returned', returned } }, ...settled),
        ),
        meaning('interrupt', input('the Tool throws', { seat, leaf, reply: { type: 'threw' } }, ...settled), seat.user),
      ];
      if (seat.user) return endings;
      const lost = input('the Tool loses its link to the robot', { seat, leaf, reply: { type: 'abandoned' } });
      const danger = input('the driver is told of danger', { seat, send: { type: 'danger' } });
      return [...endings, ...[lost, danger].map((each) => meaning('interrupt', { ...each, kind: 'choice' }))];
    }
    case 'goalEvidence':
      return [
        ...REPORTS.map(([words, report]) =>
          gives(words, report, { type: 'report_read', user: seat.user!, final: report === 'final' }),
        ),
        throws('looking at the goal'),
      ];
    case 'journal':
      return [
        gives('the intent is written', undefined, { type: 'intent_written', user: holder! }),
        throws('the journal'),
      ];
    case 'hardware':
    case 'firstHalt': {
      const which = leaf === 'firstHalt' ? 'the first halt()' : 'halt()';
      return [gives(`${which} resolves`, undefined, { type: 'halt_answered', id: leaf }), throws(which)];
    }
    case 'stillness':
      return [gives('the positions stop changing', 'sensors', { type: 'seen_still' }), throws('reading the positions')];
    case 'open':
    case 'lock': {
      const reads = (condition: RobotRecord['condition'], ...happenings: Happening[]): Input =>
        gives(`the journal says ${condition}`, { condition, waited: false }, ...happenings);
      const alone = [reads(journal), throws('reading the journal')];
      if (journal !== 'clear' || !bounds.extras.includes('crashes')) return alone;
      return [
        ...alone,
        gives('another process gives up the lease', { condition: 'clear', waited: true }),
        ...(['orphaned', 'held', 'latched'] as const).map((condition) =>
          reads(condition, { type: 'left_by_another', condition }),
        ),
      ];
    }
    default: {
      const [subject, outcomes] = outcomesOf(seat.chart === 'task' && leaf === 'evaluator' ? 'goal' : leaf, bounds);
      const answers = outcomes.map(([words, output, is]) =>
        is ? meaning(is, gives(words, output), seat.user) : gives(words, output),
      );
      return [...answers, throws(subject)];
    }
  }
}

export function timerOf(seat: Seat, timer: string): Input {
  const [, , delay, , ...state] = timer.split('.');
  const words = `the ${delay} timer fires in ${seat.name}.${state.join('.')}`;
  const input: Input = { words, kind: 'timer', ops: [{ seat, timer }], happenings: [] };
  return delay === 'toolTimeout' ? meaning('interrupt', input, seat.user) : input;
}

const CANCEL_ALL: Happening = { type: 'sent', command: 'cancel' };

const choice = (words: string, ops: Op[], ...happenings: Happening[]): Input => ({
  words,
  kind: 'choice',
  ops,
  happenings,
});

/** What one user and their host app may do: before their Task, during it, or at any time. `throws` is by depth. */
export function choicesOf(user: User, { extras }: Bounds): Record<'before' | 'during' | 'always' | 'throws', Input[]> {
  const given = (extra: Extra, ...inputs: Input[]): Input[] => (extras.includes(extra) ? inputs : []);
  const says = (words: string, send: { type: string; [field: string]: unknown }, ...happenings: Happening[]): Input =>
    choice(`${user}: ${words}`, [{ seat: seatOf(user, 'session'), send }], ...happenings);
  const sent = (command: 'cancel' | 'replan' | 'pause'): Happening => ({ type: 'sent', command, user });
  const interrupt = (input: Input): Input => meaning('interrupt', input, user);
  const release: Op = { seat: DRIVER, releaseFor: user };
  const lost: Op = { seat: seatOf(user, 'task'), send: { type: 'lost', reason: 'harness_error' } };
  const abandoned: Happening = { type: 'abandoned', user };
  const throws = CHAIN.slice(1).map((chart) => {
    const words = `${user}: the ${chart} chart throws`;
    const op = { seat: seatOf(user, chart), send: { type: 'xstate.error.actor.anything', error: 'thrown' } };
    return interrupt(chart === 'task' ? choice(words, [op, release], abandoned) : choice(words, [op]));
  });
  return {
    before: [says('the user gives an instruction', { type: 'instruction', text: 'go' })],
    during: [
      interrupt(says('the user cancels', { type: 'cancel' }, sent('cancel'))),
      says('the user sends a new message', { type: 'replan', text: 'wait' }, sent('replan')),
      ...given('faults', interrupt(choice(`${user}: the host app dies`, [release, lost], abandoned))),
      ...given(
        'options',
        meaning('approve', says('the user approves', { type: 'approval', id: APPROVAL_ID, approved: true })),
        says('the user refuses', { type: 'approval', id: APPROVAL_ID, approved: false }),
        says('the user approves an earlier call', { type: 'approval', id: 'an earlier call', approved: true }),
      ),
      ...given(
        'debugger',
        says('the user sends a second instruction', { type: 'instruction', text: 'go' }, sent('replan')),
        ...['replan', 'step', 'continue'].map((type) =>
          meaning('visit', says(`a visitor sends ${type}`, { type, userId: VISITOR })),
        ),
        says('the user answers', { type: 'answer', text: 'this one' }),
      ),
    ],
    always: given(
      'debugger',
      says('the user asks for a pause', { type: 'pause' }, sent('pause')),
      says('the user steps', { type: 'step' }),
      { ...says('the user continues', { type: 'continue' }), kind: 'unpause' },
      meaning('stop', says('the user stops the robot', { type: 'stop' }, CANCEL_ALL)),
      meaning('resume', says('the user resumes the robot', { type: 'resume' })),
      interrupt(says('the session is closed', { type: 'close' }, sent('cancel'))),
      says('events are published', { type: 'publish', events: [] }),
    ),
    throws: given('faults', ...throws),
  };
}

export function operatorChoices({ extras }: Bounds): Input[] {
  const commands = (['stop', 'resume', 'recover'] as const).map((type) => {
    const happenings = type === 'stop' ? [CANCEL_ALL] : [];
    return meaning(type, choice(`an operator ${type}s the robot`, [{ seat: DRIVER, send: { type } }], ...happenings));
  });
  const crash = choice('the process dies, and starts again', [{ restart: true }], { type: 'process_died' });
  const send = { type: 'stop', latch: true };
  const fired = meaning(
    'stop',
    choice('the keeper fires', [{ seat: DRIVER, send }], CANCEL_ALL, { type: 'keeper_fired' }),
  );
  return [...commands, ...(extras.includes('crashes') ? [crash] : []), ...(extras.includes('motions') ? [fired] : [])];
}
