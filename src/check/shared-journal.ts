/** What two processes share: the journal, the lease and the robot itself. The journal is folded by Thea's own code. */
import type { JournalEntry, RobotCommand, RobotFact, RobotRecord } from '../protocols/index.ts';
import { applyEntry, CLEAR, conditionOf, type JournalState } from '../protocols/journal-state.ts';
import type { PropertyName, Violation } from './properties.ts';

export const PROCESSES = ['P', 'Q'] as const;
export type Process = (typeof PROCESSES)[number];

/** What a process that has died is called from then on. */
const DEAD = 'dead';

export interface Shared {
  standing: JournalState;
  lease: Process | null;
  /** Whose motion may really be under way. */
  moving: string | null;
  /** The intents that have been dispatched, of those that are open. */
  dispatched: string[];
  /** Of each process: its latest intent, whether that has returned, and the dead whom it halts for. */
  of: Record<Process, { intent: string | null; returned: boolean; orphansOf: string[]; haltingFor: string[] }>;
  /** P's commands, on their way to Q. */
  mail: RobotCommand[];
}

export type JournalAction =
  | RobotFact
  | { type: 'open' | 'lock' | 'write' | 'dispatch' | 'at_rest' | 'over' | 'still' | 'die' | 'take_mail' };

const fresh = (): Shared['of'][Process] => ({ intent: null, returned: false, orphansOf: [], haltingFor: [] });

export const UNTOUCHED: Shared = {
  standing: CLEAR,
  lease: null,
  moving: null,
  dispatched: [],
  of: { P: fresh(), Q: fresh() },
  mail: [],
};

/** What `open` or `lock` would answer now. A lock waits for the lease, and for the halt of a live process. */
export function reading(
  { standing, lease }: Shared,
  by: Process,
  leaf: 'open' | 'lock',
): RobotRecord['condition'] | undefined {
  const free = (lease ?? by) === by;
  const { condition } = conditionOf(standing, [DEAD], free);
  return leaf === 'lock' && (!free || (condition === 'clear' && standing.halting.length)) ? undefined : condition;
}

export const mayWrite = ({ standing: { held, latched }, lease }: Shared, by: Process): boolean =>
  lease === by && held === undefined && latched === undefined;

/** Changes the state in place, and returns what that violates. */
export function enact(shared: Shared, by: Process, action: JournalAction): Violation[] {
  const own = shared.of[by];
  const write = (entry: JournalEntry, closes?: string[]): void => {
    shared.standing = applyEntry(shared.standing, { ...entry, by, closes });
    shared.dispatched = shared.dispatched.filter((id) => isOpen(shared, id));
  };
  const closeIntent = (): void => {
    if (own.returned) write({ type: 'result', intent_id: own.intent!, success: true });
    own.returned = false;
  };
  const halt = (status: 'requested' | 'confirmed' | 'unconfirmed'): void => {
    if (status === 'requested') own.haltingFor = own.orphansOf;
    write({ type: 'halt', status, reason: '' }, status === 'confirmed' ? own.haltingFor : undefined);
    if (status === 'confirmed') Object.assign(own, { intent: null, haltingFor: [] });
    closeIntent();
  };
  switch (action.type) {
    case 'open':
    case 'lock': {
      const orphaned = reading(shared, by, action.type) === 'orphaned';
      if (orphaned) own.orphansOf = [...new Set(shared.standing.open.map((each) => each.by))];
      if (orphaned || action.type === 'lock') shared.lease = by;
      break;
    }
    case 'unlocked':
      Object.assign(own, { intent: null, orphansOf: [] });
      if (shared.lease === by) shared.lease = null;
      break;
    case 'write':
      closeIntent();
      own.intent = [1, 2, 3].map((number) => `${by}${number}`).find((id) => !isOpen(shared, id))!;
      write({ type: 'intent', intent_id: own.intent, task_id: '', call_id: '', name: '', arguments: {}, segment: 0 });
      break;
    case 'dispatch':
      return dispatch(shared, by);
    case 'motion_ended':
      own.returned = true;
      break;
    case 'at_rest':
      closeIntent();
      own.intent = null;
      break;
    case 'over':
    case 'still':
      if (action.type === 'still' || shared.moving === by) shared.moving = null;
      break;
    case 'halt':
      halt(action.status);
      break;
    case 'came_to_rest':
    case 'latched':
      halt(action.type === 'latched' ? 'unconfirmed' : 'confirmed');
      break;
    case 'held':
    case 'resumed':
    case 'recovered': {
      if (action.remote) break;
      // An operator cannot speak for a motion or a halt that a live process is still in the middle of.
      const working = [shared.lease, ...shared.standing.halting.map((each) => each.by)].filter((each) => each !== DEAD);
      const closes = action.type === 'recovered' ? [DEAD, ...PROCESSES].filter((each) => !working.includes(each)) : [];
      if (closes.includes(shared.moving!)) shared.moving = null;
      write({ type: action.type, reason: '' }, closes);
      shared.mail.push(({ held: 'stop', resumed: 'resume', recovered: 'recover' } as const)[action.type]);
      break;
    }
    case 'take_mail':
      shared.mail.shift();
      break;
    case 'die':
      bury(shared, by);
      break;
    default:
  }
  return [];
}

const isOpen = ({ standing }: Shared, id: string | null): boolean =>
  standing.open.some(({ intent }) => intent.intent_id === id);

function dispatch(shared: Shared, by: Process): Violation[] {
  const { intent } = shared.of[by];
  const { held, latched } = shared.standing;
  const faults: [unknown, PropertyName, string][] = [
    [shared.dispatched.includes(intent!), 'journal_before_motion', `the intent ${intent} was dispatched twice`],
    [!isOpen(shared, intent), 'journal_before_motion', 'a motion started with no open intent of its own'],
    [shared.moving === DEAD, 'journal_before_motion', "a motion started before a dead process's motion was halted"],
    [
      shared.lease !== by || ![null, by, DEAD].includes(shared.moving),
      'one_owner',
      'two processes may move the robot at once',
    ],
    [(held ?? latched) !== undefined, 'one_owner', 'a held or latched robot moved'],
  ];
  shared.moving = by;
  shared.dispatched.push(intent!);
  return faults.flatMap(([found, property, message]) => (found ? [{ property, message }] : []));
}

function bury(shared: Shared, process: Process): void {
  const rename = <T extends { by: string }>(work: T): T => (work.by === process ? { ...work, by: DEAD } : work);
  const { open, halting } = shared.standing;
  const cut = halting.map(rename);
  shared.standing = {
    ...shared.standing,
    open: open.map(rename),
    halting: cut.filter(({ by }, index) => index === cut.findIndex((each) => each.by === by)),
  };
  if (shared.lease === process) shared.lease = null;
  if (shared.moving === process) shared.moving = DEAD;
  if (process === 'Q') shared.mail = [];
  shared.of[process] = fresh();
}

/** Whenever the robot may be moving, a process that read the journal would know. */
export function isOnRecord({ moving, standing: { open, halting, latched } }: Shared): boolean {
  return moving === null || open.length > 0 || halting.length > 0 || latched !== undefined;
}
