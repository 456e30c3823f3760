/** A Task's events, folded into what a person is shown. The terminal, Lark and the inspector's page all draw from it. */
import type { EventOf, TheaEvent, VerdictStatus } from '../protocols/index.ts';

export interface SegmentView {
  /** The place of its verdict, else of its start. */
  at: number;
  status: VerdictStatus | 'running' | 'returned' | 'failed' | 'halted';
}

export interface TurnView {
  number: number;
  /** The place of its first event, and that of its result, else of its latest event. */
  from: number;
  pick: number;
  startedAt: number;
  /** Without the time for which it was paused. */
  durationMs: number;
  response?: EventOf<'model_response'>;
  call?: EventOf<'tool_call'>;
  /** The latest check that changed the call's arguments. */
  rewritten?: EventOf<'safety_check'>;
  /** The latest word on how the call is going. */
  news?: EventOf<'safety_check' | 'lease_waiting' | 'tool_progress' | 'verdict'>;
  result?: EventOf<'tool_result'>;
  segments: SegmentView[];
}

/** A Turn that has made a call, or something that was said. */
export type StepView = TurnView | EventOf<'say' | 'replan_requested' | 'model_error' | 'goal_verdict'>;

const MAX_STEPS = 12;

export class TaskView {
  readonly turns: TurnView[] = [];
  /** The latest steps, and how many came before them. */
  readonly steps: StepView[] = [];
  earlierSteps = 0;
  asking?: EventOf<'question' | 'approval_requested'>;
  /** The latest halt, until the robot moves again. */
  halt?: EventOf<'halt'>;
  paused = false;
  #heardAt?: number;

  get turn(): TurnView | undefined {
    return this.turns.at(-1);
  }

  /** The result of the latest call of a motion Tool. */
  get lastMotion(): EventOf<'tool_result'> | undefined {
    return this.turns.findLast(({ call }) => call?.effect === 'motion')?.result;
  }

  /** `at` is the event's place in whatever holds it. */
  reduce(event: TheaEvent, at = event.seq): void {
    if (event.type === 'question' || event.type === 'approval_requested') this.asking = event;
    else if (['question_resolved', 'approval_resolved', 'done'].includes(event.type)) this.asking = undefined;
    else if (event.type === 'halt') this.halt = event;
    else if (event.type === 'segment_started') this.halt = undefined;
    else if (event.type === 'goal_verdict' && event.status === 'failure') this.#add(event);
    else if (event.type === 'say' && event.source === 'model') this.#add(event);
    else if (event.type === 'replan_requested' || (event.type === 'model_error' && event.retrying)) this.#add(event);
    else if (event.type === 'routine_ended') this.#endRoutine(event);
    if (event.turn !== undefined && event.type !== 'text_delta') this.#reduceTurn(event, event.turn, at);
    if (event.type !== 'done') return;
    this.paused = false;
    const cut = this.turn?.segments.at(-1);
    if (cut?.status === 'running') cut.status = 'halted';
  }

  #reduceTurn(event: TheaEvent, number: number, at: number): void {
    const time = Date.parse(event.time);
    const before = this.turn;
    // A Turn's first event comes once it has sensed, so its time starts where the Turn before it ended.
    const startedAt = this.#heardAt ?? time;
    if (before?.number !== number)
      this.turns.push({ number, from: at, pick: at, startedAt, durationMs: 0, segments: [] });
    const turn = this.turn!;
    const segment = turn.segments.at(-1);
    if (!this.paused) turn.durationMs += time - startedAt;
    this.#heardAt = time;
    if (event.type === 'pause' && event.status !== 'requested') this.paused = event.status === 'paused';
    else if (event.type === 'cancel_requested' || event.type === 'tool_result') this.paused = false;
    if (turn.result) return;
    turn.pick = at;
    if (event.type === 'model_response') turn.response = event;
    else if (event.type === 'tool_call') this.#add(Object.assign(turn, { call: event }));
    else if (event.type === 'safety_check' && event.rewritten_arguments) turn.news = turn.rewritten = event;
    else if (event.type === 'lease_waiting' || event.type === 'tool_progress') turn.news = event;
    else if (event.type === 'segment_started') turn.segments.push({ at, status: 'running' });
    else if (event.type === 'segment_ended' && segment) segment.status = 'returned';
    else if (event.type === 'verdict') Object.assign(segment ?? {}, { at, status: (turn.news = event).status });
    else if (event.type === 'tool_result') {
      turn.result = event;
      if (segment?.status === 'running') segment.status = 'halted';
      if (segment?.status === 'returned' && !event.success) segment.status = 'failed';
    }
  }

  /** Until now, the call that opened it has only said that it had begun. */
  #endRoutine({ opened_in, result }: EventOf<'routine_ended'>): void {
    const turn = this.turns.findLast(({ number }) => number === opened_in);
    const { success } = result;
    if (turn?.result) turn.result = { ...turn.result, success, status: success ? 'success' : 'failure', result };
  }

  #add(step: StepView): void {
    if (this.steps.push(step) > MAX_STEPS) this.earlierSteps += this.steps.splice(0, 1).length;
  }
}
