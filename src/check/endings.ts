/** Keeps, from the inputs alone, the reasons that a call and a Task have to end. The charts must give those reasons. */
import { JUDGE_RETRIES } from '../machines/slots.ts';
import type { CallEnding, HaltStatus, Limits, TerminationReason } from '../protocols/index.ts';
import type { TaskState } from './monitor.ts';
import type { PropertyName, Violation } from './properties.ts';
import type { Told } from './slots.ts';

export interface Account {
  /** Why the call must end, and why the Task must. After a new message, a report may or may not stand. */
  ending: CallEnding | null;
  ends: TerminationReason | 'reopened' | null;
  /** The call has succeeded so far. */
  good: boolean;
  asking: boolean;
  /** Its motion was admitted, or it was cancelled, during the halt for a movement that no motion explains. */
  disturbed: boolean;
  /** Failed Turns in a row, and failed attempts at one decision or one verdict. */
  failures: number;
  attempts: number;
}

interface Journal {
  intent: boolean;
  halting: boolean;
  held: boolean;
  latched: boolean;
}

interface Audited {
  account: Account & { turn: number; dead: boolean };
  task: TaskState;
  journal: Journal;
  limits: Limits;
  found: Violation[];
}

const REPORT = 'model_returned_no_tool_call';
const ENDINGS: [tag: RegExp, ending: CallEnding][] = [
  [/^validate (refuses|dry)|^preHooks block/, 'refused'],
  [/^(validate|preHooks|postHooks) (throws|times out)/, 'hook_failed'],
  [/^leaseTimeout/, 'robot_busy'],
  [/^approvalTimeout/, 'approval_expired'],
  [/^tool times out|^toolTimeout/, 'tool_timeout'],
  [/^(tool|motion) (throws|lost)/, 'tool_error'],
  [/ alarm$/, 'safety_halt'],
  [/^journal throws|^hookTimeout/, 'journal_unavailable'],
];
const ENDS: [tag: RegExp, reason: TerminationReason][] = [
  [/^prepare (throws|times out)|^breaks/, 'harness_error'],
  [/^model report/, REPORT],
  [/^model stopped/, 'model_stop_refusal'],
  [/^model throws/, 'model_call_failed'],
];
const MODEL_FAILS = /^model (transient|overflow|times out)/;
const JUDGE_FAILS = /^(capture|evaluator|goal|goalEvidence) (throws|times out)/;
const OTHERS = /^model |^untilRest (throws|times out)|^refuses|^postHooks fail/;

export const BEARS_ON_ENDINGS = new RegExp(
  [...[...ENDINGS, ...ENDS].map(([tag]) => tag), JUDGE_FAILS, OTHERS].map(({ source }) => source).join('|'),
);

export const accountFor = (): Account => ({
  ending: null,
  ends: null,
  good: false,
  asking: false,
  disturbed: false,
  failures: 0,
  attempts: 0,
});

export function auditInput({ account, task, journal, limits, found }: Audited, tag: string): void {
  const refused = tag === 'refuses' && account.asking ? 'approval_denied' : undefined;
  // A verdict of success stands whatever cuts the wait for rest short, and so does a failure whose robot moves on.
  const stands = task.call?.phase === 'success' && task.call.measured;
  if (tag === 'untilRest throws' && !stands) account.ending = 'safety_halt';
  if (tag === 'untilRest times out' && !stands && account.good) account.ending ??= 'tool_timeout';
  // What a Tool does while it is being halted changes nothing.
  if (!task.cancelled && !(stands && tag === 'watch alarm') && !(journal.halting && tag.startsWith('motion ')))
    account.ending = ENDINGS.find(([tags]) => tags.test(tag))?.[1] ?? refused ?? account.ending;
  account.ends = ENDS.find(([tags]) => tags.test(tag))?.[1] ?? account.ends;
  if (MODEL_FAILS.test(tag)) {
    if (account.attempts++ >= limits.modelRetries) account.ends = 'model_call_failed';
  } else if (tag.startsWith('model ')) account.attempts = 0;
  if (JUDGE_FAILS.test(tag) && account.attempts++ > JUDGE_RETRIES)
    found.push({ property: 'budgets_hold', message: 'one verdict was tried for too often' });
  if (tag === 'postHooks fail') account.good = false;
}

