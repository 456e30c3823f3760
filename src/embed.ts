/** `thea-harness/machines`: the charts, with their actors, for other XState apps. It imports nothing from Node. */
import { type AnyActorRef, createMachine, type StateMachine } from 'xstate';
import type { Robot } from './actors/driver/robot.ts';
import type { Outbox } from './actors/outbox.ts';
import { Session } from './actors/session.ts';
import { TaskHandle } from './actors/task/handle.ts';
import { readInstruction } from './actors/task/instruction.ts';
import { parentOf } from './actors/task/lineage.ts';
import { taskChart } from './actors/wiring.ts';
import type { TaskContext, TaskInput } from './machines/task.ts';
import type { Config, ConfigInput } from './protocols/config.ts';
import { ConfigError } from './protocols/errors.ts';
import type { Instruction, TheaEvent } from './protocols/events.ts';
import type { ModelProtocol } from './protocols/model.ts';
import { parseConfig } from './protocols/parse-config.ts';
import type { HarnessParts } from './protocols/parts.ts';

export {
  driverChart as driverMachine,
  evaluationChart as evaluationMachine,
  sessionChart as sessionMachine,
  taskChart as taskMachine,
  toolExecutionChart as toolExecutionMachine,
  turnChart as turnMachine,
} from './actors/wiring.ts';
export { defineTool } from './actors/tools/define-tool.ts';
export { userTools } from './actors/tools/user-tools.ts';
export type { Instruction, TaskCommand, TaskOutcome, TheaEvent } from './protocols/events.ts';
export type { CallPlan, Decision, Scope } from './protocols/loop.ts';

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
  robot: Pick<Robot, 'actor' | 'status' | 'stop' | 'resume' | 'recover'> & Partial<Pick<Robot, 'proof'>>;
  /** Cancels a running Task, waits for the robot to stop, and closes `ownedResources`. */
  close(): Promise<void>;
  /** For `attach` in `thea-harness/inspector`. */
  source: {
    config: Config;
    outbox: Pick<Outbox, 'seq' | 'onEvent' | 'onDetail'>;
    robot: EmbeddedTask['robot'];
    onRoot(listener: (task: AnyActorRef) => void): () => void;
  };
};

/**
 * Turns a model and Tools into a Task that a machine can invoke, with `input: { text }`. Its invocations share one
 * history and one robot, and run one at a time.
 */
export function createTask(parts: HarnessParts & { model: ModelProtocol }, input: ConfigInput = {}): EmbeddedTask {
  const config = parseConfig(input);
  const { servers, robot, skills, memory, state, evaluation, embodiment_profile_file } = config;
  if (
    servers.length ||
    robot.mcp ||
    robot.ros ||
    skills.dir ||
    memory.dir ||
    state.dir ||
    evaluation.llm ||
    embodiment_profile_file
  )
    throw new ConfigError('createTask loads no files, servers or providers. Pass them as parts, or use createHarness.');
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
  const machine = createMachine({ ...taskChart.config, context, exit } as never, taskChart.implementations as never);
  const source = { config, outbox: session.outbox, robot: session.robot, onRoot };
  return Object.assign(machine, {
    robot: session.robot,
    source,
    close: () => session.close(),
  }) as unknown as EmbeddedTask;
}
