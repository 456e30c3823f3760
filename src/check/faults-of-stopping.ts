/** Faults by which a robot goes on moving after its Tool has returned, or after a halt has failed. */
import type { Bounds } from './environment.ts';
import type { Fault } from './plant.ts';

const never = (): boolean => false;
const MOTIONS: Partial<Bounds> = { extras: ['motions'] };
const DEBUGGER: Partial<Bounds> = { extras: ['debugger'] };

export const RUNAWAYS: Fault[] = [
  {
    name: 'a replan after `process` halts nothing',
    property: 'endings_halt',
    edits: { toolExecution: { set: { 'closing.always': 'ended' } } },
  },
  {
    name: 'the segment limit halts nothing',
    property: 'endings_halt',
    edits: { toolExecution: { set: { 'finishing.always.0.guard': never } } },
  },
  {
    name: "a malformed verdict is taken for the evaluator's word that the motion is over",
    property: 'endings_halt',
    spans: ['evaluation', 'toolExecution'],
    edits: { evaluation: { set: { output: ({ event }: { event: { output: string } }) => event.output } } },
  },
  {
    name: 'a failure is taken for the end of a policy that runs in segments',
    property: 'endings_halt',
    edits: { toolExecution: { guards: { segmented: never } } },
  },
  {
    name: 'a Tool that broke down is taken to have stopped',
    property: 'endings_halt',
    bounds: MOTIONS,
    edits: { toolExecution: { set: { 'running.on.returned.5.guard': never } } },
  },
  {
    name: 'a pause between segments halts nothing',
    property: 'endings_halt',
    bounds: DEBUGGER,
    edits: { toolExecution: { set: { 'checking.invoke.onDone.3.guard': never } } },
  },
  {
    name: 'a cancel between two calls halts nothing',
    property: 'endings_halt',
    spans: ['task', 'driver'],
    edits: { driver: { guards: { holderBroke: never } } },
  },
  {
    name: 'a pause that lands while the intent is written is too late',
    property: 'pause_holds',
    bounds: DEBUGGER,
    edits: { toolExecution: { set: { 'running.starting.on.pause': undefined } } },
  },
  {
    name: 'a halt is confirmed with no look at the positions',
    property: 'cancel_stops_motion',
    edits: { driver: { set: { 'halting.confirming.invoke.onDone': '#driver.halted' } } },
  },
  {
    name: 'the base watch rests while a segment is judged',
    property: 'base_watched',
    bounds: MOTIONS,
    edits: { toolExecution: { set: { 'evaluating.entry': 'unwatch' } } },
  },
  {
    name: "the base watch's alarm is ignored",
    property: 'base_watched',
    bounds: MOTIONS,
    edits: { toolExecution: { set: { 'on.danger': undefined } } },
  },
  {
    name: 'a halt that failed is not repeated',
    property: 'halts_repeat',
    edits: { driver: { set: { 'faulted.initial': 'still' } } },
  },
  {
    name: 'a halt that hangs holds up its repeats',
    property: 'halts_repeat',
    edits: { driver: { set: { 'faulted.insisting.on': undefined } } },
  },
  {
    name: 'the repeats cease while the Tool is still running',
    property: 'halts_repeat',
    edits: { driver: { guards: { loose: never } } },
  },
  {
    name: 'a keeper that has fired leaves only a hold',
    property: 'one_owner',
    bounds: MOTIONS,
    edits: { driver: { guards: { mustLatch: never } } },
  },
];
