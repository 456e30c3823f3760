/** Everything that the world may do to the charts. */
import type { AnyStateMachine } from 'xstate';
import type { CallPlan, Limits, RobotRecord } from '../protocols/index.ts';
import type { Extra } from './properties.ts';
import type { Probe } from './signals.ts';
import { APPROVAL_ID, CHAIN, DRIVER, type ChartSlot, slotOf, type User, VISITOR } from './slots.ts';

export interface Bounds {
  sessions: 1 | 2;
  /** Two processes, with a session each, in place of one. */
  processes?: 2;
  /** The two ends of a keeper, in place of all else. */
  keeper?: true;
  /** The routine chart, in place of all else. */
  routine?: true;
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
  | { slot: ChartSlot; send: { type: string; [field: string]: unknown } }
  | { slot: ChartSlot; leaf: string; output: unknown }
  | { slot: ChartSlot; leaf: string; rejects: true }
  | { slot: ChartSlot; leaf: string; reply: { type: string; [field: string]: unknown } }
  | { slot: ChartSlot; timer: string }
  /** A dead Task's lifeline gives the robot back. */
  | { slot: ChartSlot; releaseFor: User }
  | { restart: true };

/** What the environment did that no chart reports. */
export type Happening =
  | Probe
  | { type: 'intent_written' | 'abandoned'; user: User }
  /** To one user's Task, or to every Task. It counts from when it was sent, whether or not a chart passes it on. */
  | { type: 'sent'; command: 'cancel' | 'replan' | 'pause'; user?: User }
  | { type: 'report_read'; user: User; final: boolean }
  | { type: 'keeper_fired' | 'hold_ended_elsewhere' }
  | { type: 'left_by_another'; condition: RobotRecord['condition'] };

export interface Input {
  words: string;
  /** `timer` and `unpause` are sure to come. An `answer` may come. A `choice` is a person's, or an accident. */
  kind: 'timer' | 'unpause' | 'answer' | 'choice';
  ops: Op[];
  happenings: Happening[];
  /** What the duties know it by, such as `model report` or `preHooks times out`, and whose Task it is for. */
  tag: string;
  user?: User;
}

type LeafAnswer = [word: string, words: string, output: unknown];

const DECISIONS: LeafAnswer[] = [
  ['report', 'the model writes its report', { text: 'done' }],
  ['calls', 'the model makes one Tool Call', { tool_calls: [{}] }],
  ['calls', 'the model makes several Tool Calls', { tool_calls: [{}, {}] }],
  ['stopped', 'the model is stopped in the middle of a Tool Call', { stop_reason: 'refusal', tool_calls: [{}] }],
  ['transient', 'the model gives nothing, or an error that may pass', { kind: 'transient', waitMs: 1 }],
  ['overflow', 'the provider finds the context too long', { kind: 'overflow' }],
];

const verdictOf = (status: string): object => ({
  status,
  evidence: [],
  ...(status === 'failure' && { failure_reason: 'no' }),
});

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

const UNCONFIRMED = [
  'answers neither yes nor no',
  { success: true, unconfirmed: true, hasRunId: true, ends: null },
] as const;

const UNJUDGED = { evaluated: false, segmented: false, maxSegments: 1, needsApproval: false, reviewed: false };
const GROUNDED: LeafAnswer = [
  'dry',
  'the call is a motion in a dry run',
  { plan: { ...UNJUDGED, effect: 'motion', grounded: true } },
];

const FOLLOWING: LeafAnswer = ['routine', 'evidence arrives, and a routine is open', { routine: true }];

function plans({ segments, extras }: Bounds): LeafAnswer[] {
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
      choices.map((reviewed): LeafAnswer => {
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
          measured: effect === 'motion' && extras.includes('rest'),
        };
        return [
          effect,
          `the call is valid: ${words}${needsApproval ? ', needing approval' : ''}${reviewed ? ', with a post-hook' : ''}`,
          { plan },
        ];
      }),
    ),
  );
}

