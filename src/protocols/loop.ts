/** What passes between the charts and their actors. It is all counters and small enums, so that it can be enumerated. */
import type { AnyActorRef } from 'xstate';
import type {
  ApprovalStatus,
  GoalStatus,
  HaltStatus,
  Instruction,
  PauseStatus,
  Said,
  TaskOutcome,
  TerminationReason,
} from './events.ts';
import type { Leaves } from './leaves.ts';
import type { Proof, RobotRecord } from './robot.ts';
import type { Effect } from './tool.ts';
import type { VerdictKind, VerdictStatus } from './verdict.ts';

export interface Limits {
  maxTurns: number;
  failureBudget: number;
  modelRetries: number;
  modelTimeoutMs: number;
  /** For user code that is neither a Tool, a sensor nor a model: hooks, validators, Memory, the journal. */
  hookTimeoutMs: number;
  senseTimeoutMs: number;
  judgeTimeoutMs: number;
  approvalTimeoutMs: number;
  leaseTimeoutMs: number;
  /** Only for a Task with a goal: how often the model may go on after a report that the evaluator has refuted. */
  goalRounds?: number;
}

/** How an actor ended. With neither field, it did not answer in time. */
export interface Settled {
  output?: unknown;
  error?: unknown;
}

/** The actors whose value is kept apart from any fact. */
export type Kept = keyof Leaves | 'capture' | 'nextStep';

/** A chart's handle on the data of its Task: messages, arguments, images. It runs no user code. */
export interface TaskPort {
  note(fact: Fact, settled?: Settled): void;
  outcome(reason: TerminationReason, verified?: boolean): TaskOutcome;
  /** The id that an approval must carry to count. */
  approvalId(): string | undefined;
  /** The input of a leaf, and the keeping of what it has answered. */
  ask?<L extends keyof Leaves>(leaf: L, scope: Scope): LeafInput<L>;
  keep?(actor: Kept, answer: unknown): void;
}

/** The part of a chart's context that never changes. */
export interface Scope {
  run: TaskPort;
  driver: AnyActorRef;
  limits: Limits;
}

/** `request` is not a field of the object itself, so that a persisted snapshot carries none of it. */
export type LeafInput<L extends keyof Leaves> = Scope & { readonly request: Leaves[L]['request'] };

export interface SessionPort {
  openTask(instruction: Instruction): Scope;
  /** Whether this user may use every Tool that the running Task may. */
  maySteer?(userId: string | undefined): boolean;
}

/** How a valid call is to be run. */
export interface CallPlan {
  effect: Effect;
  evaluated: boolean;
  segmented: boolean;
  maxSegments: number;
  timeoutMs: number;
  needsApproval: boolean;
  /** Whether any post-execution hook is registered. */
  reviewed: boolean;
  /** Whether the base watch guards it. */
  watched?: boolean;
  /** A motion of a robot with positions, which say when it is over. */
  measured?: boolean;
  /** A motion in a dry run, or in read-only mode: it is checked, but gets no lease and never runs. */
  grounded?: boolean;
}

/** A segment's envelope, as far as control flow goes. */
export interface Returned {
  success: boolean;
  hasRunId: boolean;
  /** With `success`: the answer was neither a yes nor a no. */
  unconfirmed?: boolean;
  ends: 'query_user_timeout' | 'query_user_cancelled' | null;
  /** `ended`: this Tool moves nothing once it has returned. `unknown`: it broke, and may have left the motors on. */
  motion?: 'ended' | 'unknown';
}

/** Whether the robot may be moving after this return. Its positions say, else its verdict, and only else its Tool. */
export const leavesUnderWay = ({ motion }: Returned, call: { evaluated: boolean; measured: boolean }): boolean =>
  call.measured || motion === 'unknown' || (call.evaluated && motion !== 'ended');

/** From the base watch. */
export type Danger = { type: 'danger' };

/** A repeat may give up on remote work that has not answered, and tries once more to stop what was given up on. */
export type RunnerRequest = { type: 'abort' };
export type RunnerReply =
  | { type: 'returned'; returned: Returned }
  | { type: 'threw' }
  /** The Tool gave up on remote work that may still run. `threw` follows only once that work has stopped. */
  | { type: 'abandoned' };

export type LeaseRefusal = 'robot_held' | 'robot_fault' | 'robot_recovered' | 'journal_unavailable';

/** Why a call ended. `returned` leaves it to the Tool and the verdict; `refused` to the validator or hook. */
export type CallEnding =
  | LeaseRefusal
  | 'returned'
  | 'refused'
  | 'missing_evaluation_run_id'
  | 'superseded'
  | 'lease_waited'
  | 'robot_busy'
  | 'approval_denied'
  | 'approval_expired'
  | 'hook_failed'
  | 'cancelled'
  | 'tool_timeout'
  | 'tool_error'
  | 'safety_halt';

