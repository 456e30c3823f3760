export {
  createHarness,
  type Harness,
  type HarnessFactory,
  type RobotControl,
  type RunOptions,
} from './runtime/harness.ts';
export type { HistoryChange } from './runtime/context/history.ts';
export { singleCall } from './actors/deciders/single-call.ts';
export type { Choice, Decider, TaskOptions, TurnView } from './protocols/decider.ts';
export { modelEvaluator } from './actors/evaluator/model-evaluator.ts';
export { defineTool, type ToolOptions } from './actors/tools/define-tool.ts';
export { ToolRegistry } from './actors/tools/registry.ts';
export { userTools } from './actors/tools/user-tools.ts';
export type { Config, ConfigInput } from './config/schema.ts';
export type { Command, Reply, SessionCommand, TaskCommand } from './protocols/commands.ts';
export { parseConfig } from './config/parse-config.ts';
export { createModel } from './runtime/assemble.ts';
export { obey } from './runtime/obey.ts';
export { ConfigError } from './protocols/errors.ts';
export type {
  Detail,
  EventOf,
  Instruction,
  OutcomeReason,
  RuleView,
  TaskOutcome,
  TerminationReason,
  TheaEvent,
} from './protocols/events.ts';
export type * from './protocols/hooks.ts';
export type * from './protocols/memory.ts';
export * from './protocols/model.ts';
export type {
  BaseClearance,
  BaseClearanceProvider,
  Observation,
  ObservationProvider,
  PostExecutionObservationProvider,
  Size,
  Visual,
} from './protocols/observation.ts';
export type * from './protocols/parts.ts';
export { type Point, point, type Pointed, type SeenPicture } from './protocols/point.ts';
export { readPoint } from './text/point-text.ts';
export type { HardwareDriver, Intent, Positions, Proof, RobotNotice, RobotStatus } from './protocols/robot.ts';
export type { Routine, RoutineEnding, RoutineSource, RoutineStep } from './protocols/routine.ts';
export type { Relation, SceneAction, SceneGraphProtocol, SceneObject, SceneSnapshot } from './protocols/scene-graph.ts';
export type { ModelCall, Spending } from './protocols/spending.ts';
export * from './protocols/tool.ts';
export type * from './protocols/verdict.ts';
