/** `thea-harness/machines`: the charts, with their actors, for other XState apps. It imports nothing from Node. */
import { type AnyActorRef, createMachine, type EventObject, sendTo, type StateMachine } from 'xstate';
import type { Robot } from './actors/hardware-driver/robot.ts';
import { parseConfig } from './config/parse-config.ts';
import type { TaskContext, TaskInput } from './machines/task.ts';
import { parseCommand, TASK_COMMANDS, type TaskCommand } from './protocols/commands.ts';
import { ConfigError } from './protocols/errors.ts';
import type { Config, ConfigInput, HarnessParts, Instruction, ModelProtocol, TheaEvent } from './protocols/index.ts';
import type { Outbox } from './runtime/outbox.ts';
import { Session } from './runtime/session.ts';
import { TaskHandle } from './runtime/task/handle.ts';
import { readInstruction } from './runtime/task/instruction.ts';
import { parentOf } from './runtime/task/lineage.ts';
import { taskChart } from './runtime/wiring.ts';
import { misspelt } from './text/nearest.ts';

export {
  evaluationChart as evaluationMachine,
  sessionChart as sessionMachine,
  taskChart as taskMachine,
  toolExecutionChart as toolExecutionMachine,
  turnChart as turnMachine,
} from './runtime/wiring.ts';
export { driverChart as driverMachine } from './runtime/wire-driver.ts';
export { restChart as restMachine } from './actors/hardware-driver/rest.ts';
export { defineTool } from './actors/tools/define-tool.ts';
export { userTools } from './actors/tools/user-tools.ts';
export type { TaskCommand } from './protocols/commands.ts';
export type { Instruction, TaskOutcome, TheaEvent } from './protocols/events.ts';
export type { Admission, Decision, HookRequest } from './protocols/leaves.ts';
export type { CallPlan, LeafInput, Scope } from './protocols/loop.ts';
export { parseConfig } from './config/parse-config.ts';

/** `sendTo` for an invoked Task. XState checks no event that is sent to an id; this one is typed. */
export function sendToTask(id: string, command: TaskCommand): AnyAction {
  return sendTo(id, parseCommand(command)) as AnyAction;
}

type AnyAction = (args: unknown) => void;

/** What the parent of an invoked Task receives: each event, under `thea.` and its type. */
export type HostEvent = TheaEvent extends infer E
  ? E extends TheaEvent
    ? { type: `thea.${E['type']}`; event: E }
    : never
  : never;

type WithInput<Machine, Input> =
  Machine extends StateMachine<
    infer A,
    infer B,
    infer C,
    infer D,
    infer E,
    infer F,
    infer G,
    infer H,
    infer I,
    infer _,
    infer K,
    infer L,
    infer M,
    infer N
  >
    ? StateMachine<A, B, C, D, E, F, G, H, I, Input, K, L, M, N>
    : never;

export type EmbeddedTask = WithInput<typeof taskChart, Instruction> & {
  robot: Pick<Robot, 'actor' | 'status' | 'stop' | 'resume' | 'recover' | 'proof' | 'settled'>;
  /** Cancels a running Task, waits for the robot to stop, and closes `ownedResources`. */
  close(): Promise<void>;
  /** For `attach` in `thea-harness/inspector`. */
  source: {
    config: Config;
    outbox: Pick<Outbox, 'seq' | 'onEvent' | 'onDetail'>;
    robot: Robot;
    onRoot(listener: (task: AnyActorRef) => void): () => void;
  };
};

/** A host may forward events of its own, which are ignored. A misspelt `cancel` is not: it ends the Task as an error. */
function refuseMisspelt({ event: { type } }: { event: EventObject }): void {
  if (type === 'stop') throw new TypeError('A Task takes "cancel". To hold the robot too, call task.robot.stop().');
  const meant = misspelt(type, TASK_COMMANDS, 1);
  if (meant && meant !== type) throw new TypeError(`A Task has no command "${type}". The nearest is "${meant}".`);
}

/**
 * Turns a model and Tools into a Task that a machine can invoke, with `input: { text }`. Its invocations share one
 * history and one robot, and run one at a time.
 */
export function createTask(parts: HarnessParts & { model: ModelProtocol }, input: ConfigInput = {}): EmbeddedTask {
  const config = parseConfig(input);
  const { servers, robot, skills, memory, state, evaluation, embodiment_profile_file } = config;
  // The table of transports would bring Node's modules into a browser's bundle.
  const { mcp, ros, lerobot } = robot;
  if (servers.length || mcp || ros || lerobot || skills.dir || memory.dir || evaluation.llm || embodiment_profile_file)
    throw new ConfigError('createTask loads no files, servers or providers. Pass them as parts, or use createHarness.');
  if (state.dir && !parts.journal)
    throw new ConfigError(
      'createTask loads no files. For state.dir, pass `journal: fileJournal` of thea-harness/robot.',
    );
  if (!parts.model) throw new ConfigError('There is no model. Pass a `model` with a call() method.');
  const session = new Session(config, parts);
  const hosts = new Map<string, AnyActorRef | undefined>();
  session.outbox.onEvent((event) => {
    const host = hosts.get(event.task_id);
    if (event.type === 'done') hosts.delete(event.task_id);
    if (host?.getSnapshot().status === 'active') host.send({ type: `thea.${event.type}`, event });
  });

  const watchers = new Set<(task: AnyActorRef) => void>();
  const onRoot = (listener: (task: AnyActorRef) => void): (() => void) => {
    watchers.add(listener);
    return () => void watchers.delete(listener);
  };

  const initial = taskChart.config.context as (args: { input: TaskInput }) => TaskContext;
  const context = ({ input: instruction, self }: { input: Instruction; self: AnyActorRef }): TaskContext => {
    const scope = session.openTask(readInstruction(instruction));
    hosts.set(TaskHandle.open(scope.run)!.id, parentOf(self));
    for (const watcher of watchers) watcher(self);
    return initial({ input: { scope } });
  };
  // The last events must reach the host before XState tells it that the Task is done.
  const exit = (): void => session.outbox.flush();
  const on = { ...taskChart.config.on, '*': { actions: refuseMisspelt } };
  const machine = createMachine(
    { ...taskChart.config, context, exit, on } as never,
    taskChart.implementations as never,
  );
  const source = { config, outbox: session.outbox, robot: session.robot, onRoot };
  return Object.assign(machine, {
    robot: session.robot,
    source,
    close: () => session.close(),
  }) as unknown as EmbeddedTask;
}
