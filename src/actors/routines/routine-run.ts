/** The routine that decides a Task's Turns. The routine chart says what follows each of them, and this holds the data. */
import { type Actor, createActor } from 'xstate';
import { routineMachine } from '../../machines/routine.ts';
import type {
  Arguments,
  CallOutcome,
  Choice,
  Need,
  RoutineEnding,
  RoutineEvent,
  RoutineFact,
  RoutinePort,
} from '../../protocols/index.ts';
import type { SceneSnapshot, SeenPicture, Sensed, StepOfRoutine, StepStatus } from '../../protocols/index.ts';
import { answerIn, SEARCH_TOOL, statusOf, type Tool, type ToolResult } from '../../protocols/index.ts';
import type { OpenCall } from '../tools/open-call.ts';
import { brokeDown, forTheModel } from '../tools/results.ts';
import { type Lack, OpenRoutine, takeFound } from './open-routine.ts';
import { opensSteps, type RoutineTool } from './tools.ts';

export const ASK = 'query_user';

const REASONS: Partial<Record<RoutineEnding, string>> = {
  too_deep: 'Routines are nested too deep.',
  blind: 'The robot could not look.',
  person_spoke: 'The user has said something.',
  task_ended: 'The Task has ended.',
};

interface Level {
  routine: OpenRoutine;
  /** The call that opened it, and that call's Turn. */
  call: OpenCall;
  turn: number;
}

export interface RoutineEnded extends Pick<Level, 'call' | 'turn'> {
  ending: RoutineEnding;
  verified: boolean;
  result: ToolResult;
  isOutermost: boolean;
  proposedAs?: string;
}

/** What a routine uses of its Task. */
export interface RoutineHost {
  /** Its points are on the pictures that its author saw, and it was decided on what that author knew. */
  basis: Pick<StepChoice, 'seen' | 'outdated'>;
  /** All of the session's, also those that no model is offered. */
  tools: Iterable<Tool>;
  /** Else a doubt ends it, and its caller decides. */
  asksPerson: boolean;
  turn: () => number;
  onEnd: (ended: RoutineEnded) => void;
}

export interface StepChoice extends Choice {
  step: StepOfRoutine;
  seen: SeenPicture[];
  outdated: boolean;
}

/** The Tool's name comes first, and no value of the result takes its place. */
const recordOf = (tool: string, result: ToolResult): Arguments => Object.assign({ tool }, result, { tool });

function statusOfStep(call: OpenCall, result: ToolResult, outcome: CallOutcome): StepStatus {
  const { tool, verdict, segment, result: answered } = call;
  // A Tool that has broken down is not called again, whatever a judge makes of the scene.
  const isKnown = outcome !== 'unknown' && !(answered && brokeDown(answered));
  if (!result.success) return !segment ? 'refused' : isKnown ? 'failed' : 'unknown';
  if (opensSteps(tool)) return 'opened';
  if (statusOf(result) === 'unconfirmed') return 'unconfirmed';
  return tool!.effect !== 'motion' ? 'done' : verdict?.status === 'success' ? 'verified' : 'unjudged';
}

export class RoutineRun implements RoutinePort {
  readonly #host: RoutineHost;
  readonly #actor: Actor<typeof routineMachine>;
  readonly #levels: Level[] = [];
  #lack?: Lack;
  #cameras: string[] = [];
  #choice?: StepChoice;
  #latest?: { call: OpenCall; result: ToolResult };
  /** Why it cannot go on, in words, if a step or its objects have given a reason. */
  #reason?: string;

  constructor(call: OpenCall, host: RoutineHost) {
    this.#host = host;
    this.#enter(call);
    this.#actor = createActor(routineMachine, { input: { port: this } }).start();
  }

  /** The Tool that the open call searches with, which no model is offered. */
  get searchTool(): string | undefined {
    return this.#lack?.need === 'search' ? this.#searchTool : undefined;
  }

  tell(type: Exclude<RoutineEvent['type'], 'turn' | 'result'>): void {
    this.#actor.send({ type });
  }

