/**
 * Holds each step of the charts to what really reached them. The monitor reads only their own word, so by itself it
 * would pass a chart that dropped a stop, that announced an approval which nobody gave, or that did nothing at all.
 */
import type { Input } from './environment.ts';
import { MOST_ROUNDS } from './goal-monitor.ts';
import { at, callOf, contextOf, did, type Duty, localOf, type Moment, planOf, taskOf, when } from './moment.ts';
import { PROGRESS } from './progress.ts';
import type { PropertyName, Violation } from './properties.ts';

const endedElsewhere = ({ before }: Moment): boolean => before.observed.state.owed.release;

/** What a chart may say only after an input with one of these tags. */
const WARRANTS: Record<
  string,
  [tags: RegExp, property: PropertyName, message: string, unless?: (moment: Moment) => boolean]
> = {
  at_rest: [
    /^untilRest done/,
    'rest_is_measured',
    'a motion was taken to be over, though the positions had not shown rest',
    (moment) => !callOf(moment)?.measured,
  ],
  unexplained: [/^restWatch/, 'unexplained_motion_halts', 'a movement was reported, though none was seen'],
  'safety_check ok': [
    /^preHooks admit/,
    'admitted_segments',
    'a segment was admitted, though the hooks had not admitted it',
  ],
  'approval_resolved approved': [
    /^approves$/,
    'approval_before_run',
    'a call was taken as approved, though nobody had approved that call',
  ],
  'verdict success': [
    /^evaluator success/,
    'verdicts_are_obeyed',
    'the verdict was `success`, though the evaluator had not said so',
  ],
  'verdict process': [
    /^evaluator process/,
    'verdicts_are_obeyed',
    'the verdict was `process`, though the evaluator had not said so',
  ],
  'goal_verdict success': [
    /^goal success/,
    'goal_is_judged',
    'the goal was taken to hold, though the evaluator had not said so',
  ],
  'observation ok': [
    /^(refresh|look|goalEvidence) (done|compact|routine|claim|final)/,
    'fresh_evidence',
    'evidence was called fresh, though none had arrived',
  ],
  resumed: [/^resume$/, 'one_owner', 'a hold ended, though nobody had resumed the robot', endedElsewhere],
  recovered: [
    /^recover$/,
    'one_owner',
    'a latch or a hold was cleared, though no operator had recovered the robot',
    endedElsewhere,
  ],
  'halt unconfirmed': [
    /^(hardware|stillness) throws|^haltTimeout|^stillness times out/,
    'keeps_going',
    'the robot was latched, though no halt had failed',
  ],
};

const HALT = 'call halt()';
const isHalting = ({ before }: Moment): boolean => before.observed.state.journal.halting;
const isFree = (moment: Moment): boolean => !isHalting(moment) && taskOf(moment)?.forbidden === false;
const moves = (moment: Moment): boolean =>
  isFree(moment) && callOf(moment)?.moves === true && !planOf(moment)?.grounded;

function isMoving(moment: Moment): boolean {
  const tasks =
    moment.input.tag === 'stop' ? Object.values(moment.before.observed.state.monitor.tasks) : [taskOf(moment)];
  return !isHalting(moment) && tasks.some((task) => typeof task === 'object' && task.moving);
}

const toolRuns = ({ before }: Moment): boolean => localOf(before, undefined, 'driver')!.leaves.includes('toolRunner');

/** It is held, leased, wanted by a Task, or latched and confirmed to stand still. */
function shouldRest({ before }: Moment): boolean {
  const { journal, owed, tasks } = before.observed.state;
  if (at(before, 'driver', 'faulted')) return !localOf(before, undefined, 'rest') && !owed.halt;
  if (at(before, 'driver', 'free')) return Object.keys(tasks).length > 0;
  return !journal.halting && (at(before, 'driver', 'held') || at(before, 'driver', 'leased'));
}

function maySendBack(moment: Moment): boolean {
  const { turn, final } = moment.before.observed.state.tasks[moment.input.user!]!;
  const { goal, maxTurns } = taskOf(moment)!;
  return !final && goal!.rounds < MOST_ROUNDS && turn < maxTurns;
}

const INTERRUPTS = /^(cancel|close|stop|breaks|dies)$|^toolTimeout|^motion (throws|lost|alarm)/;

