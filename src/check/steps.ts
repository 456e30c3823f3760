/**
 * Holds the charts to what really reached them. The monitor reads only their own word, so by itself it would pass a
 * chart that dropped a stop, or that announced an approval which nobody gave.
 */
import type { CallPlan } from '../protocols/loop.ts';
import { DRIVER, seatOf, type User, USERS } from './cast.ts';
import type { Local, Note } from './chart-model.ts';
import type { Observed } from './observer.ts';
import type { PropertyName, Violation } from './properties.ts';

/** What an input is, where that matters. An `interrupt` is any reason to end a motion: the user's, if one is named. */
export interface Meaning {
  is: keyof typeof UNWARRANTED | 'stop' | 'interrupt' | 'block' | 'danger' | 'remind';
  user?: User;
}

/** What a chart said or did, under the name of the input that alone gives it the right, if there is one. */
export type Deed = keyof typeof UNWARRANTED | 'hold' | 'halt' | 'abort';

const UNWARRANTED = {
  admit: ['admitted_segments', 'a segment was admitted, though the hooks had not admitted it'],
  approve: ['approval_before_run', 'a call was taken as approved, though nobody had approved that call'],
  success: ['verdicts_are_obeyed', 'the verdict was `success`, though the evaluator had not said so'],
  process: ['verdicts_are_obeyed', 'the verdict was `process`, though the evaluator had not said so'],
  resume: ['one_owner', 'a hold ended, though nobody had resumed the robot'],
  recover: ['one_owner', 'a latch or a hold was cleared, though no operator had recovered the robot'],
} as const;

export function deedOf(about: Note['about']): Deed | undefined {
  if ('started' in about) return ({ hardware: 'halt', firstHalt: 'halt', abort: 'abort' } as const)[about.started];
  const { fact } = about;
  if (fact.type === 'safety_check') return fact.success ? 'admit' : undefined;
  if (fact.type === 'approval_resolved') return fact.status === 'approved' ? 'approve' : undefined;
  if (fact.type === 'verdict') return fact.status === 'failure' ? undefined : fact.status;
  const robot: Record<string, Deed> = { held: 'hold', resumed: 'resume', recovered: 'recover', halt_again: 'halt' };
  return robot[fact.type];
}

/** Adds what is wrong with the deeds that followed one input. */
export function judgeStep(
  meaning: Meaning | undefined,
  before: Observed,
  after: Observed,
  deeds: Deed[],
  found: Violation[],
): void {
  for (const deed of deeds) {
    if (deed === meaning?.is || !(deed in UNWARRANTED)) continue;
    const [property, message] = UNWARRANTED[deed as keyof typeof UNWARRANTED];
    found.push({ property, message });
  }
  if (!meaning) return;
  const demand = (deed: Deed, property: PropertyName, message: string): void => {
    if (!deeds.includes(deed)) found.push({ property, message });
  };
  if (meaning.is === 'success')
    demand('success', 'verdicts_are_obeyed', "the evaluator's `success` was not the verdict");
  if (meaning.is === 'stop') demand('hold', 'one_owner', 'a stop did not hold the robot');
  if (meaning.is === 'remind') demand('halt', 'halts_repeat', 'a reminder sent no halt');
  if (meaning.is === 'danger' && !before.state.journal.halting)
    demand('halt', 'base_watched', "the watch's alarm did not call halt() at once");
  if (!mustHalt(meaning, before)) return;
  demand('halt', 'cancel_stops_motion', 'halt() was not called at once');
  if (isMoving(before, meaning.user) && after.state.monitor.truth.running)
    demand('abort', 'cancel_stops_motion', "the Tool's signal was not aborted at once");
}

const CALLS = USERS.map((user) => [user, seatOf(user, 'toolExecution').index] as const);

/** Adds what is wrong with the actors that are running, or not running, after one input. */
export function judgeState(locals: (Local | undefined)[], { state }: Observed, found: Violation[]): void {
  if (state.owed.halt && !locals[DRIVER.index]!.leaves.includes('reminder'))
    found.push({ property: 'halts_repeat', message: 'a halt has failed, and nothing will repeat it' });
  for (const [user, index] of CALLS) {
    const [local, task] = [locals[index], state.monitor.tasks[user]];
    if (!local || typeof task !== 'object' || state.journal.halting || !(task.moving || task.call?.underWay)) continue;
    const { plan } = local.snapshot.context as { plan: CallPlan | null };
    if (plan?.watched && !local.leaves.includes('watch'))
      found.push({ property: 'base_watched', message: 'the base may be moving, and nothing watches it' });
  }
}

function isMoving({ state: { monitor } }: Observed, user?: User): boolean {
  const tasks = user ? [monitor.tasks[user]] : Object.values(monitor.tasks);
  return tasks.some((task) => typeof task === 'object' && task.moving);
}

function mustHalt(meaning: Meaning, before: Observed): boolean {
  const { journal, monitor } = before.state;
  if (journal.halting) return false;
  if (meaning.is === 'interrupt') return isMoving(before, meaning.user);
  if (meaning.is !== 'block') return meaning.is === 'stop';
  const task = monitor.tasks[meaning.user!];
  return (
    typeof task === 'object' &&
    task.call?.moves === true &&
    task.call.phase === 'process' &&
    task.moved &&
    !task.forbidden
  );
}