  /** The call of this Turn. With none, it has ended. */
  decide(scene: Sensed<{ snapshot: SceneSnapshot }>, cameras: string[]): StepChoice | undefined {
    this.#cameras = cameras;
    const snapshot = scene.value?.snapshot;
    const outer = this.#levels.slice(0, -1).map(({ routine }) => routine.gone(snapshot?.objects ?? []));
    const lack = (this.#lack = this.#top.lack(snapshot, this.#searchTool !== undefined) ?? outer.find(Boolean));
    const mayAsk = this.#host.asksPerson;
    const need: Need = scene.problem ? 'blind' : lack?.need === 'doubt' && mayAsk ? 'choice' : (lack?.need ?? 'step');
    this.#reason = lack && 'reason' in lack ? lack.reason : undefined;
    this.#choice = undefined;
    this.#actor.send({ type: 'turn', need });
    return this.#choice;
  }

  takeResult(call: OpenCall, result: ToolResult, outcome: CallOutcome): void {
    const routine = this.#top;
    const status = this.#lack ? this.#takeObjects(this.#lack, result) : statusOfStep(call, result, outcome);
    this.#latest = { call, result };
    if (!this.#lack) {
      this.#reason = result.success ? `It answered ${answerIn(result)}, which is no yes.` : result.reason;
      routine.hasFailed = status === 'failed';
      if (status !== 'opened') routine.record.push(recordOf(call.name, forTheModel(result)));
    }
    const open = this.#levels.findLastIndex((level) => level.routine.at < level.routine.length - 1);
    const closes = this.#levels.length - 1 - open;
    this.#actor.send({ type: 'result', status, retries: routine.step.retries ?? 0, closes });
  }

  note(fact: RoutineFact): void {
    if (fact.type === 'decided') this.#choice = this.#choose(fact.need);
    else if (fact.type === 'entered') this.#enter(this.#latest!.call);
    else if (fact.type === 'routine_ended') while (this.#levels.length) this.#leave(fact.ending, fact.verified);
    else while (++this.#top.at === this.#top.length && this.#levels.length > 1) this.#leave('completed', false);
  }

  get #top(): OpenRoutine {
    return this.#levels.at(-1)!.routine;
  }

  /** That of the server which has the step's Tool, if servers have prefixes. */
  get #searchTool(): string | undefined {
    const names = [...this.#host.tools].flatMap(({ name, effect }) =>
      name.endsWith(SEARCH_TOOL) && effect === 'read' ? name : [],
    );
    return names.find((name) => this.#top.step.tool.startsWith(name.slice(0, -SEARCH_TOOL.length))) ?? names[0];
  }

  #choose(need: 'step' | 'search' | 'choice'): StepChoice {
    const [routine, lack] = [this.#top, this.#lack];
    let call = { name: routine.step.tool, input: routine.argumentsOf(routine.step) };
    if (lack?.need === 'search') {
      const objects = lack.wanted.map(({ label, looks, formerRef }) => ({ label, looks, ref: formerRef }));
      call = { name: this.#searchTool!, input: { objects } };
    } else if (need === 'choice' && lack?.need === 'doubt') {
      const question = `${lack.reason} Answer with the ref of the one to use. Anything else stops the routine.`;
      call = { name: ASK, input: { question, candidate_refs: lack.among, observation_views: this.#cameras } };
    }
    const step = { name: routine.opened.routine.name, step: routine.at + 1, steps: routine.length };
    return { tool_calls: [call], step, ...this.#host.basis };
  }

  #takeObjects(lack: Lack, result: ToolResult): StepStatus {
    if (lack.need === 'search') {
      if (result.success && takeFound(lack.wanted, result.found)) return 'done';
      this.#reason = `Its objects could not be looked for. ${result.success ? '`found` must have two lists of refs, `refs` and `doubtful`, for each.' : result.reason}`;
    } else if (lack.need === 'doubt' && result.success) {
      const ref = lack.among.find((each) => each === String(result.answer).trim().toLowerCase());
      if (ref !== undefined) Object.assign(lack.wanted, { ref, settled: true });
      if (ref !== undefined) return 'done';
      this.#reason = `${lack.reason} The answer was none of them.`;
    }
    return 'failed';
  }

  #enter(call: OpenCall): void {
    const routine = new OpenRoutine((call.tool as RoutineTool).opens(call.arguments));
    this.#levels.push({ routine, call, turn: this.#host.turn() });
  }

  #leave(ending: RoutineEnding, verified: boolean): void {
    const { routine, call, turn } = this.#levels.pop()!;
    const { at, length, record: steps, opened } = routine;
    const step = Math.min(at + 1, length);
    const reason = `${call.name} stopped at step ${step} of ${length}: ${REASONS[ending] ?? this.#reason}`;
    const result: ToolResult =
      ending === 'completed' ? { success: true, steps } : { success: false, kind: ending, reason, steps };
    this.#reason = reason;
    this.#levels.at(-1)?.routine.record.push(recordOf(call.name, result));
    const isOutermost = !this.#levels.length;
    this.#host.onEnd({ call, turn, ending, verified, result, isOutermost, proposedAs: opened.proposedAs });
  }
}
