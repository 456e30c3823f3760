import { type Actor, createActor, type SnapshotFrom, waitFor } from 'xstate';
import { callsRoutine } from '../actors/deciders/routine-call.ts';
import { deliver } from '../actors/deliver.ts';
import type { Robot } from '../actors/hardware-driver/robot.ts';
import { parseConfig } from '../config/parse-config.ts';
import { parseCommand, type SessionCommand } from '../protocols/commands.ts';
import type { Awaitable, Config, ConfigInput, Detail, HarnessParts, Instruction } from '../protocols/index.ts';
import type { ModelProtocol, SessionContext, Skill, TaskOutcome, TheaEvent } from '../protocols/index.ts';
import { ConfigError, type TaskOptions, type TaskRequest, type Tool } from '../protocols/index.ts';
import { isStopWord, SAID_STOP, saysStop } from '../protocols/stop-word.ts';
import { assemble } from './assemble.ts';
import type { History } from './context/history.ts';
import { streamTask } from './event-stream.ts';
import { currentOpening } from './opening.ts';
import { namesRealParts } from './parts/openers.ts';
import { Session } from './session.ts';
import { readInstruction, readOptions, readRunOptions } from './task/instruction.ts';
import { MAX_WAITING, overflows } from './task/state.ts';
import { startTracing } from './tracing/start.ts';
import { sessionChart, type taskChart } from './wiring.ts';

export interface RunOptions extends Omit<Instruction, 'text'> {
  /** Aborting it cancels the Task. The stream still ends with `done`, once the robot has stopped. */
  signal?: AbortSignal;
}

/** The robot of a harness, which other sessions may share. */
export type RobotControl = Pick<
  Robot,
  'id' | 'actor' | 'status' | 'warning' | 'proof' | 'unproven' | 'unwritten' | 'hasDriver'
> &
  Pick<Robot, 'stop' | 'resume' | 'recover' | 'haltIfFree' | 'onNotice'> & {
    /** Motions that a dead process left open. Their outcome is unknown. */
    readonly interrupted: Readonly<Robot['interrupted']>;
  };

/** One user's session. */
export interface Harness {
  /** The root actor. It takes `SessionCommand`s, and emits every event. */
  readonly actor: Actor<typeof sessionChart>;
  readonly config: Config;
  readonly model: ModelProtocol;
  readonly robot: RobotControl;
  /** The Accumulated context. `replace` restores a saved one, between Tasks. */
  readonly history: Pick<History, 'messages' | 'replace' | 'onChange'>;
  readonly tools: readonly Tool[];
  readonly skills: readonly Pick<Skill, 'name' | 'description'>[];
  /** What an operator should be told at the start, such as a motion that nothing can halt. */
  readonly warnings: readonly string[];
  /** Whether a Task is running. */
  readonly busy: boolean;
  /** Runs one Task and yields its events. The last is always `done`. */
  runStream(instruction: string, options?: RunOptions): AsyncGenerator<TheaEvent, void, undefined>;
  /** Runs one Task and returns how it ended. */
  run(instruction: string, options?: RunOptions): Promise<TaskOutcome>;
  /** Starts a Task at once, with any decider. It throws if it cannot, and resolves to how the Task ended. */
  startTask(options: TaskOptions & Pick<RunOptions, 'signal'>): Promise<TaskOutcome>;
  /** Sends a command to the root actor, after checking it. */
  send(command: SessionCommand): void;
  /** Hears every event of every Task. Returns the function that unsubscribes. */
  onEvent(listener: (event: TheaEvent) => void): () => void;
  /** Hears the pictures, requests and evidence behind the events. `frames` also polls the cameras during motion. */
  onDetail(listener: (detail: Detail) => void, options?: { frames?: boolean }): () => void;
  /** Offers more Tools, from the next Task on. */
  addTools(...tools: Tool[]): void;
  /** Cancels the running Task and forgets the history. It clears no latch and no hold. */
  reset(): Promise<void>;
  /** Cancels the running Task, waits for the robot to stop, and closes what the harness owns. */
  close(): Promise<void>;
}

export type HarnessFactory = (config: Config, sessionContext: SessionContext) => Awaitable<Harness>;