/** What each leaf actor may answer, by its id. Each may also throw, or never answer. */
function answersOfLeaf(leaf: string, bounds: Bounds): [subject: string, outcomes: LeafAnswer[]] {
  const plain = (subject: string, done: string): [string, LeafAnswer[]] => [
    subject,
    [['done', `${subject} ${done}`, undefined]],
  ];
  const known: Record<string, [string, LeafAnswer[]]> = {
    recover: plain('recovery', 'ends'),
    close: plain('closing', 'ends'),
    prepare: plain('building the context', 'ends'),
    nextStep: [
      'the routine',
      [
        ['calls', 'the routine decides on its next step', { tool_calls: [{}] }],
        ['ends', 'the routine ends', null],
      ],
    ],
    compact: plain('compaction', 'ends'),
    untilRest: plain('the wait for rest', 'ends'),
    capture: plain('the evidence provider', 'answers'),
    updateSceneGraph: plain('the Scene Graph update', 'ends'),
    model: ['the model', DECISIONS],
    validate: [
      'validation',
      [
        ['refuses', 'the call is malformed, or names no Tool', { plan: null }],
        ...plans(bounds),
        ...(bounds.extras.includes('options') ? [GROUNDED] : []),
      ],
    ],
    refresh: [
      'the refresh',
      [
        ['done', 'evidence arrives', { compact: false }],
        ['compact', 'evidence arrives, and compaction is due', { compact: true }],
        ...(bounds.extras.includes('routines') ? [FOLLOWING] : []),
      ],
    ],
    preHooks: [
      'a hook',
      [
        ['admit', 'the hooks admit the segment', { arguments: {} }],
        ['block', 'the hooks block the segment', { block: 'no' }],
      ],
    ],
    postHooks: [
      'a post-hook',
      [true, false].map((pass) => [
        pass ? 'pass' : 'fail',
        `the post-hooks ${pass ? 'pass' : 'fail'} the result`,
        { success: pass },
      ]),
    ],
    goal: [
      'the evaluator',
      [
        ['success', 'the goal holds', { status: 'success', evidence: [] }],
        [
          'malformed',
          'the goal holds, with a reason why not',
          { status: 'success', evidence: [], failure_reason: 'it is empty' },
        ],
        ['question', 'the evaluator finds the goal a question', { status: 'success', evidence: [], question: true }],
        ...['failure', 'process'].map((word): LeafAnswer => [
          'failure',
          `the goal's verdict is ${word}`,
          verdictOf(word),
        ]),
      ],
    ],
    evaluator: [
      'the evaluator',
      [
        ...['success', 'process', 'failure', 'malformed'].map((word): LeafAnswer => [
          word,
          `the verdict is ${word}`,
          verdictOf(word),
        ]),
        ['malformed', 'the verdict is a success with no evidence', { status: 'success' }],
      ],
    ],
  };
  const found = known[leaf];
  if (!found)
    throw new Error(`The model check does not know what the actor "${leaf}" may answer. Add it to environment.ts.`);
  return found;
}

const SETTLED: Happening = { type: 'tool_settled' };

/** Two charts may use one id for different work. */
const ALIASES: Record<string, string> = {
  'task.evaluator': 'goal',
  'toolExecution.refresh': 'look',
  'toolExecution.toolRunner': 'tool',
  'driver.toolRunner': 'motion',
  'rest.lateStillness': 'stillness',
};
const nameOf = (slot: ChartSlot, leaf: string): string => ALIASES[`${slot.chart}.${leaf}`] ?? leaf;

