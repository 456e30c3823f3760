import { defineTool } from '../actors/tools/define-tool.ts';
import { ConfigError, messageOf } from '../protocols/errors.ts';
import type {
  Awaitable,
  Observation,
  ObservationProvider,
  PostExecutionObservationProvider,
} from '../protocols/observation.ts';
import type { HardwareDriver } from '../protocols/robot.ts';
import type { Arguments, Tool, ToolContext, ToolResult } from '../protocols/tool.ts';
import { isMapping } from '../text/json.ts';
import type { ActionChunkTool } from './action-chunk-tool.ts';
import type { Action, SimulationEpisode, Transition } from './episode.ts';
import type { SimulationFacts } from './evaluator.ts';
import { Rollout } from './rollout.ts';

export interface SimulationRuntimeOptions<Episode extends SimulationEpisode> {
  /** Turns the simulator's own observation into what the model may see. */
  observationProjector: (raw: Awaited<ReturnType<Episode['observe']>>, turn: number) => Awaitable<Observation>;
  tools?: Iterable<ActionChunkTool<Episode>>;
  /** The evidence of this many segments is kept, newest first. Default 16. */
  retainRuns?: number;
}

const FRESH = { task_success: false, done: false, steps: 0 };

/** Connects an episode to a harness. It is the harness's driver, and gives its Tools, Observations and evidence. */
export class SimulationRuntime<Episode extends SimulationEpisode = SimulationEpisode>
  implements PostExecutionObservationProvider, HardwareDriver
{
  readonly episode: Episode;
  readonly tools: readonly Tool[];
  readonly observationProvider: ObservationProvider = { observe: ({ turn }) => this.#observe((this.#turn = turn)) };
  readonly #options: SimulationRuntimeOptions<Episode>;
  readonly #evidence = new Map<string, Observation>();
  #status = FRESH;
  #error: Error | undefined;
  #rollout: Rollout | undefined;
  /** Present while a segment runs. */
  #stop: AbortController | undefined;
  #stepping: Promise<unknown> = Promise.resolve();
  #closing: Promise<void> | undefined;
  #runs = 0;
  #stepsBeforeCall = 0;
  #turn = 0;

  constructor(episode: Episode, options: SimulationRuntimeOptions<Episode>) {
    if (options.tools && !(Number.isInteger(episode.actionSize) && episode.actionSize > 0))
      throw new ConfigError('The episode needs `actionSize`: the number of values in one action.');
    this.episode = episode;
    this.#options = options;
    this.tools = Array.from(options.tools ?? [], (tool) => {
      const { policy: _policy, check: _check, segmentSteps: _steps, ...traits } = tool;
      // A simulator moves only while it is stepped.
      return defineTool({
        restsOnReturn: true,
        ...traits,
        run: (input, context) => this.#runSegment(tool, input, context),
      });
    });
  }

  /** The simulator's word on the episode so far. */
  get status(): Readonly<Transition & { steps: number }> {
    return this.#status;
  }

  /** The simulator's crash, if it has had one since the last reset. Such an episode is an error, not a failure. */
  get error(): Error | undefined {
    return this.#error;
  }

  /** Whether a segment is running. */
  get running(): boolean {
    return this.#stop !== undefined;
  }

  registerTools(registry: { register(tool: Tool): unknown }): void {
    for (const tool of this.tools) registry.register(tool);
  }

  async reset(options: { seed?: number } = {}): Promise<void> {
    await this.halt();
    this.#evidence.clear();
    this.#error = undefined;
    this.#status = FRESH;
    await this.#simulate(() => this.episode.reset(options));
  }

  capture(runId: string): Observation {
    const evidence = this.#evidence.get(runId);
    if (!evidence) throw new Error(`no evidence is kept for run "${runId}"`);
    return evidence;
  }

  /** Ends the running policy, and resolves once no step is in flight. */
  async halt(): Promise<void> {
    this.#stop?.abort(new Error('the simulator was halted'));
    this.#dropRollout();
    await this.#stepping.catch(() => {});
  }

  close(): Promise<void> {
    // It does not wait for the halt first: closing is what ends a step that hangs.
    this.#closing ??= Promise.all([this.halt(), (async () => this.episode.close())()]).then(() => {});
    return this.#closing;
  }

  async #runSegment(tool: ActionChunkTool<Episode>, input: Arguments, context: ToolContext): Promise<ToolResult> {
    const refuse = (kind: string, reason: string): ToolResult => ({ success: false, kind, reason });
    if (this.#stop && !this.#stop.signal.aborted) return refuse('robot_busy', 'Another call is using the simulator.');
    if (context.segment > 1 && this.#rollout?.callId !== context.callId)
      return refuse('interrupted', 'The simulator was halted, reset or used by another call between two segments.');
    if (this.#status.done) return refuse('episode_over', 'The episode is over, and takes no more actions.');
    const stop = (this.#stop = new AbortController());
    const signal = AbortSignal.any([context.signal, stop.signal]);
    try {
      const rollout = this.#rolloutFor(tool, input, { ...context, signal });
      if (context.segment === 1) this.#stepsBeforeCall = this.#status.steps;
      await this.#advance(rollout, tool.segmentSteps ?? Infinity, signal);
      const steps = this.#status.steps - this.#stepsBeforeCall;
      const { finished, returned } = rollout;
      // A policy that refused before it moved leaves nothing to judge.
      if (returned?.success === false && !steps && context.segment === 1) return returned;
      const sub_goal = await tool.check?.(this.episode, input, { finished });
      // A policy that has ended starts again, unless its own check has the last word.
      const settled = finished && sub_goal !== undefined && !(isMapping(sub_goal) && sub_goal.status === 'process');
      const more = tool.segmented && { more_to_run: !settled && !this.#status.done };
      return { success: true, steps, ...more, ...returned, run_id: await this.#retain(finished, sub_goal) };
    } catch (error) {
      if (this.#stop === stop) this.#dropRollout();
      throw error;
    } finally {
      if (this.#stop === stop) this.#stop = undefined;
    }
  }

  /** A policy carries on within its call. One that has ended while the verdict is `process` starts again. */
  #rolloutFor(tool: ActionChunkTool<Episode>, input: Arguments, context: ToolContext): Rollout {
    const { signal, segment, progress, callId } = context;
    const now = { signal, segment, progress };
    if (segment === 1 || this.#rollout!.finished) {
      this.#dropRollout();
      this.#rollout = new Rollout(callId, now, tool.policy(this.episode, input, now), this.episode.actionSize);
    }
    Object.assign(this.#rollout!.context, now);
    return this.#rollout!;
  }

  async #advance(rollout: Rollout, limit: number, signal: AbortSignal): Promise<void> {
    const before = this.#status.steps;
    const taken = (): number => this.#status.steps - before;
    while (taken() < limit && !rollout.finished && !this.#status.done) {
      const actions = await rollout.take(limit - taken());
      signal.throwIfAborted();
      if (actions.length) await (this.#stepping = this.#step(actions, signal));
      signal.throwIfAborted();
    }
  }

  async #step(actions: Action[], signal: AbortSignal): Promise<void> {
    const { episode } = this;
    const note = ({ task_success, done }: Transition, steps: number): void => {
      this.#status = { task_success, done: done || task_success, steps: this.#status.steps + steps };
    };
    if (episode.stepChunk) {
      const transition = await this.#simulate(() => episode.stepChunk!(actions, { signal }));
      return note(transition, transition.steps);
    }
    for (const action of actions) {
      if (signal.aborted || this.#status.done) return;
      note(await this.#simulate(() => episode.step(action)), 1);
    }
  }

  async #retain(policy_finished: boolean, sub_goal?: SimulationFacts['sub_goal']): Promise<string> {
    const observation = await this.#observe(this.#turn);
    const facts = { policy_finished, sub_goal };
    const runId = `run-${++this.#runs}`;
    this.#evidence.set(runId, { ...observation, facts: { ...observation.facts, ...facts } });
    const [oldest] = this.#evidence.keys();
    if (this.#evidence.size > (this.#options.retainRuns ?? 16)) this.#evidence.delete(oldest!);
    return runId;
  }

  async #observe(turn: number): Promise<Observation> {
    const raw = await this.#simulate(() => this.episode.observe());
    const seen = await this.#options.observationProjector(raw as Awaited<ReturnType<Episode['observe']>>, turn);
    const { instruction } = this.episode;
    const facts = { ...seen.facts, ...this.#status, ...(instruction && { instruction }) };
    return { ...seen, facts, ground_truth: true };
  }

  /** After a crash the simulator's state is unknown, so nothing reaches it until a reset. */
  async #simulate<T>(work: () => Awaitable<T>): Promise<T> {
    if (this.#closing) throw new Error('the simulator is closed');
    if (this.#error) throw this.#error;
    try {
      return await work();
    } catch (cause) {
      if (this.#closing) throw cause;
      throw (this.#error = new Error(`the simulator crashed: ${messageOf(cause)}`, { cause }));
    }
  }

  #dropRollout(): void {
    this.#rollout?.dispose();
    this.#rollout = undefined;
  }
}
