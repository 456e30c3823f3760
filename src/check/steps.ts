/**
 * Holds the charts to what really reached them. The monitor reads only their own word, so by itself it would pass a
 * chart that dropped a stop, or that announced an approval which nobody gave.
 */
import type { CallPlan } from '../protocols/index.ts';
import { DRIVER, seatOf, type User, USERS } from './cast.ts';
import type { Local } from './chart-model.ts';
import { type Deed, UNWARRANTED } from './deeds.ts';
import { MOST_ROUNDS } from './goal-monitor.ts';
import type { TaskState } from './monitor.ts';
import type { Observed } from './observer.ts';
import type { PropertyName, Violation } from './properties.ts';

/** What an input is, where that matters. An `interrupt` is any reason to end a motion: the user's, if one is named. */
export interface Meaning {
  is: keyof typeof UNWARRANTED | 'stop' | 'interrupt' | 'block' | 'danger' | 'remind' | 'visit' | 'refute';
  user?: User;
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
  if (meaning.is === 'achieve')
    demand('achieve', 'goal_is_judged', "the evaluator's `success` was not the goal's verdict");
  if (meaning.is === 'refute' && mayGoOn(before, meaning.user!))
    demand('send_back', 'goal_is_judged', 'a false claim was not sent back');
  if (meaning.is === 'visit' && deeds.includes('join'))
    found.push({ property: 'one_owner', message: 'a user with fewer Tools steered the Task' });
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
    const plan = (local?.snapshot.context as { plan: CallPlan | null } | undefined)?.plan;
    if (plan?.grounded && !['checking', 'ended'].includes(local!.snapshot.value as string))
      found.push({ property: 'admitted_segments', message: 'a dry run went further than its checks' });
    if (!local || typeof task !== 'object' || state.journal.halting || !(task.moving || task.call?.underWay)) continue;
    if (plan?.watched && !local.leaves.includes('watch'))
      found.push({ property: 'base_watched', message: 'the base may be moving, and nothing watches it' });
  }
}

function mayGoOn({ state: { tasks, monitor } }: Observed, user: User): boolean {
  const { turn, final } = tasks[user]!;
  const { goal, maxTurns } = monitor.tasks[user] as TaskState;
  return !final && goal!.rounds < MOST_ROUNDS && turn < maxTurns;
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