/** What a leaf actor may do now. For the driver's, that depends on the journal and on who has the lease. */
export function answersOf(
  slot: ChartSlot,
  leaf: string,
  bounds: Bounds,
  journal: RobotRecord['condition'],
  holder?: User,
): Input[] {
  const name = nameOf(slot, leaf);
  const input = (word: string, said: string, op: Op, ...happenings: Happening[]): Input => {
    const words = slot.user ? `${slot.user}: ${said}` : said;
    return { words, kind: 'answer', ops: [op], happenings, tag: `${name} ${word}`, user: slot.user ?? holder };
  };
  const gives = (word: string, words: string, output: unknown, ...happenings: Happening[]): Input =>
    input(word, words, { slot, leaf, output }, ...happenings);
  const throws = (subject: string): Input => input('throws', `${subject} throws`, { slot, leaf, rejects: true });
  /** No Task waits for it. */
  const mayCome = (word: string, words: string, type: string): Input => ({
    ...input(word, words, { slot, leaf, reply: { type } }),
    kind: 'choice',
  });
  switch (leaf) {
    case 'lifeline':
      return [];
    case 'watch':
      return [mayCome('alarm', 'the base watch sees danger', 'danger')];
    case 'restWatch':
      return bounds.extras.includes('others')
        ? [mayCome('sees', 'the robot moves, and no motion explains it', 'unexplained')]
        : [];
    case 'reminder':
    case 'abortReminder':
      return [mayCome('comes', 'a reminder comes', 'remind')];
    case 'toolRunner': {
      const settled = slot.user ? [] : [SETTLED];
      const more = !slot.user && bounds.extras.includes('motions') ? MOTION_ENVELOPES : [];
      const endings = [
        ...[...ENVELOPES, ...more, ...(bounds.extras.includes('rest') ? [UNCONFIRMED] : [])].map(([words, returned]) =>
          input('returns', `the Tool ${words}`, { slot, leaf, reply: { type: 'returned', returned } }, ...settled),
        ),
        input('throws', 'the Tool throws', { slot, leaf, reply: { type: 'threw' } }, ...settled),
      ];
      if (slot.user) return endings;
      const danger = input('alarm', 'the driver is told of danger', { slot, send: { type: 'danger' } });
      const lost = mayCome('lost', 'the Tool loses its link to the robot', 'abandoned');
      return [...endings, lost, { ...danger, kind: 'choice' }];
    }
    case 'goalEvidence':
      return [
        ...REPORTS.map(([words, report]) =>
          gives(report, words, { report }, { type: 'report_read', user: slot.user!, final: report === 'final' }),
        ),
        throws('looking at the goal'),
      ];
    case 'journal':
      return [
        gives('done', 'the intent is written', undefined, { type: 'intent_written', user: holder! }),
        throws('the journal'),
      ];
    case 'hardware':
    case 'firstHalt': {
      const which = leaf === 'firstHalt' ? 'the first halt()' : 'halt()';
      return [gives('done', `${which} resolves`, undefined, { type: 'halt_answered', id: leaf }), throws(which)];
    }
    case 'stillness':
    case 'lateStillness': {
      // The deadline of the halt bounds how often.
      const moving: Input = { ...gives('moving', 'the robot moves on', 'moving'), kind: 'choice' };
      return [
        gives('done', 'the positions show rest', 'sensors', { type: 'seen_still' }),
        throws('reading the positions'),
        ...(leaf === 'stillness' && bounds.extras.includes('others') ? [moving] : []),
      ];
    }
    case 'open':
    case 'lock': {
      const reads = (condition: RobotRecord['condition'], ...happenings: Happening[]): Input =>
        gives(condition, `the journal says ${condition}`, { condition, waited: false }, ...happenings);
      const alone = [reads(journal), throws('reading the journal')];
      if (journal !== 'clear' || !bounds.extras.includes('crashes')) return alone;
      return [
        ...alone,
        gives('waited', 'another process gives up the lease', { condition: 'clear', waited: true }),
        ...(['orphaned', 'held', 'latched'] as const).map((condition) =>
          reads(condition, { type: 'left_by_another', condition }),
        ),
      ];
    }
    default: {
      const [subject, outcomes] = answersOfLeaf(name === 'goal' ? name : leaf, bounds);
      return [...outcomes.map((outcome) => gives(...outcome)), throws(subject)];
    }
  }
}

/** The timer of a state that waits for a leaf is that leaf's deadline. */
export function timerOf(slot: ChartSlot, timer: string, chart: AnyStateMachine): Input {
  const [, , delay, ...state] = timer.split('.');
  const [invoked] = chart.getStateNodeById(state.join('.')).invoke;
  const words = `the ${delay} timer fires in ${[slot.name, ...state.slice(1)].join('.')}`;
  const tag = invoked ? `${nameOf(slot, invoked.id)} times out` : `${delay} fires`;
  return { words, kind: 'timer', ops: [{ slot, timer }], happenings: [], tag, user: slot.user };
}

const CANCEL_ALL: Happening = { type: 'sent', command: 'cancel' };

const choice = (tag: string, words: string, ops: Op[], ...happenings: Happening[]): Input => ({
  words,
  kind: 'choice',
  ops,
  happenings,
  tag,
});

