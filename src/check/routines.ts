/** The routine chart, beside a Task that may bring any evidence, any result and any interruption. */
import { MAX_DEPTH, MAX_RETRIES, type Need, type RoutineEnding, type RoutineEvent } from '../protocols/index.ts';
import type { RoutineFact, StepStatus } from '../protocols/index.ts';
import type { Local } from './chart-model.ts';
import { Composition, keyOf, type Locals } from './composition.ts';
import { type Bounds, type Input, limitsOf } from './environment.ts';
import type { Model, Watch } from './model.ts';
import type { PropertyName, Violation } from './properties.ts';
import { type Charts, ROUTINE } from './slots.ts';

/** What is really so, kept from the inputs and the calls that were decided. */
interface Truth {
  call: 'step' | 'finding' | null;
  /** The first reason why nothing more may start. */
  ending: RoutineEnding | null;
  depth: number;
  failures: number;
  verified: boolean;
  unjudged: boolean;
}

export interface RoutineState {
  locals: Locals;
  truth: Truth;
}

const SUCCESSES: StepStatus[] = ['verified', 'unjudged', 'done'];
const ENDING_OF: Partial<Record<StepStatus | Need, RoutineEnding>> = {
  failed: 'failed',
  unknown: 'failed',
  refused: 'refused',
  unconfirmed: 'unconfirmed',
  opened: 'too_deep',
  gone: 'gone',
  doubt: 'doubt',
  blind: 'blind',
};

const input = (words: string, send: RoutineEvent): Input => ({
  tag: send.type,
  words,
  ops: [{ slot: ROUTINE, send }],
  kind: 'choice',
  happenings: [],
});
const TURNS = (['step', 'search', 'choice', 'gone', 'doubt', 'blind'] as const).map((need) =>
  input(`a Turn begins, whose evidence says "${need}"`, { type: 'turn', need }),
);
const ANY_TIME = [
  input('the user sends a message', { type: 'replan' }),
  input('the user cancels', { type: 'cancel' }),
  input('the Task ends, or its charts die', { type: 'done' }),
];
const BLIND = input('a Turn gets no evidence', { type: 'blind' });
const ANSWER = input("the user answers the call's question", { type: 'answer' });
const result = (status: StepStatus, retries = 0, closes = 0): Input =>
  input(`the call's result is "${status}", with ${retries} retries allowed and ${closes} routines at their last step`, {
    type: 'result',
    status,
    retries,
    closes,
  });
const OTHER_RESULTS = (['opened', 'failed', 'unknown', 'refused', 'unconfirmed'] as const).flatMap((status) =>
  [0, 1, MAX_RETRIES + 1].map((retries) => result(status, retries)),
);
/** By how many routines they close. */
const SUCCEEDING = Array.from({ length: MAX_DEPTH + 1 }, (_, closes) =>
  SUCCESSES.map((each) => result(each, 1, closes)),
);
const OF_FINDING = [result('done'), result('failed', 1)];

/** What is so after an event, and what the chart must then have said besides its end. */
function after(before: Truth, event: RoutineEvent): { truth: Truth; owed?: string } {
  const truth = { ...before };
  const stop = (ending: RoutineEnding | undefined): { truth: Truth } => ({
    truth: { ...truth, ending: truth.ending ?? ending ?? null },
  });
  if (event.type === 'replan') return stop('person_spoke');
  if (event.type === 'answer') return stop(before.call === 'step' ? 'person_spoke' : undefined);
  if (event.type === 'cancel') return stop('task_ended');
  truth.call = null;
  if (event.type === 'turn') {
    if (before.call || ENDING_OF[event.need]) return stop(before.call ? 'person_spoke' : ENDING_OF[event.need]);
    return { truth: { ...truth, call: event.need === 'step' ? 'step' : 'finding' }, owed: `decided ${event.need}` };
  }
  if (event.type !== 'result') return stop(event.type === 'blind' ? 'blind' : 'task_ended');
  const { status, retries, closes } = event;
  if (before.call === 'finding') return stop(status === 'done' ? undefined : 'doubt');
  if (status === 'opened' && truth.depth < MAX_DEPTH)
    return { truth: { ...truth, depth: truth.depth + 1, failures: 0 }, owed: 'entered' };
  if (status === 'failed' && truth.failures < Math.min(retries, MAX_RETRIES))
    return { truth: { ...truth, failures: truth.failures + 1 } };
  if (!SUCCESSES.includes(status)) return stop(ENDING_OF[status]);
  const depth = truth.depth - closes;
  const [verified, unjudged] = [truth.verified || status === 'verified', truth.unjudged || status === 'unjudged'];
  const ending = depth ? truth.ending : 'completed';
  return { truth: { call: null, depth, failures: 0, verified, unjudged, ending }, owed: 'advanced' };
}

