import type { AnyActorRef } from 'xstate';
import { type Mark, Robot } from '../../actors/hardware-driver/robot.ts';
import { metered } from '../../actors/model/ask.ts';
import { newId } from '../../actors/new-id.ts';
import type { Standings } from '../../actors/rules/robot-rules.ts';
import { baseKindOf } from '../../actors/safety/base-safety.ts';
import { isAllowed } from '../../actors/safety/controls.ts';
import type { OpenCall } from '../../actors/tools/open-call.ts';
import { ToolRegistry } from '../../actors/tools/registry.ts';
import type { Config, DetailBody, EvaluatorProtocol, EventBody, HarnessParts } from '../../protocols/index.ts';
import type { Instruction, Limits, ModelProtocol, ModelRequest, ModelResponse } from '../../protocols/index.ts';
import type { Observation, Reading, Said, SceneSnapshot, Sensed } from '../../protocols/index.ts';
import type { Claim, Tool, Usage, VerdictStatus, Visual } from '../../protocols/index.ts';
import { type Redact, redactor } from '../../protocols/secrets.ts';
import type { Role } from '../../protocols/spending.ts';
import { Context } from '../context/context.ts';
import { unreported } from '../context/tokens.ts';
import { Outbox } from '../outbox.ts';
import { Goal, GOAL_ROUNDS } from './goal.ts';
import { keepNames, keepRefs } from './kept-names.ts';
import { Meter } from './meter.ts';
import { Questions } from './questions.ts';

export interface Evidence extends Reading {
  scene: Sensed<{ snapshot: SceneSnapshot; brief: string }>;
  taken: Mark;
  rules?: Standings;
}

/** What a Task uses of its session. */
export interface Home {
  readonly config: Config;
  readonly parts: HarnessParts;
  readonly model: ModelProtocol;
  readonly evaluator: EvaluatorProtocol;
  readonly judges: { announce(run: TaskRun): void };
  readonly byHand: boolean;
  readonly noModel?: string;
  readonly tools: ToolRegistry;
  readonly context: Context;
  readonly outbox: Outbox;
  readonly robot: Robot;
  prepare(run: TaskRun, signal: AbortSignal): Promise<void>;
  admits(run: TaskRun): boolean;
  takeNotices(): Said[];
  markNoticesTold(): void;
}

/** What a channel of Thea's own may settle for a Task before it starts. */
export interface Booking {
  id: string;
  /** An agent that makes the decisions, in place of the session's model. */
  decider?: ModelProtocol;
  limits?: Partial<Limits>;
}

export const MAX_WAITING = { messages: 100, chars: 500_000 };

/** The data of one Task, which its charts do not hold. Its leaves' answers wait here until the ledger records them. */
export class TaskRun {
  readonly id: string;
  readonly decider: ModelProtocol | undefined;
  readonly startedAt = performance.now();
  readonly session: Home;
  readonly instruction: Instruction;
  readonly limits: Limits;
  readonly userId: string | undefined;
  /** What this user's model is offered. */
  readonly tools: readonly Tool[];
  readonly movesBase: boolean;
  goal: Goal | undefined;
  readonly questions: Questions;
  readonly meter: Meter;
  readonly usage: Usage;
  readonly redact: Redact;

  /** The Task actor. A copy that is restored from a snapshot is another actor, and may do nothing. */
  owner?: AnyActorRef;
  onDriverDeath?: (error: unknown) => void;
  /** Set while a stop of its host may yet be taken back. */
  doomed = false;
  /** False once the Task has ended, or its charts can no longer be trusted. No actor then starts or answers. */
  alive = true;
  ended = false;
  spare = new AbortController();
  turn = 0;
  /** Segments of motion Tools, and their calls, that have started. */
  motions = 0;
  motionCalls = 0;
  /** The model has called a motion Tool, whether or not it ran. */
  askedToMove = false;
  /** An estimate of what servers that report no usage have spent. It counts towards the budget only. */
  unreportedTokens = 0;
  /** Failed attempts at this Turn's decision. */
  modelErrors = 0;
  /** The decider has not seen the robot since it was last moved or stopped by someone else. */
  outdated = false;
  /** What the model is told of its last attempt, which could not be used. */
  advice?: string;
  evidence: Evidence = { observation: {}, clearance: {}, scene: {}, taken: { motions: 0, leases: 0 } };
  /** From the user and from Tools, for the next decision only. */
  pictures: Visual[] = [];
  /** Messages that wait until no Tool Call is open, because a result must follow its call directly. */
  waiting: Said[] = [];
  asked?: { request: ModelRequest; at: number };
  decision?: { response: ModelResponse; text: string; calls: OpenCall[]; durationMs: number };
  /** The calls of this Turn that have no result yet. */
  calls: OpenCall[] = [];
  compacted?: { tokens_before: number; tokens_after: number };
  consolidated?: { added: number } | null;
  /** Why the latest step failed. */
  cause = '';
  report = '';
  claim?: Claim;
  /** The motion Tools whose latest call failed. */
  readonly failedMotions = new Set<string>();
  lastVerdict: VerdictStatus | null = null;

