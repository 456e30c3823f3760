/** What a journal's entries add up to. */
import type { Intent, JournalEntry } from '../../protocols/index.ts';

/** An entry as it is written: `by` names the process, and `closes` the other processes whose open work it settles. */
export type Written = JournalEntry & { by: string; closes?: string[]; set_aside?: string };

export interface Standing {
  held?: string;
  latched?: string;
  /** Intents with no result. */
  open: { by: string; intent: Intent }[];
  /** Halts that were requested and have no outcome. */
  halting: { by: string; reason: string }[];
}

export const CLEAR: Standing = { open: [], halting: [] };

export function after(standing: Standing, entry: Written): Standing {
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
  }
}
