import type { Awaitable, Observation, Visual } from './observation.ts';
import type { Arguments, ToolResult } from './result.ts';
import type { SceneGraphProtocol } from './scene-graph.ts';

export { type Arguments, type ResultStatus, statusOf, type ToolResult } from './result.ts';

export type JsonSchema = Record<string, unknown>;

/** Only `motion` takes the lease, is journalled and is halted. */
export type Effect = 'read' | 'message' | 'motion';

/** What the model is shown of a Tool. */
export interface ToolDefinition {
  name: string;
  description: string;
  input_schema: JsonSchema;
}

export interface Question {
  question: string;
  candidate_refs: string[];
  visuals: Visual[];
  /** It asks for a point on its first picture, which the console takes as a click. `readPoint` reads the answer. */
  point?: true;
}

export type Answer = { text: string } | { text: null; why: 'timeout' | 'dismissed' | 'superseded' };

export interface ToolContext {
  /** Aborted on a cancel, a timeout or a stop. A motion must then stop commanding the robot, and return or throw. */
  signal: AbortSignal;
  /** Aborted some time after `signal`: remote work that has not answered by then is to be given up on. */
  giveUp?: AbortSignal;
  /** 1 for the first segment of a call. */
  segment: number;
  /** Unique to this call; the same for all its segments. */
  callId: string;
  progress: (message: string, fraction?: number) => void;
  /** Tells the user something, without waiting. */
  say: (text: string, notificationType?: 'progress' | 'warning' | 'completion') => void;
  /** Waits for the user's answer. */
  ask: (question: Question, timeoutMs: number) => Promise<Answer>;
  /** The Observation on which the call was decided. */
  observation?: Observation;
  /** For a call with points: the `frame` of each picture that its author saw, by camera. */
  frames?: Record<string, string>;
  sceneGraph?: SceneGraphProtocol;
}

/** A call that has had its last verdict. */
export interface JudgedCall {
  status: 'success' | 'failure';
  evidence: string[];
  failure_reason?: string;
  run_id: string;
  arguments: Arguments;
  post_condition: string;
  /** That of the Task. */
  instruction: string;
  /** `robot` for the robot's own judge, else the evaluator's `name`. */
  judged_by: string;
}

/** How the harness treats a Tool. */
export interface ToolTraits {
  /** Makes the Tool evaluated. `{argument}` is filled in. The acting model never sees it. */
  postCondition?: string;
  /** A `process` verdict runs the next segment. The same as listing it in `evaluation.segment_tools`. */
  segmented?: boolean;
  /** Used when `evaluation.max_segments` is not set. */
  maxSegments?: number;
  /** The robot never moves once `run` has returned, so no halt is needed between two segments. Positions overrule this. */
  restsOnReturn?: boolean;
  /** A call is refused if an argument reads as a ref that the Scene Graph lacks. Every MCP motion has this. */
  knownRefsOnly?: boolean;
  /** Opts in to base safety, as `move_base` or `navigate_to`. */
  base?: 'move' | 'navigate';
  /** The deadline of one segment, in place of `safety.tool_timeout_sec`. */
  timeoutMs?: number | ((input: Arguments) => number);
  /** Stops a remote call that was abandoned, and resolves once it has stopped. See `AbandonedCallError`. */
  halt?: () => Awaitable<unknown>;
  /** Only `thea call` can run it. No model is told of it. */
  byHand?: boolean;
  /** Hears the last verdict of each call that an evaluator has judged. The Task does not wait for it, but `close` does. */
  onVerdict?: (judged: JudgedCall, options: { signal: AbortSignal }) => Awaitable<unknown>;
}

export interface Tool extends ToolTraits {
  name: string;
  description: string;
  inputSchema: JsonSchema;
  effect: Effect;
  validate: (input: Arguments) => Awaitable<{ value: Arguments } | { problem: string }>;
  run: (input: Arguments, context: ToolContext) => Awaitable<ToolResult>;
}

/**
 * A Tool throws this when it gave up on, or lost its link to, work that may still be running elsewhere.
 * Such a motion has not settled: only the Tool's own `halt` speaks for it, and without one the robot is latched.
 */
export class AbandonedCallError extends Error {
  override readonly name = 'AbandonedCallError';
}
