/** Small faults, each made in a copy of a production chart, under the property that should catch it. */
import { assign } from 'xstate';
import type { Bounds } from './environment.ts';
import { type Fault, faultsOf } from './plant.ts';

const always = (): boolean => true;
const never = (): boolean => false;
const nothing = (): void => {};
const OPTIONS: Partial<Bounds> = { extras: ['options'] };
const DEBUGGER: Partial<Bounds> = { extras: ['debugger'] };
const MOTIONS: Partial<Bounds> = { extras: ['motions'] };
const BREAKS: Partial<Bounds> = { extras: ['faults'] };
const CRASHES: Partial<Bounds> = { extras: ['crashes'] };
const GOALS: Partial<Bounds> = { extras: ['goals'], segments: 1 };
const PROCESSES: Partial<Bounds> = { processes: 2 };
const MEASURED: Partial<Bounds> = { extras: ['rest'], turns: 1 };
const OTHERS: Partial<Bounds> = { extras: ['others'], turns: 1 };
const KEEPER: Partial<Bounds> = { keeper: true };
const ROUTINE: Partial<Bounds> = { routine: true };
const PAIR: Partial<Bounds> = { sessions: 2, turns: 1 };

export const FAULTS: Fault[] = faultsOf({
  one_tool_per_turn: {
    'a timed-out Tool is reported as never run, so the Turn tries it again': {
      spans: ['toolExecution', 'turn'],
      toolExecution: { 'running.calling.after.toolTimeout.actions.params': 'refused' },
      turn: {
        'executing.invoke.onDone': [
          {
            guard: ({ event }: { event: { output: { ending: string; progress: string } } }) =>
              event.output.ending === 'refused',
            target: 'executing',
            reenter: true,
          },
          { target: 'recording', actions: assign(({ event }) => event.output as object) },
        ],
      },
    },
    'a failure runs the Tool again without a decision': {
      toolExecution: { 'evaluating.invoke.onDone.2.target': 'checking' },
    },
  },
  fresh_evidence: {
    'a refresh that has failed is called fresh': { turn: { 'refreshing.invoke.onError.actions.params.ok': true } },
    'a Turn starts at its decision': { turn: { initial: 'deciding' } },
    'a retry decides on the evidence of the first attempt': {
      bounds: OPTIONS,
      turn: { 'backingOff.after.backOff': 'deciding' },
    },
  },
  admitted_segments: {
    'the next segment skips the hooks': { toolExecution: { 'evaluating.invoke.onDone.6.target': 'running.starting' } },
    'a hook that throws lets the call through': { toolExecution: { 'checking.invoke.onError': 'running.calling' } },
    'bad arguments are run': { toolExecution: { 'guards.valid': always } },
    'the hooks do not run again after an approval': {
      bounds: OPTIONS,
      toolExecution: { 'approving.on.approval.0.target': 'running.calling' },
    },
    "a hook's block is ignored": { toolExecution: { 'guards.blocked': never } },
    'an approved call is checked on old evidence': {
      bounds: OPTIONS,
      toolExecution: { 'approving.on.approval.0.target': 'checking' },
    },
  },
  one_verdict_per_segment: {
    'no segment is judged': { toolExecution: { 'guards.judgeable': never } },
    'a replan drops the verdict': {
      spans: ['toolExecution', 'evaluation'],
      toolExecution: { 'evaluating.on': undefined },
    },
    'a failure gives no verdict': { evaluation: { 'failure.entry': undefined } },
  },
  verdicts_are_obeyed: {
    'the evaluation is never told that the segments have run out': {
      spans: ['toolExecution', 'evaluation'],
      toolExecution: {
        'evaluating.invoke.input': ({ context }: { context: { scope: unknown } }) => ({
          scope: context.scope,
          next: 'segment',
        }),
      },
    },
    'the evaluation announces a failure, but answers success': {
      spans: ['evaluation', 'toolExecution'],
      evaluation: { 'failure.output': 'success' },
    },
    'a cancel skips the Scene Graph update of a success': { toolExecution: { 'committing.on.cancel': 'ended' } },
    'a failure is reported as the Tool saw it': { toolExecution: { 'actions.fail': nothing } },
    'process ends the call': { toolExecution: { 'guards.interrupted': always } },
    "the evaluator's failure becomes a success": { evaluation: { 'judging.invoke.onDone.1.target': 'success' } },
    "the evaluator's success becomes a failure": { evaluation: { 'judging.invoke.onDone.0.target': 'failure' } },
    'a malformed verdict becomes a success': { evaluation: { 'judging.invoke.onDone.4': 'success' } },
  },
  one_result_per_call: {
    'skipped calls get no result': { turn: { 'recording.entry.1': nothing } },
    'a broken Turn leaves its call open': {
      spans: ['turn', 'task'],
      bounds: BREAKS,
      task: { 'aborted.entry': 'noteDone' },
    },
  },
  cancel_stops_motion: {
    'the Turn does not pass a cancel down': { spans: ['turn', 'toolExecution'], turn: { 'executing.on.cancel': {} } },
    'a cancelled motion ends without a halt': {
      spans: ['toolExecution', 'driver'],
      toolExecution: { 'guards.hasMoved': never },
    },
    'the first halt() is taken as proof': {
      rest: { 'trying.stopping.invoke.onDone': { target: '#rest.still', actions: assign({ proof: 'driver' }) } },
    },
    'a halt() that throws is taken as confirmed': {
      rest: { 'trying.halting.invoke.onError': { target: '#rest.still', actions: assign({ proof: 'driver' }) } },
    },
    'the driver lets a broken Task go while its motion runs': {
      spans: ['driver', 'task'],
      bounds: BREAKS,
      driver: { 'moving.on.release': undefined },
    },
    'the session drops a cancel': { session: { 'running.on.cancel': undefined } },
    'a stop of an idle robot calls no halt()': { driver: { 'on.stop.target': '.held' } },
    'the safety watch is ignored': { driver: { 'moving.on.danger': undefined } },
    'halt() waits until the Tool has settled': { rest: { 'trying.stopping.invoke': undefined } },
    'a halt does not abort the Tool': { driver: { 'halting.entry.1': nothing } },
    'a block between segments halts nothing': { toolExecution: { 'checking.invoke.onDone.0.target': 'ended' } },
    'a halt is confirmed with no look at the positions': {
      rest: { 'trying.halting.invoke.onDone': { target: '#rest.still', actions: assign({ proof: 'driver' }) } },
    },
  },
  every_task_ends: {
    'a halt has no deadline': { rest: { 'trying.after': undefined } },
    'the Turn budget is ignored': { task: { 'guards.turnBudgetSpent': never } },
    'done is given twice': { task: { 'completed.entry': ['noteDone', 'noteDone'] } },
    'the driver does not tell the call that the halt is over': {
      spans: ['driver', 'toolExecution'],
      driver: { 'actions.keepCaller': nothing, 'actions.tellCaller': nothing },
    },
  },
  one_owner: {
    'a process gives up the lease while its Task has the robot': {
      bounds: PROCESSES,
      driver: { 'moving.entry': [{ type: 'note', params: { type: 'unlocked' } }, 'noteStart', 'startMotion'] },
    },
    'a visitor ends a pause': { bounds: DEBUGGER, session: { 'running.on.continue.guard': undefined } },
    'a Task that waited for the lease moves on its old decision': {
      spans: ['toolExecution', 'driver'],
      bounds: PAIR,
      toolExecution: { 'guards.waited': never },
    },
    'a hold is forgotten, in the chart and from the journal': {
      driver: { 'guards.mustHold': never, 'acquiring.invoke.onDone.1.guard': never },
    },
    'a new lease ignores a latch in the journal': {
      bounds: CRASHES,
      driver: { 'acquiring.invoke.onDone.0.guard': never },
    },
    'a stop is ignored in mid-motion': { driver: { 'moving.on.stop': {} } },
    'a resume clears a latch': {
      driver: { 'faulted.on.resume': { target: 'free', actions: { type: 'noteCommand', params: 'recovered' } } },
    },
    'a keeper that has fired leaves only a hold': { bounds: MOTIONS, driver: { 'guards.mustLatch': never } },
    "a visitor's message joins another user's Task": { bounds: DEBUGGER, session: { 'guards.maySteer': always } },
  },
  journal_before_motion: {
    'a dry run moves when its hooks admit it': {
      bounds: OPTIONS,
      toolExecution: { 'guards.blocked': ({ event }: { event: { output: object } }) => 'block' in event.output },
    },
    'a Tool that throws is run again under the same intent': {
      bounds: PROCESSES,
      driver: { 'moving.on.threw': { target: 'moving', reenter: true, actions: 'dropMotion' } },
    },
    'a process takes the lease from a dead one, and does not halt its motion': {
      bounds: PROCESSES,
      driver: { 'acquiring.invoke.onDone.2.guard': never },
    },
    'a motion starts though its intent could not be written': { driver: { 'journaling.invoke.onError': 'moving' } },
    'the intent is closed before its segment is judged': {
      bounds: CRASHES,
      toolExecution: { 'evaluating.entry': { type: 'note', params: { type: 'at_rest' } } },
    },
    "a new holder of the lease ignores a dead process's open intent": {
      bounds: CRASHES,
      driver: { 'acquiring.invoke.onDone.2.guard': never },
    },
  },
  approval_before_run: {
    'approval is never asked for': { bounds: OPTIONS, toolExecution: { 'guards.needsApproval': never } },
    'an approval that expires counts as given': {
      bounds: OPTIONS,
      toolExecution: {
        'approving.after.approvalTimeout.target': 'refreshing',
        'approving.after.approvalTimeout.actions.1': assign({ approved: true }),
      },
    },
    'any answer, to any call, approves': { bounds: OPTIONS, toolExecution: { 'guards.approves': always } },
  },
  pause_holds: {
    'the Turn does not pass a pause down': {
      spans: ['turn', 'toolExecution'],
      bounds: DEBUGGER,
      turn: { 'executing.on.pause': undefined },
    },
    'a pause ends without fresh evidence': {
      bounds: DEBUGGER,
      toolExecution: { 'paused.on.continue.target': 'checking' },
    },
    'the session drops a pause': { bounds: DEBUGGER, session: { 'running.on.pause': undefined } },
    'a pause that lands while the intent is written is too late': {
      bounds: DEBUGGER,
      toolExecution: { 'running.starting.on.pause': undefined },
    },
  },
  replan_drops_decision: {
    "a routine's decision outlives a replan": { bounds: { extras: ['routines'] }, turn: { 'following.on': undefined } },
    'a decision outlives a replan': { turn: { 'deciding.on': undefined } },
    'the session drops a replan': { session: { 'running.on.replan': undefined } },
  },
  endings_halt: {
    'the lease is given up after each segment, so a later halt goes unheard': {
      spans: ['driver', 'toolExecution'],
      driver: { 'moving.on.returned.target': 'free' },
    },
    'a replan after `process` halts nothing': { toolExecution: { 'closing.always': 'ended' } },
    'the segment limit halts nothing': { toolExecution: { 'finishing.always.0.guard': never } },
    "a malformed verdict is taken for the evaluator's word that the motion is over": {
      spans: ['evaluation', 'toolExecution'],
      evaluation: { output: ({ event }: { event: { output: string } }) => event.output },
    },
    'a failure is taken for the end of a policy that runs in segments': {
      toolExecution: { 'guards.segmented': never },
    },
    'a Tool that broke down is taken to have stopped': {
      bounds: MOTIONS,
      toolExecution: { 'running.on.returned.8.guard': never },
    },
    'a pause between segments halts nothing': {
      bounds: DEBUGGER,
      toolExecution: { 'checking.invoke.onDone.3.guard': never },
    },
    'a cancel between two calls halts nothing': { spans: ['task', 'driver'], driver: { 'guards.holderBroke': never } },
  },
  rest_is_measured: {
    "a Tool's return ends its motion": { bounds: MEASURED, toolExecution: { 'guards.shouldRest': never } },
    'a verdict of success ends a policy that still moves': {
      bounds: MEASURED,
      toolExecution: { 'guards.measured': never },
    },
    'a robot that never comes to rest is let go': {
      bounds: MEASURED,
      toolExecution: { 'settling.after.restTimeout': { target: 'finishing', actions: 'comeToRest' } },
    },
  },
  unexplained_motion_halts: {
    'a held robot may move': { bounds: OTHERS, driver: { 'held.on.unexplained': undefined } },
    'a robot may move between two calls': { bounds: OTHERS, driver: { 'leased.on.unexplained': undefined } },
    'an idle Thea halts a robot that others drive': { bounds: OTHERS, driver: { 'guards.hasTasks': always } },
  },
  keeper_halts: {
    'the keeper leaves with a Thea that dies in mid-motion': { bounds: KEEPER, keeper: { 'on.gone': '.left' } },
    'the keeper waits for ever on a silent Thea': { bounds: KEEPER, keeper: { 'guarding.after': undefined } },
    'the keeper halts when no motion is open': { bounds: KEEPER, keeper: { 'resting.on.gone': 'alone' } },
    'a keeper that dies in mid-motion is not started again': {
      bounds: KEEPER,
      keeperLink: { 'guards.guarding': never },
    },
  },
  base_watched: {
    'the base watch rests while a segment is judged': {
      bounds: MOTIONS,
      toolExecution: { 'evaluating.entry': 'unwatch' },
    },
    "the base watch's alarm is ignored": { bounds: MOTIONS, toolExecution: { 'on.danger': undefined } },
  },
  halts_repeat: {
    'a halt that failed is not repeated': { driver: { 'faulted.initial': 'still' } },
    'a halt that hangs holds up its repeats': { rest: { 'on.remind': undefined } },
    'the repeats cease while the Tool is still running': { rest: { 'waiting.on.remind.0.actions': undefined } },
    'a robot that moves on after its halt is not halted again': {
      bounds: OTHERS,
      rest: { 'trying.sensing.invoke.onDone.0.target': 'sensing', 'trying.sensing.invoke.onDone.0.reenter': true },
    },
  },
  goal_is_judged: {
    'a report is believed': { bounds: GOALS, task: { 'guards.hasGoal': never } },
    'any verdict passes the goal': { bounds: GOALS, task: { 'guards.judged': always } },
    'the goal is judged on the evidence of the report': { bounds: GOALS, task: { 'verifying.initial': 'judging' } },
    'a false claim is never sent back': { bounds: GOALS, task: { 'guards.sentBack': never } },
    'a model is sent back without end': { bounds: { ...GOALS, turns: 4 }, task: { 'actions.countRound': nothing } },
    'a model that cannot is sent back': {
      bounds: GOALS,
      task: { 'actions.keepReport': assign({ judging: { final: false, retries: 0 } }) },
    },
    'a Task that goes on counts as verified': {
      bounds: GOALS,
      task: { 'actions.reopen': assign({ reason: null, verified: true }) },
    },
    'a correction does not end the judging': { bounds: GOALS, task: { 'verifying.on': undefined } },
  },
  broken_hook_halts: {
    'a hook that throws ends the call with no halt': { toolExecution: { 'checking.invoke.onError.0.target': 'ended' } },
  },
  lost_verdict_halts: {
    'a motion that rests on return is not halted when its evaluator is gone': {
      bounds: MOTIONS,
      toolExecution: { 'guards.motionUnknown': never },
    },
  },
  broken_task_halts: {
    'a broken Task gives the robot back with no halt': { bounds: BREAKS, driver: { 'guards.holderBroke': never } },
  },
  orphan_halts: {
    "a new process ignores a dead one's open intent": {
      bounds: CRASHES,
      driver: { 'starting.invoke.onDone.2.guard': never },
    },
  },
  keeps_going: {
    'the robot can never move': { toolExecution: { 'checking.invoke.onDone.5.target': 'ended' } },
    'a call does not hear that the pause has ended': { bounds: DEBUGGER, toolExecution: { 'on.continue': undefined } },
    'a resume from another process is lost while this one halts': {
      bounds: OTHERS,
      driver: { 'halting.on.resume': undefined },
    },
    'every halt ends in a hold': { driver: { 'guards.mustHold': always } },
  },
  budgets_hold: {
    'judging is retried for ever': { evaluation: { 'actions.countRetry': nothing } },
    'the failure budget is ignored': { bounds: { turns: 3 }, task: { 'guards.failureBudgetSpent': never } },
    'the evaluator gets one attempt': { evaluation: { 'guards.mayRetry': never } },
  },
  endings_are_true: {
    'a stop cancels no Task': { driver: { 'actions.cancelAll': nothing } },
    'a model that hangs does not end the Task': { turn: { 'deciding.after.modelTimeout.1.actions.1': nothing } },
    'a Tool that times out is said to have returned': {
      toolExecution: { 'running.moving.after.toolTimeout.actions': undefined },
    },
  },
  nothing_is_silent: {
    "the model's answer is not kept": { turn: { 'deciding.exit': undefined } },
  },
  routine_stops: {
    'a routine goes on after a message': { bounds: ROUTINE, routine: { 'on.replan': undefined } },
    'a routine goes on after a cancel': { bounds: ROUTINE, routine: { 'on.cancel': undefined } },
    'a step with an unknown outcome is tried again': {
      bounds: ROUTINE,
      routine: { 'stepping.on.result.6': { target: 'ready' } },
    },
  },
  routine_is_bounded: {
    'a step is retried for ever': { bounds: ROUTINE, routine: { 'actions.countFailure': nothing } },
    'routines nest without end': { bounds: ROUTINE, routine: { 'guards.mayNest': always } },
  },
  routine_needs_evidence: {
    'a routine counts as verified from its start': {
      bounds: ROUTINE,
      routine: { 'context.proof': 'verdicts' },
    },
  },
  robot_is_given_back: {
    'a call that has given up keeps its place in the queue': { driver: { 'on.withdraw': undefined } },
    'a process that is held keeps the lease': { bounds: PROCESSES, driver: { 'held.entry.2': nothing } },
  },
});