export class Routines implements Model<RoutineState> {
  readonly initial: RoutineState;
  readonly #charts: Composition;

  constructor(charts: Charts, bounds: Bounds) {
    this.#charts = new Composition(charts, limitsOf(bounds), 'routine');
    const locals = this.#charts.run([], [{ restart: true }], { note: () => {} });
    const truth = { call: null, ending: null, depth: 1, failures: 0, verified: false, unjudged: false };
    this.initial = { locals, truth };
  }

  keyOf({ locals, truth }: RoutineState): string {
    return keyOf(0, locals) + JSON.stringify(truth, Object.keys(this.initial.truth));
  }

  /** Its Task's Turn budget ends it. */
  owesEnd(): boolean {
    return false;
  }

  actors({ locals }: RoutineState): [string, Local][] {
    const local = locals[ROUTINE.index];
    return local ? [[ROUTINE.name, local]] : [];
  }

  inputs({ locals, truth: { call, depth } }: RoutineState): Input[] {
    if (!locals[ROUTINE.index]) return [];
    const results = call === 'step' ? [...SUCCEEDING.slice(0, depth + 1).flat(), ...OTHER_RESULTS] : OF_FINDING;
    return [...TURNS, ...ANY_TIME, BLIND, ...(call ? [ANSWER, ...results] : [])];
  }

  apply(before: RoutineState, { ops }: Input, watch: Watch = {}): { state: RoutineState; violations: Violation[] } {
    const facts: RoutineFact[] = [];
    const locals = this.#charts.run(before.locals, ops, {
      note(note) {
        watch.note?.(note);
        if ('fact' in note.about) facts.push(note.about.fact as RoutineFact);
      },
      step: watch.step,
    });
    const event = (ops[0] as { send: RoutineEvent }).send;
    const { truth, owed } = after(before.truth, event);
    const ended = facts.find((fact) => fact.type === 'routine_ended');
    const said = facts.flatMap((fact) => (fact === ended ? [] : 'need' in fact ? `decided ${fact.need}` : fact.type));
    const mustEnd = truth.ending !== null && !truth.call;
    const overruns = event.type === 'result' && ['failed', 'opened'].includes(event.status);
    const isVerified = truth.ending === 'completed' && truth.verified && !truth.unjudged;
    const faults: [found: unknown, PropertyName, string][] = [
      [mustEnd && !ended, overruns ? 'routine_is_bounded' : 'routine_stops', `it went on after "${truth.ending}"`],
      [said.join() !== (owed ?? ''), 'routine_stops', `it said "${said.join()}" in place of "${owed ?? ''}"`],
      [ended && !mustEnd, 'keeps_going', 'a routine ended with no cause, or before its call had a result'],
      [ended && mustEnd && ended.ending !== truth.ending, 'endings_are_true', `a routine ended as ${ended?.ending}`],
      [ended && ended.verified !== isVerified, 'routine_needs_evidence', 'it was wrong about its verdicts'],
      [!ended === !locals[ROUTINE.index], 'nothing_is_silent', 'a routine ended, and did not say so'],
    ];
    const violations = faults.flatMap(([found, property, message]) => (found ? { property, message } : []));
    return { state: { locals, truth }, violations };
  }
}
