import type {
  Claim,
  Config,
  EvaluationRequest,
  GoalStatus,
  Instruction,
  Observation,
  Report,
  Verdict,
} from '../../protocols/index.ts';
import { clip } from '../../text/clip.ts';

/** How often a model whose claim was false may go on. */
export const GOAL_ROUNDS = 2;
const MAX_CORRECTIONS = 20;
const MAX_CORRECTION_CHARS = 2000;

/** "Can you …?" and "Why don't you …?" ask for something to be done. */
const ASKS =
  /^(what(?! about| if)|where|which|who|when|how (many|much|far|big)|is|are|was|were|did|has|have you|do you (see|have))\b(?!.*\b(and|then|please|possible|able to|willing|chance|way|(could|can|would) you|you (could|can|would))\b)[^,;:]*\?$/i;

/** Only the plain cases. The evaluator may find that any other instruction is a question too. */
const isQuestion = (text: string): boolean =>
  text.length < 500 &&
  text
    .trim()
    .split(/(?<=[.?!])\s+/)
    .every((sentence) => ASKS.test(sentence));

/** What must hold at the end of a Task, and what is known of that. */
export class Goal {
  /** Its text, and then what the user has said since. */
  readonly said: string[];
  /** It was given apart from the instruction, so it does not follow a correction. */
  readonly #fixed: boolean;
  #corrected = false;
  /** The first Observation of the Task. */
  before?: Observation;
  evidence?: EvaluationRequest;
  judged?: Verdict;
  /** The latest verdict, until the robot moves or the user speaks. */
  status?: GoalStatus;

  private constructor(text: string, fixed: boolean) {
    this.said = [text];
    this.#fixed = fixed;
  }

  /** A dry run has none: it could only fail. */
  static of({ text, goal }: Instruction, { evaluation, controls }: Config): Goal | undefined {
    const stated = goal ?? (evaluation.task ? text : undefined);
    return typeof stated === 'string' && controls.effects !== 'dry_run' ? new Goal(stated, goal != null) : undefined;
  }

  get text(): string {
    return this.said.join('\nThen the user said: ');
  }

  hear(text: string, as: 'correction' | 'answer'): void {
    this.#corrected ||= as === 'correction';
    if (this.#fixed) return;
    this.status = undefined;
    if (this.said.push(clip(text, MAX_CORRECTION_CHARS)) > 1 + MAX_CORRECTIONS) this.said.splice(1, 1);
  }

  /** The model is never sent back to a fixed goal that its user may since have called off. */
  read(claim: Claim | undefined, askedToMove: boolean): Report {
    if (!this.#fixed && !askedToMove && this.said.every(isQuestion)) return 'answer';
    return claim === 'not_done' || (this.#fixed && this.#corrected) ? 'final' : 'claim';
  }
}