/** Past the deadline of each resource, so that it ends only a session whose closing has gone wrong. */
const SESSION_TIMEOUT_MS = 120_000;

const NO_KEEPER =
  'robot.keeper is set, but there is no keeper: it reaches only ROS, MCP over HTTP, and the factory of the launcher.';

/** Builds a harness. Its model, given in `parts` or by `config.llm`, decides each Task that has no decider of its own. */
export async function createHarness(
  input: ConfigInput | Config | null = {},
  given: HarnessParts = {},
): Promise<Harness> {
  const [parsed, opening] = [parseConfig(input), currentOpening()];
  const { access } = opening;
  const reachesHardware = access === 'drive' && namesRealParts(parsed);
  const config = reachesHardware ? await (await import('./identity/identify.ts')).identified(parsed) : parsed;
  const session = await assemble(config, given, (parts) => new Session(config, parts, opening));
  if (session.robot.rules.any)
    await session.robot.rules.read().catch((error: unknown) => session.close().finally(() => Promise.reject(error)));
  if (access === 'drive') await startTracing(session);
  const actor = createActor(sessionChart, {
    id: 'session',
    input: { session, driver: session.robot.actor, timeoutMs: SESSION_TIMEOUT_MS },
  });
  const harness = new SessionHarness(session, actor);
  await waitFor(actor.start(), (snapshot) => snapshot.matches('idle'));
  const { keepers, store } = session.robot;
  if (store.warning) session.warnings.push(store.warning);
  session.warnings.push(...(await keepers.problems()));
  if (access === 'drive' && config.robot.keeper && session.parts.driver && !keepers.all.length)
    session.warnings.push(NO_KEEPER);
  return harness;
}

/** The inside of a harness, for Thea's own commands. */
export const sessionOf = (harness: Harness): Session => SessionHarness.sessionOf(harness);

export const isHarness = (value: unknown): value is Harness => value instanceof SessionHarness;

class SessionHarness implements Harness {
  readonly actor: Harness['actor'];
  readonly config: Config;
  readonly robot: RobotControl;
  readonly history: Harness['history'];
  readonly skills: Harness['skills'];
  readonly warnings: readonly string[];
  readonly #session: Session;
  #closing = false;

