/** The duties that a chart which does nothing would fail. */
import { at, callOf, contextOf, did, type Duty, localOf, type Moment, planOf, taskOf, when } from './moment.ts';
import type { PropertyName } from './properties.ts';
import type { ChartName } from './slots.ts';

type Test = (moment: Moment) => boolean;

const was =
  (chart: ChartName, name: string): Test =>
  ({ before, input }) =>
    at(before, chart, name, input.user);
const is =
  (chart: ChartName, name: string): Test =>
  ({ after, input }) =>
    at(after, chart, name, input.user);
const not =
  (test: Test): Test =>
  (moment) =>
    !test(moment);
const after =
  (name: string): Test =>
  (moment) =>
    did(moment, name);
const must = (tags: RegExp, given: Test, holds: Test, message: string): Duty => ({
  tags,
  holds: (moment) => !given(moment) || holds(moment),
  message,
});
const fails = (leaves: string): RegExp => new RegExp(`^(${leaves}) (throws|times out)`);

const HALT = 'call halt()';
const always: Test = () => true;
const running: Test = ({ before, input }) => localOf(before, input.user, 'task') !== undefined;
const asking = was('toolExecution', 'approving');
const overflowed: Test = ({ before, input }) => contextOf(before, input.user, 'turn')!.overflowed === true;
const hasGoal: Test = (moment) => taskOf(moment)!.goal !== undefined;
const mayRun: Test = (moment) => !planOf(moment)?.grounded && !callOf(moment)!.unapproved;
const mustPause: Test = (moment) =>
  callOf(moment)!.moves && contextOf(moment.before, moment.input.user, 'task')!.pace === 'pause';
const runs =
  (moves: boolean): Test =>
  (moment) =>
    mayRun(moment) && !mustPause(moment) && callOf(moment)!.moves === moves;
const leaseIsOwn: Test = ({ before, input }) =>
  at(before, 'driver', 'leased') &&
  JSON.stringify(contextOf(before, undefined, 'driver')!.holder) === `"${input.user}"`;
const unjudged: Test = ({ after: state, input }) => {
  const task = state.observed.state.monitor.tasks[input.user!];
  return typeof task === 'object' && task.call?.phase === 'unjudged';
};
const sets =
  (chart: ChartName, key: string, value: unknown): Test =>
  ({ after: state, input }) =>
    contextOf(state, input.user, chart)?.[key] === value;
const ends: Test = (moment) => did(moment, 'done') || is('task', 'releasing')(moment);
const listening: Test = (moment) => was('session', 'idle')(moment) || running(moment);