/** What one user and their host app may do: before their Task, during it, or at any time. `throws` is by depth. */
export function choicesOf(user: User, { extras }: Bounds): Record<'before' | 'during' | 'always' | 'throws', Input[]> {
  const given = (extra: Extra, ...inputs: Input[]): Input[] => (extras.includes(extra) ? inputs : []);
  const does = (tag: string, words: string, ops: Op[], ...happenings: Happening[]): Input => ({
    ...choice(tag, `${user}: ${words}`, ops, ...happenings),
    user,
  });
  const says = (tag: string, words: string, fields: object = {}, ...happenings: Happening[]): Input =>
    does(tag, words, [{ slot: slotOf(user, 'session'), send: { type: tag, ...fields } }], ...happenings);
  const sent = (command: 'cancel' | 'replan' | 'pause'): Happening => ({ type: 'sent', command, user });
  const release: Op = { slot: DRIVER, releaseFor: user };
  const lost: Op = { slot: slotOf(user, 'task'), send: { type: 'lost', reason: 'harness_error' } };
  const abandoned: Happening = { type: 'abandoned', user };
  const throws = CHAIN.slice(1).map((chart) => {
    const words = `the ${chart} chart throws`;
    const op = { slot: slotOf(user, chart), send: { type: 'xstate.error.actor.anything', error: 'thrown' } };
    return chart === 'task' ? does('dies', words, [op, release], abandoned) : does('breaks', words, [op]);
  });
  const decides = (tag: string, words: string, id: string, approved: boolean): Input =>
    says(tag, words, { type: 'approval', id, approved });
  return {
    before: [says('instruction', 'the user gives an instruction', { text: 'go' })],
    during: [
      says('cancel', 'the user cancels', {}, sent('cancel')),
      says('replan', 'the user sends a new message', { text: 'wait' }, sent('replan')),
      ...given('faults', does('dies', 'the host app dies', [release, lost], abandoned)),
      ...given(
        'options',
        decides('approves', 'the user approves', APPROVAL_ID, true),
        decides('refuses', 'the user refuses', APPROVAL_ID, false),
        decides('approves late', 'the user approves an earlier call', 'an earlier call', true),
      ),
      ...given(
        'debugger',
        says('replan', 'the user sends a second instruction', { type: 'instruction', text: 'go' }, sent('replan')),
        ...['instruction', 'replan', 'step', 'continue', 'answer'].map((type) =>
          says('visitor', `a visitor sends ${type}`, { type, userId: VISITOR }),
        ),
        says('answer', 'the user answers', { text: 'this one' }),
      ),
      ...given(
        'options',
        says('visitor', 'a visitor approves', { type: 'approval', id: APPROVAL_ID, approved: true, userId: VISITOR }),
      ),
    ],
    always: given(
      'debugger',
      says('pause', 'the user asks for a pause', {}, sent('pause')),
      says('step', 'the user steps'),
      { ...says('continue', 'the user continues'), kind: 'unpause' },
      says('stop', 'the user stops the robot', {}, CANCEL_ALL),
      says('resume', 'the user resumes the robot'),
      says('close', 'the session is closed', {}, sent('cancel')),
      says('publish', 'an event is published', { events: [{ type: 'say' }] }),
    ),
    throws: given('faults', ...throws),
  };
}

export function operatorChoices({ extras }: Bounds): Input[] {
  const commands = (['stop', 'resume', 'recover'] as const).map((type) =>
    choice(
      type,
      `an operator ${type}s the robot`,
      [{ slot: DRIVER, send: { type } }],
      ...(type === 'stop' ? [CANCEL_ALL] : []),
    ),
  );
  const crash = choice('crash', 'the process dies, and starts again', [{ restart: true }], { type: 'process_died' });
  const send = { type: 'stop', latch: true };
  const fired = choice('stop', 'the keeper fires', [{ slot: DRIVER, send }], CANCEL_ALL, { type: 'keeper_fired' });
  const elsewhere = (['resume', 'recover'] as const).map((type) =>
    choice(type, `another process ${type}s the robot`, [{ slot: DRIVER, send: { type, remote: true } }], {
      type: 'hold_ended_elsewhere',
    }),
  );
  if (extras.includes('others')) commands.push(...elsewhere);
  return [...commands, ...(extras.includes('crashes') ? [crash] : []), ...(extras.includes('motions') ? [fired] : [])];
}