  constructor(session: Session, actor: Harness['actor']) {
    this.actor = actor;
    this.#session = session;
    ({ config: this.config, robot: this.robot, warnings: this.warnings } = session);
    this.history = session.context.history;
    this.skills = session.parts.skills ?? [];
    // Emitting from the root actor costs a transition, so it begins only when someone listens there.
    const on = actor.on.bind(actor);
    const publish = (events: TheaEvent[]): void => (this.#open ? actor.send({ type: 'publish', events }) : undefined);
    actor.on = (type, handler) => {
      session.outbox.onBatch(publish);
      return on(type, (event) => deliver(handler, event));
    };
    // The lifeline ends a running Task with this error, and the next call reports it.
    actor.subscribe({ error: () => {} });
  }

  static sessionOf(harness: Harness): Session {
    return (harness as SessionHarness).#session;
  }

  get model(): ModelProtocol {
    return this.#session.model;
  }

  get tools(): readonly Tool[] {
    this.#session.refreshRoutines();
    return [...this.#session.tools].filter(({ byHand }) => !byHand);
  }

  get busy(): boolean {
    return this.#open && this.actor.getSnapshot().matches('running');
  }

  get #open(): boolean {
    return this.actor.getSnapshot().status === 'active';
  }

  runStream(text: string, { signal, ...rest }: RunOptions = {}): AsyncGenerator<TheaEvent, void, undefined> {
    const start = (): void => this.#start({ ...readRunOptions(rest), text });
    return streamTask(this.#session.outbox, { start, cancel: () => this.send({ type: 'cancel' }), signal });
  }

  async run(text: string, { signal, ...rest }: RunOptions = {}): Promise<TaskOutcome> {
    return this.startTask({ instruction: { ...readRunOptions(rest), text }, signal });
  }

  startTask({ instruction, ...given }: TaskOptions & Pick<RunOptions, 'signal'>): Promise<TaskOutcome> {
    const { signal, ...options } = readOptions(given);
    const { outbox } = this.#session;
    const before = outbox.seq;
    this.#start(typeof instruction === 'string' ? { text: instruction } : instruction, options);
    return new Promise((resolve) => {
      const cancel = (): void => this.send({ type: 'cancel' });
      let id: string | undefined;
      const unsubscribe = outbox.onEvent((event) => {
        if (event.type === 'user_message' && event.seq > before) id ??= event.task_id;
        if (event.type !== 'done' || event.task_id !== id) return;
        unsubscribe();
        signal?.removeEventListener('abort', cancel);
        resolve(event);
      });
      signal?.addEventListener('abort', cancel);
      if (signal?.aborted) cancel();
    });
  }

  #start(given: Instruction, { ...options }: TaskRequest['options'] = {}): void {
    if (this.busy && isStopWord(given.text)) void this.robot.stop(SAID_STOP);
    if (this.busy) throw new Error('A Task is already running. Send it a replan, or wait for its `done`.');
    const command = parseCommand(readInstruction({ ...given, type: 'instruction' })) as Instruction & {
      type: 'instruction';
    };
    this.#refuseIfUnread(command);
    const { noModel, routines } = this.#session;
    this.#session.refreshRoutines();
    if (callsRoutine(command.text)) options.decider ??= routines.deciderFor(command.text);
    if (noModel && !options.decider) throw new ConfigError(noModel);
    this.#session.admitOptions(options);
    const request: TaskRequest & { type: 'instruction' } = { ...command, options };
    this.actor.send(request);
  }

  send(given: SessionCommand): void {
    if (given?.type === 'instruction' && !this.busy) return this.#start(given);
    if (this.busy && saysStop(given)) return void this.robot.stop(SAID_STOP);
    const speaks = given?.type === 'instruction' || given?.type === 'replan';
    const command = parseCommand(speaks ? readInstruction(given) : given);
    if (command.type === 'stop') return void this.robot.stop(command.reason);
    if (command.type === 'reset') return void this.reset();
    const steers = speaks || ['answer', 'approval', 'step', 'continue'].includes(command.type);
    if (steers && this.busy && !this.#session.maySteer(command.userId))
      throw new Error('The running Task may use Tools that this user may not. Send this once that Task has ended.');
    if (speaks) this.#refuseIfUnread(given);
    if (this.#open) this.actor.send(command);
  }

  #refuseIfUnread(command: Instruction & { type: string }): void {
    const { context, children, error } = this.actor.getSnapshot();
    if (!this.#open || this.#closing || context.closing) throw new Error('This harness is closed.', { cause: error });
    const task = children.task?.getSnapshot() as SnapshotFrom<typeof taskChart> | undefined;
    if (command.type === 'instruction' && task?.context.reason && !task.matches('verifying'))
      throw new Error('The running Task is ending, and would not read this. Send it again once that Task has ended.');
    if (task && command.goal !== undefined)
      throw new Error('A goal belongs to a new Task, and one is running. Send it again once that Task has ended.');
    const { messages, chars } = MAX_WAITING;
    if (task && overflows(this.#session.opened!.state.waiting, command))
      throw new RangeError(`At most ${messages} messages, of ${chars} characters in all, can wait for the next Turn.`);
  }

  onEvent(listener: (event: TheaEvent) => void): () => void {
    return this.#session.outbox.onEvent(listener);
  }

  onDetail(listener: (detail: Detail) => void, options?: { frames?: boolean }): () => void {
    return this.#session.outbox.onDetail(listener, options);
  }

  addTools(...tools: Tool[]): void {
    this.#session.addTools(tools);
  }

  async reset(): Promise<void> {
    this.send({ type: 'cancel' });
    await this.#until(() => !this.busy);
    this.#session.context.reset();
  }

  async close(): Promise<void> {
    this.#closing = true;
    this.send({ type: 'close' });
    await this.#until(() => !this.#open);
    await this.#session.close();
  }

  /** The charts' own deadlines bound this wait. It also ends when the root actor does. */
  async #until(condition: () => boolean): Promise<void> {
    await waitFor(this.actor, condition).catch(() => {});
  }
}
