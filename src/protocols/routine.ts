/** Several calls that are decided at once: a saved routine, or the steps of one `run_steps`. */
import type { Arguments, ToolResult } from './result.ts';

export const RUN_STEPS = 'run_steps';
/** A robot with a Tool of this name finds objects by their looks. */
export const SEARCH_TOOL = 'find_objects';

/** A Tool that takes hold of something. A second try does no harm, and the gripper is full until a later step empties it. */
export const isGrasp = (tool: string): boolean => /(^|_)(pick|grasp|grab)(_|$)/.test(tool);

export const MAX_STEPS = 50;
export const MAX_RETRIES = 3;
/** A routine may call one that calls one more. */
export const MAX_DEPTH = 3;

/** The first result of a call that opens steps. The `routine_ended` event has its true one. */
export const begun = (steps: number): ToolResult => ({ success: true, unconfirmed: true, steps_to_run: steps });
export const opensRoutine = (result: ToolResult): boolean => result.unconfirmed === true && 'steps_to_run' in result;

export interface RoutineStep {
  tool: string;
  arguments?: Arguments;
  /** Further tries after a failure whose outcome is known. */
  retries?: number;
}

/** What an object is known again by. `looks` are the robot's own, and only it reads them. */
export interface Description {
  label: string;
  looks?: Record<string, unknown>;
}

export interface RoutineInput {
  description?: string;
  default?: unknown;
  /** With no value, the object of this description is looked for. */
  find?: Description;
}

export interface Routine {
  name: string;
  description: string;
  inputs: Record<string, RoutineInput>;
  steps: RoutineStep[];
}

export type RoutineEnding =
  | 'completed'
  /** By the result of a step. */
  | 'failed'
  | 'refused'
  | 'unconfirmed'
  /** An object that it counts on is not there, or it is not known which one is meant. */
  | 'gone'
  | 'doubt'
  | 'too_deep'
  | 'blind'
  | 'person_spoke'
  | 'task_ended';

/** Where the saved routines come from. */
export interface RoutineSource {
  /** Called between Tasks. It gives the same object for as long as nothing has changed. */
  read(): { routines: readonly Routine[]; problems: ReadonlyMap<string, string> };
}

/** Which step of which routine a Turn runs, or prepares. */
export interface StepOfRoutine {
  name: string;
  step: number;
  steps: number;
}

/** What must happen before the next step: nothing, a search for its objects, or a person's choice among some. */
export type Need = 'step' | 'search' | 'choice' | 'gone' | 'doubt' | 'blind';

/**
 * `verified` is a motion with a verdict of success, `unjudged` one with only its own word, and `done` any other call that
 * has succeeded. `unknown` has failed, and may have partly happened. `opened` has begun a routine of its own.
 */
export type StepStatus = 'verified' | 'unjudged' | 'done' | 'opened' | 'failed' | 'unknown' | 'refused' | 'unconfirmed';

export type RoutineEvent =
  | { type: 'turn'; need: Need }
  /** `closes` counts the routines of which this was the last step. */
  | { type: 'result'; status: StepStatus; retries: number; closes: number }
  | { type: 'replan' | 'answer' | 'cancel' | 'blind' | 'done' };

export type RoutineFact =
  | { type: 'decided'; need: 'step' | 'search' | 'choice' }
  | { type: 'advanced' | 'entered' }
  | { type: 'routine_ended'; ending: RoutineEnding; verified: boolean };

/** The chart's handle on the steps, their objects and their record. */
export interface RoutinePort {
  note(fact: RoutineFact): void;
}