export function auditFact(audited: Audited, fact: Told['fact']): void {
  const { account, task, limits, found } = audited;
  const demand = (holds: boolean, property: PropertyName, message: string): void => {
    if (!holds) found.push({ property, message });
  };
  const triedEnough = (gaveUp: boolean): void => {
    demand(!gaveUp || account.attempts > JUDGE_RETRIES, 'budgets_hold', 'a verdict was given up with attempts left');
    account.attempts = 0;
  };
  switch (fact.type) {
    case 'turn_started':
      demand(account.failures < limits.failureBudget, 'budgets_hold', 'a Turn began past the failure budget');
      demand(
        !task.cancelled && (account.ends ?? 'reopened') === 'reopened',
        'endings_are_true',
        'a Task that had to end began a Turn',
      );
      return void Object.assign(account, { ends: null, attempts: 0 });
    case 'model_error':
      return demand(fact.retrying === !account.ends, 'budgets_hold', 'the model was not tried as often as it may be');
    case 'approval_requested':
    case 'approval_resolved':
      account.asking = fact.type === 'approval_requested';
      return;
    case 'segment_ended': {
      const { success, hasRunId, ends } = fact.returned;
      if (task.call?.evaluated && !hasRunId) account.ending = 'missing_evaluation_run_id';
      else Object.assign(account, { good: success, ends: ends ?? account.ends });
      return;
    }
    case 'verdict':
      account.good &&= fact.status !== 'failure';
      return triedEnough(fact.kind === 'evaluator_unavailable');
    case 'goal_verdict':
      if (fact.goesOn) account.ends = null;
      account.attempts = 0;
      return;
    case 'replan_requested':
      if (task.open > 0 && !task.call) account.ending = 'superseded';
      if (account.ends === REPORT) Object.assign(account, { ends: 'reopened', attempts: 0 });
      return;
    case 'tool_result': {
      const { ending, progress } = fact;
      demand(
        mayEndCall(audited, ending),
        'endings_are_true',
        `the call ended as ${ending}, which is not what happened`,
      );
      if (ending === 'returned')
        demand(
          (progress !== 'failed') === account.good,
          'endings_are_true',
          'the result was not that of the Tool, its verdict and its hooks',
        );
      const failures = { advanced: 0, neutral: account.failures, failed: account.failures + 1 }[progress];
      return void Object.assign(account, { ...accountFor(), failures, ends: account.ends });
    }
    case 'done':
      return demand(
        mayEndTask(audited, fact.reason),
        'endings_are_true',
        `the Task ended as ${fact.reason}, which is not what happened`,
      );
    default:
  }
}

function mayEndCall({ account, task, journal }: Audited, ending: CallEnding): boolean {
  if (ending === 'cancelled') return task.cancelled;
  if (ending === 'superseded')
    return (
      account.ending === ending || task.cancelled || (task.replanned && (account.ending ?? 'refused') === 'refused')
    );
  if (account.disturbed && ending === 'safety_halt') return true;
  if (ending === 'robot_fault') return journal.latched;
  if (account.ending) return ending === account.ending;
  const { phase } = task.call!;
  if (ending === 'returned') return ['returned', 'updated', 'failure'].includes(phase);
  if (ending === 'robot_held') return journal.held;
  return phase === 'new' && ['lease_waited', 'robot_recovered', 'journal_unavailable'].includes(ending);
}

function mayEndTask(
  { account: { ends, failures, turn, disturbed }, task, limits }: Audited,
  reason: TerminationReason,
): boolean {
  if (reason === 'cancelled') return task.cancelled;
  if (reason === REPORT) return ends === REPORT || ends === 'reopened';
  if (ends && ends !== 'reopened') return reason === ends;
  // It may have ended already, and be waiting for that halt.
  if (task.cancelled && !disturbed) return false;
  const spent = failures >= limits.failureBudget ? 'failure' : turn >= limits.maxTurns && 'turn';
  return reason === `${spent}_budget_exhausted`;
}

/** `holder` is the Task that has the lease. */
export function auditHalt(holder: Audited | undefined, journal: Journal, status: HaltStatus, found: Violation[]): void {
  if (status === 'unconfirmed' && holder) holder.account.ends = 'robot_fault';
  if (status !== 'requested' || journal.held || journal.intent || (holder && hasReasonToHalt(holder))) return;
  found.push({ property: 'keeps_going', message: 'the robot was halted for no reason' });
}

function hasReasonToHalt({ account: { dead, ends, ending }, task }: Audited): boolean {
  const { call, cancelled, replanned, pausing, moved } = task;
  if (dead || ends === 'harness_error' || (cancelled && moved)) return true;
  if (!call?.moves) return false;
  // The intent of an admitted segment may be on its way to the journal.
  if (call.admitted) return cancelled || replanned || pausing || ending !== null;
  return (
    ending === 'hook_failed' || (call.phase !== 'new' && (cancelled || ending !== null || call.phase === 'failure'))
  );
}
