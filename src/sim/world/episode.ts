import { Worker } from 'node:worker_threads';
import type { BaseClearance } from '../../protocols/index.ts';
import type { Action, SimulationEpisode, Transition } from '../episode.ts';
import type { Frame, View, Zoom } from './cameras.ts';
import { type Random, seeded } from './random.ts';
import type { Shape } from './ray-caster.ts';
import type { SceneName } from './scenes.ts';
import { JOINTS, type Joints, type WorldState } from './state.ts';
import type { Reply, Services, WorkerSettings } from './worker.ts';

export interface Sight {
  state: WorldState;
  shapes: Shape[];
  views: View[];
}

/** The built file, also when this module runs from its source: a Node 20 worker cannot load TypeScript. */
const WORKER = new URL('../../../dist/sim/world/worker.js', import.meta.url);
const ANSWER_TIMEOUT_MS = 60_000;
const LONGEST_TRAIL = 2000;
/** The home sets no task of its own, so it never ends. */
const ONGOING = { task_success: false, done: false };

/** The home as an episode: this side of the worker thread. */
export class HomeEpisode implements SimulationEpisode<Sight> {
  readonly actionSize = JOINTS.length;
  /** As of the last chunk. */
  state!: WorldState;
  /** The state after each of the latest chunks, by which a step that a later one undoes is judged. */
  trail: WorldState[] = [];
  /** For the next reset. */
  scene: SceneName | undefined;
  /** The noise in the policies' aim. */
  random!: Random;
  readonly #worker: Worker;
  readonly #stop = new Int32Array(new SharedArrayBuffer(4));
  readonly #open = new Map<number, (reply: Reply) => void>();
  #lastId = 0;
  #ended: string | undefined;
  /** Kept until something moves. */
  #sight: Promise<Sight> | undefined;
  #stepping = false;

  constructor(settings: Omit<WorkerSettings, 'stop'>) {
    this.#worker = new Worker(WORKER, { workerData: { ...settings, stop: this.#stop }, execArgv: [] });
    this.#worker.on('message', (reply: Reply) => this.#open.get(reply.id)?.(reply));
    this.#worker.on('error', (error) => this.#end(error.message));
    this.#worker.on('exit', () => this.#end('its thread has ended'));
    // Only the deadline of an open request keeps the process alive.
    this.#worker.unref();
  }

  async reset({ seed = 0 }: { seed?: number }): Promise<void> {
    this.random = seeded(seed, 2);
    this.#sight = undefined;
    this.state = await this.#ask('reset', { seed, scene: this.scene });
    this.trail = [this.state];
  }

  observe(): Promise<Sight> {
    return this.#stepping ? this.#ask('look') : (this.#sight ??= this.#ask('look'));
  }

  step(action: Action): Promise<Transition> {
    return this.stepChunk([action], { signal: new AbortController().signal });
  }

  async stepChunk(
    actions: readonly Action[],
    { signal }: { signal: AbortSignal },
  ): Promise<Transition & { steps: number }> {
    const targets = actions.map((action) => Object.fromEntries(JOINTS.map((name, index) => [name, action[index]])));
    const raise = (): void => void Atomics.store(this.#stop, 0, signal.aborted ? 1 : 0);
    raise();
    signal.addEventListener('abort', raise);
    this.#sight = undefined;
    this.#stepping = true;
    try {
      const { steps, state } = await this.#ask('step', targets as Joints[]);
      this.state = state;
      if (this.trail.push(state) > LONGEST_TRAIL) this.trail.shift();
      return { ...ONGOING, steps };
    } finally {
      this.#stepping = false;
      signal.removeEventListener('abort', raise);
    }
  }

  /** Resolves once the robot stands still. In a world that has ended, it does. */
  async brake(): Promise<void> {
    if (this.#ended) return;
    this.#sight = undefined;
    this.state = await this.#ask('brake');
  }

  /** As they are now, also in the middle of a chunk. */
  async joints(): Promise<Joints> {
    return this.#ended ? this.state.robot : this.#ask('joints');
  }

  clearance(): Promise<BaseClearance> {
    return this.#ask('clearance');
  }

  zoom(zoom: Zoom): Promise<Frame> {
    return this.#ask('zoom', zoom);
  }

  room(): Promise<Frame> {
    return this.#ask('room');
  }

  async close(): Promise<void> {
    this.#end('the world is closed');
    await this.#worker.terminate();
  }

  #ask<Name extends keyof Services>(
    name: Name,
    input?: Parameters<Services[Name]>[0],
  ): Promise<Awaited<ReturnType<Services[Name]>>> {
    return new Promise((resolve, reject) => {
      if (this.#ended) throw new Error(this.#ended);
      const id = ++this.#lastId;
      const timer = setTimeout(() => {
        this.#end(`the world gave no answer within ${ANSWER_TIMEOUT_MS / 1000} s`);
        void this.#worker.terminate();
      }, ANSWER_TIMEOUT_MS);
      this.#open.set(id, ({ value, error }) => {
        clearTimeout(timer);
        this.#open.delete(id);
        if (error === undefined) resolve(value as Awaited<ReturnType<Services[Name]>>);
        else reject(new Error(error));
      });
      this.#worker.postMessage({ id, name, input });
    });
  }

  #end(why: string): void {
    this.#ended ??= why;
    for (const [id, settle] of this.#open) settle({ id, error: this.#ended });
  }
}
