/** Names every export of the release, and prints what each value is. */
import {
  AbandonedCallError,
  ConfigError,
  ModelError,
  ToolRegistry,
  createHarness,
  defineTool,
  modelEvaluator,
  userTools,
} from 'thea-harness';
import {
  createTask,
  defineTool as machinesDefineTool,
  driverMachine,
  evaluationMachine,
  sessionMachine,
  taskMachine,
  toolExecutionMachine,
  turnMachine,
  userTools as machinesUserTools,
} from 'thea-harness/machines';
import {
  DEMO,
  LiberoEpisode,
  OpenpiClient,
  RoboTwinEpisode,
  SimulationRuntime,
  SimulationTaskEvaluator,
  actionChunkTool,
  createWorld,
  openSimulation,
  openpiTool,
  plannerModel,
  projectLiberoObservation,
  projectRoboTwinObservation,
  scriptedTools,
} from 'thea-harness/sim';
import { WorkingSceneGraph, connect, detectionSchema, keepHistory, perceptionSchema } from 'thea-harness/robot';
import { larkProblems, larkUserTools, startLark } from 'thea-harness/lark';
import { recordRuns, startInspector } from 'thea-harness/inspector';
import { PROPERTIES, checkRun, createMonitor } from 'thea-harness/check';

function show(entry: string, values: object): void {
  for (const [name, value] of Object.entries(values)) console.log(entry, name, typeof value);
}

export type {
  Answer,
  Arguments,
  AssistantMessage,
  BaseClearance,
  BaseClearanceProvider,
  CompletedTask,
  Config,
  ConfigInput,
  ContextParts,
  Detail,
  Effect,
  EvaluationRequest,
  EvaluatorProtocol,
  EventOf,
  HardwareDriver,
  Harness,
  HarnessFactory,
  HarnessParts,
  HistoryChange,
  Hook,
  HookCall,
  HookContext,
  HookDecision,
  Instruction,
  Intent,
  JsonSchema,
  MemoryProtocol,
  Message,
  ModelProtocol,
  ModelRequest,
  ModelResponse,
  Observation,
  ObservationProvider,
  OwnedResource,
  PostExecutionObservationProvider,
  Question,
  Relation,
  Remembered,
  RobotControl,
  RobotNotice,
  RobotStatus,
  RunOptions,
  SceneAction,
  SceneGraphProtocol,
  SceneObject,
  SceneSnapshot,
  SessionCommand,
  SessionContext,
  Skill,
  TaskCommand,
  TaskOutcome,
  TerminationReason,
  TheaEvent,
  Tool,
  ToolCall,
  ToolContext,
  ToolDefinition,
  ToolMessage,
  ToolOptions,
  ToolResult,
  ToolTraits,
  Usage,
  UserMessage,
  Verdict,
  VerdictKind,
  VerdictStatus,
  Visual,
} from 'thea-harness';
show('thea-harness', {
  AbandonedCallError,
  ConfigError,
  ModelError,
  ToolRegistry,
  createHarness,
  defineTool,
  modelEvaluator,
  userTools,
});

export type {
  CallPlan,
  Decision,
  EmbeddedTask,
  HostEvent,
  Instruction as machinesInstruction,
  Scope,
  TaskCommand as machinesTaskCommand,
  TaskOutcome as machinesTaskOutcome,
  TheaEvent as machinesTheaEvent,
} from 'thea-harness/machines';
show('thea-harness/machines', {
  createTask,
  defineTool: machinesDefineTool,
  driverMachine,
  evaluationMachine,
  sessionMachine,
  taskMachine,
  toolExecutionMachine,
  turnMachine,
  userTools: machinesUserTools,
});

export type {
  Action,
  ActionChunkTool,
  ActionChunkToolOptions,
  BridgeOptions,
  LiberoObservation,
  LiberoOptions,
  NdArray,
  OpenpiOptions,
  OpenpiToolOptions,
  Policy,
  PolicyContext,
  ResetOptions,
  RoboTwinObservation,
  RoboTwinOptions,
  Simulation,
  SimulationEpisode,
  SimulationFacts,
  SimulationRuntimeOptions,
  Transition,
  World,
  WorldOptions,
  WorldState,
} from 'thea-harness/sim';
show('thea-harness/sim', {
  DEMO,
  LiberoEpisode,
  OpenpiClient,
  RoboTwinEpisode,
  SimulationRuntime,
  SimulationTaskEvaluator,
  actionChunkTool,
  createWorld,
  openSimulation,
  openpiTool,
  plannerModel,
  projectLiberoObservation,
  projectRoboTwinObservation,
  scriptedTools,
});

export type { Detection, Perception, WorkingSceneGraphOptions } from 'thea-harness/robot';
show('thea-harness/robot', { WorkingSceneGraph, connect, detectionSchema, keepHistory, perceptionSchema });

export type { LarkChannel, LarkOptions } from 'thea-harness/lark';
show('thea-harness/lark', { larkProblems, larkUserTools, startLark });

export type { AttachOptions, Inspector, InspectorOptions, RecordOptions, RunRecorder } from 'thea-harness/inspector';
show('thea-harness/inspector', { recordRuns, startInspector });

export type { Monitor, PropertyName, RunViolation, Violation } from 'thea-harness/check';
show('thea-harness/check', { PROPERTIES, checkRun, createMonitor });
