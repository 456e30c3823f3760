/** What a robot's rules have heard. It is part of the journal's standing, so every process has the same. */
import type { CallEnding, Returned } from './loop.ts';
import type { CallOutcome, RuleHistory, JournalEntry } from './robot.ts';
import type { VerdictKind, VerdictStatus } from './verdict.ts';

/** A rule that falls further behind no longer knows its state. */
const MAX_ITEMS = 200;

const NOTHING: RuleHistory = { count: 0, items: [], rules: {} };

/** Until a robot has had a rule, nothing is kept. */
export function hear(
  heard: RuleHistory | undefined,
  entry: JournalEntry & { by: string; set_aside?: string },
): RuleHistory | undefined {
  if (entry.set_aside) return { ...NOTHING, lost: true };
  if (entry.type === 'rules') {
    const { count, items, ...before } = heard ?? NOTHING;
    const rules = { ...before.rules, ...entry.rules };
    const wanted = count - Math.min(count, ...Object.values(rules).map(({ at }) => at));
    return { ...before, count, items: items.slice(Math.max(0, items.length - wanted)), rules };
  }
  if (!heard) return undefined;
  const add = (item: RuleHistory['items'][number]): RuleHistory => ({
    ...heard,
    count: heard.count + 1,
    items: [...heard.items, item].slice(-MAX_ITEMS),
  });
  if (entry.type === 'call' || (entry.type === 'intent' && entry.segment === 1)) {
    const { name, call_id: call, by, checked_at } = entry;
    // A process that has no rules never writes an outcome.
    return { ...add({ name, call }), ...(checked_at !== undefined && { open: { name, call, by } }) };
  }
  if (entry.type === 'resumed' || entry.type === 'recovered') return add({ name: `robot.${entry.type}` });
  if (entry.type !== 'outcome') return heard;
  const { call_id, outcome } = entry;
  const items = heard.items.map((item) => (item.call === call_id && !item.outcome ? { ...item, outcome } : item));
  return { ...heard, items, open: heard.open?.call === call_id ? undefined : heard.open };
}

/**
 * For the last look before an entry is written: why its call may not start after all, if it may not. The rules hear of
 * one call at a time, since two at once would have no order. `dead` are processes that have gone.
 */
export function overtakes(
  heard: RuleHistory | undefined,
  entry: JournalEntry,
  dead: string[] = [],
): string | undefined {
  if (!('checked_at' in entry) || entry.checked_at === undefined) return undefined;
  const { count, open } = heard ?? NOTHING;
  if (entry.checked_at !== count) return 'the rules have heard of something else since they let this call through';
  return open && !dead.includes(open.by) ? `the rules wait to hear how ${open.name} ends, in another Task` : undefined;
}

export interface EndedCall {
  /** Absent if its charts have died. */
  ending?: CallEnding;
  /** Its Tool has been called. */
  entered?: boolean;
  /** Of its result, after the hooks. */
  success: boolean;
  evaluated: boolean;
  returned?: Returned;
  verdict?: { status: VerdictStatus; kind?: VerdictKind | null };
}

export function outcomeOfCall({ ending, entered, success, evaluated, returned, verdict }: EndedCall): CallOutcome {
  if (!entered) return 'none';
  if (ending !== 'returned' || !returned) return 'unknown';
  if (success) return (evaluated ? verdict?.status === 'success' : !returned.unconfirmed) ? 'success' : 'unknown';
  const failed = evaluated
    ? verdict?.status === 'failure' && !verdict.kind
    : !returned.success && returned.motion !== 'unknown';
  return failed ? 'failure' : 'unknown';
}
