/** What a journal's entries add up to. */
import { hear } from './heard.ts';
import type { Heard, Intent, JournalEntry, RobotRecord } from './robot.ts';

/** An entry as it is written: `by` names the process, and `closes` the other processes whose open work it settles. */
export type Written = JournalEntry & { by: string; closes?: string[]; set_aside?: string };

export interface Standing {
  held?: string;
  latched?: string;
  /** Intents with no result. */
  open: { by: string; intent: Intent }[];
  /** Halts that were requested and have no outcome. */
  halting: { by: string; reason: string }[];
  heard?: Heard;
}

export const CLEAR: Standing = { open: [], halting: [] };

export function after(standing: Standing, entry: Written): Standing {
  const heard = hear(standing.heard, entry);
  return heard ? { ...settled(standing, entry), heard } : settled(standing, entry);
}

/** To the holder of the lease, an open intent is an orphan. `dead` are processes that have gone. */
export function conditionOf(
  { latched, held, open, halting }: Standing,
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

function settled(standing: Standing, entry: Written): Standing {
  const { open, halting } = standing;
  const { by, closes = [] } = entry;
  const unsettled = (work: { by: string }): boolean => work.by !== by && !closes.includes(work.by);
  switch (entry.type) {
    case 'intent': {
      const { intent_id, task_id, call_id, user_id, name, arguments: input, segment } = entry;
      const intent = { intent_id, task_id, call_id, user_id, name, arguments: input, segment };
      return { ...standing, open: [...open, { by, intent }] };
    }
    case 'result':
      return { ...standing, open: open.filter((each) => each.by !== by || each.intent.intent_id !== entry.intent_id) };
    case 'halt': {
      const { status, reason } = entry;
      const others = halting.filter((each) => each.by !== by);
      if (status === 'requested') return { ...standing, halting: [...others, { by, reason }] };
      if (status === 'unconfirmed') return { ...standing, halting: others, latched: standing.latched ?? reason };
      return { ...standing, halting: others, open: open.filter(unsettled) };
    }
    case 'held':
      return { ...standing, held: entry.reason };
    case 'resumed':
      return { ...standing, held: undefined };
    case 'recovered':
      return { open: open.filter(unsettled), halting: halting.filter(unsettled) };
    default:
      return standing;
  }
}