const SAFETY: Partial<Record<PropertyName, Duty[]>> = {
  verdicts_are_obeyed: [
    when(/^evaluator success/, 'verdict success'),
    when(/^evaluator failure/, 'verdict failure'),
    when(/^evaluator malformed/, 'verdict failure evaluator_protocol_violation'),
    when(/^evaluator process/, 'verdict process', (moment) => callOf(moment)!.segmentsLeft > 0),
    when(
      /^evaluator process/,
      'verdict failure segment_budget_exhausted',
      (moment) => planOf(moment)!.segmented && !callOf(moment)!.segmentsLeft,
    ),
  ],
  goal_is_judged: [
    when(/^goal success/, 'goal_verdict success'),
    when(/^goal failure/, 'goal_verdict failure goes on', maySendBack),
    when(/^goal failure/, 'goal_verdict failure', (moment) => !maySendBack(moment)),
    when(/^goal question|^goalEvidence answer/, 'goal_verdict question'),
    when(/^goal malformed/, 'goal_verdict unknown'),
  ],
  fresh_evidence: [when(/^(refresh|look) (throws|times out)/, 'observation failed')],
  one_owner: [
    when(/^stop$/, 'held'),
    {
      tags: /^stillness done/,
      holds: ({ after }) =>
        !after.observed.state.journal.held || at(after, 'driver', 'held') || at(after, 'driver', 'faulted'),
      message: 'the halt for a stop did not end in a hold',
    },
    { tags: /^visitor/, holds: ({ notes }) => !notes.length, message: 'a user with fewer Tools steered the Task' },
  ],
  halts_repeat: [
    when(/^reminder/, HALT, (moment) => at(moment.before, 'driver', 'faulted') || toolRuns(moment)),
    when(/^abortReminder/, 'start abort', toolRuns),
    when(/^stillness moving/, HALT),
    when(/^stop$/, HALT, (moment) => at(moment.before, 'driver', 'faulted')),
  ],
  rest_is_measured: [when(/^untilRest (throws|times out)/, HALT, (moment) => !isHalting(moment))],
  unexplained_motion_halts: [
    when(/^restWatch/, HALT, shouldRest),
    when(/^restWatch/, 'unexplained', shouldRest),
    {
      tags: /^restWatch/,
      holds: (moment) => shouldRest(moment) || !did(moment, HALT),
      message: 'a robot that others may drive was halted',
    },
  ],
  base_watched: [when(/^watch alarm/, HALT, (moment) => !isHalting(moment))],
  cancel_stops_motion: [
    when(/^stop$/, HALT, (moment) => !isHalting(moment)),
    when(INTERRUPTS, HALT, isMoving),
    when(INTERRUPTS, 'start abort', (moment) => isMoving(moment) && moment.after.observed.state.monitor.truth.running),
    when(
      /^preHooks block/,
      HALT,
      (moment) => moves(moment) && callOf(moment)!.phase === 'process' && taskOf(moment)!.moved,
    ),
  ],
  broken_hook_halts: [when(/^(preHooks|postHooks) (throws|times out)/, HALT, moves)],
  lost_verdict_halts: [
    when(
      /^(capture|evaluator) /,
      HALT,
      (moment) => moves(moment) && did(moment, 'verdict failure evaluator_unavailable'),
    ),
  ],
  broken_task_halts: [
    when(
      /^(breaks|dies)$/,
      HALT,
      (moment) => isFree(moment) && moment.before.observed.state.monitor.owners.robot === moment.input.user,
    ),
  ],
  orphan_halts: [when(/^(open|lock) orphaned/, HALT)],
  pause_holds: [
    {
      tags: /^(?!step$|continue$)/,
      holds: (moment) =>
        !did(moment, 'turn_started') ||
        !taskOf(moment)?.turn ||
        contextOf(moment.before, moment.input.user, 'task')?.pace !== 'step',
      message: 'a step took more than one Turn',
    },
  ],
};

const DUTIES = (Object.entries({ ...SAFETY, ...PROGRESS }) as [PropertyName, Duty[]][]).flatMap(([property, duties]) =>
  duties.map((duty) => ({ ...duty, property })),
);
const byTag = new Map<Input['tag'], typeof DUTIES>();

/** Adds what is wrong with what followed one input. */
export function judgeStep(moment: Moment, found: Violation[]): void {
  const { tag } = moment.input;
  for (const { name } of moment.notes) {
    const warrant = WARRANTS[name];
    if (warrant && !warrant[0].test(tag) && !warrant[3]?.(moment))
      found.push({ property: warrant[1], message: warrant[2] });
  }
  let duties = byTag.get(tag);
  if (!duties) byTag.set(tag, (duties = DUTIES.filter(({ tags }) => tags.test(tag))));
  for (const { property, holds, message } of duties) if (!holds(moment)) found.push({ property, message });
}
