/** Small faults, each made in a copy of a production chart, to show that the checker can fail. */
import { assign } from 'xstate';
import type { Bounds } from './environment.ts';
import { DEAFNESS } from './faults-of-hearing.ts';
import { RUNAWAYS } from './faults-of-stopping.ts';
import type { Fault } from './plant.ts';

const always = (): boolean => true;
const never = (): boolean => false;
const nothing = (): void => {};
const OPTIONS: Partial<Bounds> = { extras: ['options'] };
const PAIR: Partial<Bounds> = { sessions: 2, turns: 1 };

const MISSTEPS: Fault[] = [
  {
    name: 'a timed-out Tool is reported as never run, so the Turn tries it again',
    property: 'one_tool_per_turn',
    spans: ['toolExecution', 'turn'],
    edits: {
      toolExecution: { set: { 'running.calling.after.toolTimeout.actions.params': 'refused' } },
      turn: {
        set: {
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
    },
  },
  {
    name: 'a failure runs the Tool again without a decision',
    property: 'one_tool_per_turn',
    edits: { toolExecution: { set: { 'evaluating.invoke.onDone.1.target': 'checking' } } },
  },
  {
    name: 'a Turn starts at its decision',
    property: 'fresh_evidence',
    edits: { turn: { set: { initial: 'deciding' } } },
  },
  {
    name: 'a retry decides on the evidence of the first attempt',
    property: 'fresh_evidence',
    bounds: OPTIONS,
    edits: { turn: { set: { 'backingOff.after.backOff': 'deciding' } } },
  },
  {
    name: 'the next segment skips the hooks',
    property: 'admitted_segments',
    edits: { toolExecution: { set: { 'evaluating.invoke.onDone.5.target': 'running.starting' } } },
  },
  {
    name: 'a hook that throws lets the call through',
    property: 'admitted_segments',
    edits: { toolExecution: { set: { 'checking.invoke.onError': 'running.calling' } } },
  },
  {
    name: 'bad arguments are run',
    property: 'admitted_segments',
    edits: { toolExecution: { guards: { valid: always } } },
  },
  {
    name: 'the hooks do not run again after an approval',
    property: 'admitted_segments',
    bounds: OPTIONS,
    edits: { toolExecution: { set: { 'approving.on.approval.0.target': 'running.calling' } } },
  },
  {
    name: 'no segment is judged',
    property: 'one_verdict_per_segment',
    edits: { toolExecution: { guards: { judgeable: never } } },
  },
  {
    name: 'a replan drops the verdict',
    property: 'one_verdict_per_segment',
    spans: ['toolExecution', 'evaluation'],
    edits: { toolExecution: { set: { 'evaluating.on': undefined } } },
  },
  {
    name: 'a failure gives no verdict',
    property: 'one_verdict_per_segment',
    edits: { evaluation: { set: { 'failure.entry': undefined } } },
  },
  {
    name: 'the evaluation is never told that the segments have run out',
    property: 'verdicts_are_obeyed',
    spans: ['toolExecution', 'evaluation'],
    edits: {
      toolExecution: {
        set: {
          'evaluating.invoke.input': ({ context }: { context: { scope: unknown } }) => ({
            scope: context.scope,
            next: 'segment',
          }),
        },
      },
    },
  },
  {
    name: 'the evaluation announces a failure, but answers success',
    property: 'verdicts_are_obeyed',
    spans: ['evaluation', 'toolExecution'],
    edits: { evaluation: { set: { 'failure.output': 'success' } } },
  },
  {
    name: 'a cancel skips the Scene Graph update of a success',
    property: 'verdicts_are_obeyed',
    edits: { toolExecution: { set: { 'committing.on.cancel': 'ended' } } },
  },
  {
    name: 'a failure is reported as the Tool saw it',
    property: 'verdicts_are_obeyed',
    edits: { toolExecution: { actions: { fail: nothing } } },
  },
  {
    name: 'process ends the call',
    property: 'verdicts_are_obeyed',
    edits: { toolExecution: { guards: { interrupted: always } } },
  },
  {
    name: 'skipped calls get no result',
    property: 'one_result_per_call',
    edits: { turn: { set: { 'recording.entry.1': nothing } } },
  },
  {
    name: 'a broken Turn leaves its call open',
    property: 'one_result_per_call',
    spans: ['turn', 'task'],
    bounds: { extras: ['faults'] },
    edits: { task: { set: { 'aborted.entry': 'noteDone' } } },
  },
  {
    name: 'the Turn does not pass a cancel down',
    property: 'cancel_stops_motion',
    spans: ['turn', 'toolExecution'],
    edits: { turn: { set: { 'executing.on.cancel': {} } } },
  },
  {
    name: 'a cancelled motion ends without a halt',
    property: 'cancel_stops_motion',
    spans: ['toolExecution', 'driver'],
    edits: { toolExecution: { guards: { hasMoved: never } } },
  },
  {
    name: 'the first halt() is taken as proof',
    property: 'cancel_stops_motion',
    edits: { driver: { set: { 'halting.stopping.invoke.0.onDone': '#driver.halted' } } },
  },
  {
    name: 'a halt() that throws is taken as confirmed',
    property: 'cancel_stops_motion',
    edits: { driver: { set: { 'halting.confirming.invoke.onError': '#driver.halted' } } },
  },
  {
    name: 'the driver lets a broken Task go while its motion runs',
    property: 'cancel_stops_motion',
    spans: ['driver', 'task'],
    bounds: { extras: ['faults'] },
    edits: { driver: { set: { 'moving.on.release': undefined } } },
  },
  {
    name: 'a halt has no deadline',
    property: 'every_task_ends',
    edits: { driver: { set: { 'halting.after': undefined } } },
  },
  {
    name: 'judging is retried for ever',
    property: 'every_task_ends',
    edits: { evaluation: { actions: { countRetry: nothing } } },
  },
  {
    name: 'the Turn budget is ignored',
    property: 'every_task_ends',
    edits: { task: { guards: { turnBudgetSpent: never } } },
  },
  {
    name: 'done is given twice',
    property: 'every_task_ends',
    edits: { task: { set: { 'completed.entry': ['noteDone', 'noteDone'] } } },
  },
  {
    name: 'the driver does not tell the call that the halt is over',
    property: 'every_task_ends',
    spans: ['driver', 'toolExecution'],
    edits: { driver: { actions: { keepCaller: nothing, tellCaller: nothing } } },
  },
  {
    name: 'the lease is given up after each segment, so a later halt goes unheard',
    property: 'every_task_ends',
    spans: ['driver', 'toolExecution'],
    edits: { driver: { set: { 'moving.on.returned.target': 'free' } } },
  },
  {
    name: 'a Task that waited for the lease moves on its old decision',
    property: 'one_owner',
    spans: ['toolExecution', 'driver'],
    bounds: PAIR,
    edits: { toolExecution: { guards: { waited: never } } },
  },
  {
    name: 'a hold is forgotten, in the chart and from the journal',
    property: 'one_owner',
    edits: { driver: { guards: { mustHold: never }, set: { 'acquiring.invoke.onDone.1.guard': never } } },
  },
  {
    name: 'a new lease ignores a latch in the journal',
    property: 'one_owner',
    bounds: { extras: ['crashes'] },
    edits: { driver: { set: { 'acquiring.invoke.onDone.0.guard': never } } },
  },
  {
    name: 'a motion starts though its intent could not be written',
    property: 'journal_before_motion',
    edits: { driver: { set: { 'journaling.invoke.onError': 'moving' } } },
  },
  {
    name: 'the intent is closed before its segment is judged',
    property: 'journal_before_motion',
    bounds: { extras: ['crashes'] },
    edits: { toolExecution: { set: { 'evaluating.entry': { type: 'note', params: { type: 'at_rest' } } } } },
  },
  {
    name: "a new holder of the lease ignores a dead process's open intent",
    property: 'journal_before_motion',
    bounds: { extras: ['crashes'] },
    edits: { driver: { set: { 'acquiring.invoke.onDone.2.guard': never } } },
  },
  {
    name: 'approval is never asked for',
    property: 'approval_before_run',
    bounds: OPTIONS,
    edits: { toolExecution: { guards: { needsApproval: never } } },
  },
  {
    name: 'an approval that expires counts as given',
    property: 'approval_before_run',
    bounds: OPTIONS,
    edits: {
      toolExecution: {
        set: {
          'approving.after.approvalTimeout.target': 'refreshing',
          'approving.after.approvalTimeout.actions.1': assign({ approved: true }),
        },
      },
    },
  },
  {
    name: 'the Turn does not pass a pause down',
    property: 'pause_holds',
    spans: ['turn', 'toolExecution'],
    bounds: { extras: ['debugger'] },
    edits: { turn: { set: { 'executing.on.pause': undefined } } },
  },
  {
    name: 'a pause ends without fresh evidence',
    property: 'pause_holds',
    bounds: { extras: ['debugger'] },
    edits: { toolExecution: { set: { 'paused.on.continue.target': 'checking' } } },
  },
  {
    name: 'a decision outlives a replan',
    property: 'replan_drops_decision',
    edits: { turn: { set: { 'deciding.on': undefined } } },
  },
];

export const FAULTS: Fault[] = [...MISSTEPS, ...DEAFNESS, ...RUNAWAYS];