/**
 * What a report amounts to. A `claim` that proves false sends the model back to work. A `final` one is judged too, but
 * ends the Task either way. An `answer` to a question has nothing to verify.
 */
export type Report = 'claim' | 'final' | 'answer';

/** What a Turn does to the count of failures in a row: reset it, leave it, add one. */
export type Progress = 'advanced' | 'neutral' | 'failed';

export interface TurnOutput {
  progress: Progress;
  ends: TerminationReason | null;
}

export interface CallOutput extends TurnOutput {
  ending: CallEnding;
}

/** What a chart has decided. The reducer turns facts into events and history, and adds the data. */
export type Fact =
  | { type: 'user_message' | 'cancel_requested' | 'turn_started' | 'lease_waiting' }
  /** The open routine could not be asked for its step. */
  | { type: 'routine_failed' }
  | { type: 'replan_requested'; said: Said }
  | { type: 'answered'; id?: string; text: string | null }
  | { type: 'observation' | 'context_compaction' | 'scene_graph_update'; ok: boolean }
  | { type: 'model_response'; count: number }
  | { type: 'model_error'; retrying: boolean }
  | { type: 'tool_call'; plan: CallPlan | null }
  | { type: 'safety_check'; success: boolean }
  | { type: 'approval_requested' | 'intent_journaled' | 'segment_started' }
  /** The call's motion is known to be over, with no halt. */
  | { type: 'at_rest' }
  | { type: 'approval_resolved'; status: ApprovalStatus }
  | { type: 'pause'; status: PauseStatus }
  | { type: 'segment_ended'; returned: Returned }
  | { type: 'verdict'; status: VerdictStatus; kind: VerdictKind | null }
  | { type: 'goal_verdict'; status: GoalStatus; goesOn: boolean }
  | { type: 'tool_result'; ending: CallEnding; progress: Progress }
  /** Gives a result to every call of the Turn that still has none. */
  | { type: 'calls_closed'; kind: 'one_tool_per_turn' | 'model_stopped' | 'interrupted' }
  /** An actor of the open call has failed, or one that the Task cannot do without. */
  | { type: 'errored' | 'task_failed' }
  | { type: 'done'; reason: TerminationReason; verified?: boolean };

export type RobotFact =
  | { type: 'halt'; status: HaltStatus; run: TaskPort | null; proof?: Proof }
  /** The robot has moved, and no motion explains it. */
  | { type: 'unexplained' }
  /** A repeat of a failed halt has been confirmed. */
  | { type: 'came_to_rest'; proof: Proof }
  | { type: 'motion_ended'; run: TaskPort }
  /** `remote` is a command that another process has already journalled. */
  | { type: 'held' | 'resumed' | 'recovered'; remote: boolean; reason?: string; latch?: boolean }
  | { type: 'found'; condition: RobotRecord['condition'] }
  | { type: 'halt_again' | 'unlocked' | 'latched' };

/** With no proof, the halt has failed. */
export interface RestOutput {
  proof: Proof | null;
}

/** The driver chart's handle on its robot. */
export interface RobotPort {
  note(fact: RobotFact): void;
}

/** Each request names its Task by `run`. Replies go to `from`, which lives for one call or one Task. */
export type DriverRequest =
  | { type: 'join' | 'acquire' | 'move' | 'halt'; run: TaskPort; from: AnyActorRef }
  /** The robot is halted first if the Task is `broken`, or is `cancelled` and has moved it. */
  | { type: 'release'; run: TaskPort; from: AnyActorRef; broken: boolean; cancelled?: boolean }
  | { type: 'withdraw'; run: TaskPort }
  | Danger
  /** From the watch over a robot at rest. */
  | { type: 'unexplained' }
  /** It is time to tell a Tool that runs on to stop, once more. */
  | { type: 'remind' }
  /** With `latch`, the robot is latched even if this halt is confirmed. */
  | { type: 'stop'; reason?: string; remote?: boolean; latch?: boolean }
  | { type: 'resume'; remote?: boolean }
  | { type: 'recover'; remote?: boolean };

export type DriverReply =
  | { type: 'queued' }
  | { type: 'granted'; waited: boolean }
  | { type: 'refused'; kind: LeaseRefusal }
  | { type: 'started' }
  | { type: 'returned'; returned: Returned }
  | { type: 'interrupted'; cause: 'tool_error' | 'safety_halt' }
  | { type: 'halted'; confirmed: boolean }
  | { type: 'released'; latched: boolean };