  constructor(session: Home, instruction: Instruction, limits: Limits, booking?: Booking) {
    this.id = booking?.id ?? newId();
    this.decider = booking?.decider;
    this.meter = new Meter(session.config.llm.prices);
    this.usage = this.meter.usage;
    this.questions = new Questions(this.id, (event) => this.emit(event));
    this.session = session;
    this.instruction = instruction;
    this.goal = this.decider ? undefined : Goal.of(instruction, session.config);
    this.limits = this.goal ? { ...limits, goalRounds: GOAL_ROUNDS } : limits;
    keepNames(session.tools, session.robot.rules.all);
    this.redact = redactor(session.config);
    this.userId = instruction.userId;
    this.tools = [...session.tools]
      .filter(({ name, byHand }) => (session.byHand || !byHand) && isAllowed(name, session.config, this.userId))
      .map((tool) => {
        const description = this.redact(tool.description);
        return description === tool.description ? tool : { ...tool, description };
      });
    this.movesBase = this.tools.some((tool) => baseKindOf(tool, session.config));
  }

  /** For a decider that names its goal only with its report. That is judged once, and nobody is sent back. */
  closeOn(goal: string, before: Observation | undefined): void {
    this.goal = Goal.of({ text: goal, goal }, this.session.config);
    this.limits.goalRounds = this.goal && 0;
    if (this.goal) this.goal.before = before;
  }

  /** The call that is being executed. */
  get call(): OpenCall {
    return this.calls[0]!;
  }

  /** What the evaluator is asked about: the open call or, after the report, the goal. */
  get subject(): Pick<OpenCall, 'evidence' | 'judged'> {
    return this.calls[0] ?? this.goal!;
  }

  /** Ours, not the provider's, which may repeat. */
  get callId(): string {
    return `${this.id}_${this.turn}`;
  }

  get intentId(): string {
    return `${this.callId}_${this.call.segment + 1}`;
  }

  /** The current Observation without its `facts`, which are the evaluator's. */
  get observation(): Observation | undefined {
    const { value } = this.evidence.observation;
    return value && { ...value, facts: undefined };
  }

  /** The session's model, with its token use counted towards this Task. */
  modelFor(role: Role): ModelProtocol {
    const { model } = this.session;
    return {
      call: async (request, options) => {
        const startedAt = performance.now();
        const response = await metered(model, request, options, (usage) =>
          this.spend(role, model.name, usage, startedAt),
        );
        this.estimate(request, response);
        return response;
      },
    };
  }

  estimate(request: ModelRequest, response: ModelResponse): void {
    if (this.session.config.controls.budget.tokens !== undefined)
      this.unreportedTokens += unreported(request, response);
  }

  spend(role: Role, model: string | undefined, usage: Usage | undefined, startedAt: number): void {
    this.detail({ type: 'model_call', ...this.meter.count(role, model, usage, startedAt) });
  }

  emit(body: EventBody): void {
    if (this.ended) return;
    this.ended = body.type === 'done';
    this.meter.hear(body);
    if (body.type === 'observation' && this.evidence.scene.value) keepRefs(this.evidence.scene.value.snapshot);
    if (body.type === 'question_resolved' && body.text !== null) this.goal?.hear(body.text, 'answer');
    this.session.context.observe(this.session.outbox.emit(this.redact(body), this.id, this.turn));
  }

  detail(body: DetailBody): void {
    if (!this.ended) this.session.outbox.detail(body, this.id, this.turn);
  }

  tell(text: string): void {
    const notice = { text: `[From the harness] ${text}` };
    if (!this.overflows(notice)) this.waiting.push(notice);
  }

  /** Whether this message would put those that wait past their bound. */
  overflows({ text }: Said): boolean {
    const chars = this.waiting.reduce((sum, said) => sum + said.text.length, text.length);
    return this.waiting.length >= MAX_WAITING.messages || chars > MAX_WAITING.chars;
  }

  joinMessages(): void {
    if (!this.session.admits(this)) return;
    for (const { text, images } of [...this.session.takeNotices(), ...this.waiting.splice(0)]) {
      this.session.context.history.append({ role: 'user', content: this.redact(text) });
      this.pictures.push(...(images ?? []));
    }
  }
}
