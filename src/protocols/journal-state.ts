/** What a journal's entries add up to. */
import type { RuleHistory, Intent, JournalEntry, RobotRecord } from './robot.ts';
import { hear } from './rule-history.ts';

/** An entry as it is written: `by` names the process, and `closes` the other processes whose open work it settles. */
export type Written = JournalEntry & { by: string; closes?: string[]; set_aside?: string };

export interface JournalState {
  held?: string;
  latched?: string;
  /** Intents with no result. */
  open: { by: string; intent: Intent }[];
  /** Halts that were requested and have no outcome. */
  halting: { by: string; reason: string }[];
  heard?: RuleHistory;
}

export const CLEAR: JournalState = { open: [], halting: [] };

export function applyEntry(state: JournalState, entry: Written): JournalState {
  const heard = hear(state.heard, entry);
  return heard ? { ...settled(state, entry), heard } : settled(state, entry);
}

/** To the holder of the lease, an open intent is an orphan. `dead` are processes that have gone. */
export function conditionOf(
  { latched, held, open, halting }: JournalState,
  dead: string[],
  hasLease: boolean,
): RobotRecord {
  const cut = halting.find(({ by }) => dead.includes(by));
  const latch = latched ?? (cut && `${cut.reason}, and Thea exited before the halt was confirmed`);
  const open_intents = open.map(({ intent }) => intent);
  if (latch !== undefined) return { open_intents, condition: 'latched', reason: latch };
  if (hasLease && open.length) return { open_intents, condition: 'orphaned' };
  return held === undefined ? { open_intents, condition: 'clear' } : { open_intents, condition: 'held', reason: held };
}

function settled(state: JournalState, entry: Written): JournalState {
  const { open, halting } = state;
  const { by, closes = [] } = entry;
  const unsettled = (work: { by: string }): boolean => work.by !== by && !closes.includes(work.by);
  switch (entry.type) {
    case 'intent': {
      const { intent_id, task_id, call_id, user_id, name, arguments: input, segment } = entry;
      const intent = { intent_id, task_id, call_id, user_id, name, arguments: input, segment };
      return { ...state, open: [...open, { by, intent }] };
    }
    case 'result':
      return { ...state, open: open.filter((each) => each.by !== by || each.intent.intent_id !== entry.intent_id) };
    case 'halt': {
      const { status, reason } = entry;
      const others = halting.filter((each) => each.by !== by);
      if (status === 'requested') return { ...state, halting: [...others, { by, reason }] };
      if (status === 'unconfirmed') return { ...state, halting: others, latched: state.latched ?? reason };
      return { ...state, halting: others, open: open.filter(unsettled) };
    }
    case 'held':
      return { ...state, held: entry.reason };
    case 'resumed':
      return { ...state, held: undefined };
    case 'recovered':
      return { open: open.filter(unsettled), halting: halting.filter(unsettled) };
    default:
      return state;
  }
}