export const PROGRESS: Partial<Record<PropertyName, Duty[]>> = {
  keeps_going: [
    when(/^instruction/, 'start prepare', was('session', 'idle')),
    must(/^recover /, always, is('session', 'idle'), 'the session did not become ready'),
    must(
      /^close /,
      always,
      ({ after: state, input }) => !localOf(state, input.user, 'session'),
      'the session did not close',
    ),
    must(
      /^dies$/,
      always,
      (moment) => is('session', 'idle')(moment) || is('session', 'closing')(moment),
      'the session did not outlive its Task',
    ),
    must(/^close$/, listening, sets('session', 'closing', true), 'the session was not set to close'),
    when(/^prepare done|^backOff/, 'start refresh'),
    when(/^refresh done/, 'start model', not(overflowed)),
    when(/^refresh done/, 'start compact', overflowed),
    when(/^refresh compact/, 'start compact'),
    when(/^refresh routine/, 'start nextStep'),
    when(/^refresh (throws|times out)|^compact |^nextStep (?!calls)/, 'start model'),
    must(
      /^model overflow/,
      is('turn', 'backingOff'),
      sets('turn', 'overflowed', true),
      'a context that was too long is not compacted',
    ),
    when(/^(model|nextStep) calls/, 'start validate'),
    when(/^model report/, 'start goalEvidence', hasGoal),
    must(/^model report/, not(hasGoal), ends, 'a Task that had its report did not end'),
    when(/^goalEvidence (claim|final)/, 'start evaluator'),
    when(/^(goal|goalEvidence) /, ['start goalEvidence', 'start evaluator', 'goal_verdict failure goes on'], not(ends)),
    when(/^validate (read|dry)|^look /, 'start preHooks'),
    when(/^validate motion/, 'start preHooks', leaseIsOwn),
    when(/^validate motion/, 'start lock', was('driver', 'free')),
    when(/^lock clear/, ['start preHooks', 'tool_result']),
    when(/^lock (waited|throws|orphaned|held|latched)/, 'tool_result'),
    when(/^preHooks admit/, 'approval_requested', (moment) => !planOf(moment)?.grounded && callOf(moment)!.unapproved),
    when(/^preHooks admit/, 'start journal', (moment) => runs(true)(moment) && !was('driver', 'halting')(moment)),
    when(/^preHooks admit/, 'start toolRunner', runs(false)),
    when(/^preHooks admit/, ['pause paused', HALT], (moment) => mayRun(moment) && mustPause(moment)),
    when(/^approves$/, 'start refresh', asking),
    when(/^journal done/, 'start toolRunner'),
    when(/^journal throws/, ['tool_result', HALT]),
    when(
      /^(tool|motion) returns/,
      ['start capture', 'start untilRest', HALT],
      (moment) => after('segment_ended')(moment) && unjudged(moment),
    ),
    when(/^capture done/, 'start evaluator'),
    when(/^evaluator success/, ['start updateSceneGraph', 'start untilRest']),
    when(/^untilRest done/, 'at_rest'),
    when(/^untilRest done/, 'start capture', unjudged),
    when(
      /^evaluator process/,
      'start preHooks',
      (moment) => did(moment, 'verdict process') && !taskOf(moment)!.replanned,
    ),
    when(/^updateSceneGraph /, ['start postHooks', 'tool_result returned', HALT]),
    when(/^postHooks (pass|fail)/, ['tool_result', 'tool_result returned']),
    must(
      /^(?!postHooks)/,
      // After a halt, a motion that could not be judged is told to the model as it is.
      (moment) =>
        did(moment, 'tool_result returned') &&
        planOf(moment)?.reviewed === true &&
        !(
          was('toolExecution', 'halting')(moment) &&
          contextOf(moment.before, moment.input.user, 'toolExecution')!.resumeAt === null
        ),
      ({ after: state, input }) => taskOf({ before: state, input } as Moment)?.cancelled !== false,
      'a result did not pass the post-execution hooks',
    ),
    when(
      /^motion (returns|throws)/,
      HALT,
      (moment) => was('driver', 'halting')(moment) || was('driver', 'faulted')(moment),
    ),
    when(/^hardware done/, 'start stillness'),
    when(/^stillness done/, ['halt confirmed', 'came_to_rest']),
    when(/^(hardware|stillness) throws|^stillness times out/, 'halt unconfirmed', was('driver', 'halting')),
    when(/^haltTimeout/, ['halt unconfirmed', 'start lateStillness'], was('driver', 'halting')),
    when(/^haltTimeout/, 'start lateStillness', ({ before }) =>
      localOf(before, undefined, 'rest')!.leaves.includes('stillness'),
    ),
    must(/^open /, always, not(is('driver', 'starting')), 'the driver did not become ready'),
    when(/^resume$/, 'resumed', was('driver', 'held')),
    when(/^recover$/, 'recovered', (moment) => was('driver', 'held')(moment) || was('driver', 'faulted')(moment)),
    must(/^pause$/, listening, sets('session', 'pausing', true), 'the session did not keep the pause'),
    must(/^continue$/, listening, sets('session', 'pausing', false), 'the session kept its pause'),
    ...(['pause', 'step', 'continue'] as const).map((command) =>
      must(
        new RegExp(`^${command}$`),
        running,
        sets('task', 'pace', command === 'continue' ? 'run' : command),
        `the Task did not take the ${command}`,
      ),
    ),
    when(
      /^(step|continue)$/,
      'start refresh',
      (moment) => was('task', 'paused')(moment) || was('toolExecution', 'paused')(moment),
    ),
    must(
      /^(cancel|close|replan)$/,
      was('task', 'verifying'),
      not(is('task', 'verifying')),
      'a Task that was closing took no notice',
    ),
  ],
  nothing_is_silent: [
    when(fails('validate|preHooks|postHooks'), 'errored'),
    when(fails('prepare'), 'task_failed'),
    when(fails('refresh|look'), 'observation failed'),
    when(/^breaks|^hookTimeout/, ['errored', 'task_failed']),
    when(/^(model|preHooks|postHooks|capture|evaluator|goal) (?!throws|times out)/, 'kept'),
    when(/^(refresh|look) (done|compact|routine)|^goalEvidence (claim|final)/, 'observation ok'),
    ...Object.entries({
      compact: 'context_compaction',
      updateSceneGraph: 'scene_graph_update',
    }).flatMap(([leaf, fact]) => [
      when(new RegExp(`^${leaf} done`), `${fact} ok`),
      when(fails(leaf), `${fact} failed`),
    ]),
    when(/^model (report|calls|stopped)|^nextStep calls/, 'model_response'),
    when(/^nextStep calls/, 'kept'),
    when(fails('nextStep'), 'routine_failed'),
    when(/^model stopped/, 'calls_closed model_stopped'),
    when(/^model (transient|overflow|throws|times out)/, 'model_error'),
    when(/^validate /, 'tool_call'),
    when(
      /^validate motion/,
      'lease_waiting',
      (moment) =>
        is('toolExecution', 'leasing')(moment) && !was('driver', 'free')(moment) && !was('driver', 'starting')(moment),
    ),
    when(/^preHooks block/, 'safety_check failed'),
    when(/^preHooks admit/, 'safety_check ok', after('approval_requested')),
    when(/^refuses/, 'approval_resolved denied', asking),
    when(/^approvalTimeout/, 'approval_resolved expired'),
    when(/^(cancel|replan)$/, 'approval_resolved void', asking),
    when(/^journal done/, 'intent_journaled'),
    when(/^tool returns/, 'segment_ended'),
    when(/^motion returns/, 'motion_ended', was('driver', 'moving')),
    when(/^(open|lock) (orphaned|held|latched)/, 'found'),
    when(/^cancel$/, 'cancel_requested', not(was('task', 'releasing'))),
    when(/^replan$/, 'replan_requested'),
    when(/^answer$/, 'answered'),
    when(/^pause$/, 'pause requested', running),
    when(/^(step|continue)$/, 'pause ended', running),
    when(/^/, 'pause paused', (moment) =>
      (['task', 'toolExecution'] as const).some(
        (chart) => is(chart, 'paused')(moment) && !was(chart, 'paused')(moment),
      ),
    ),
    when(/^publish/, 'start emit'),
  ],
};
