/** Thea's end of a keeper. */
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { type Actor, createActor, fromPromise, waitFor } from 'xstate';
import { unrefInterval, within } from '../../actors/timing.ts';
import { keeperLinkMachine } from '../../machines/keeper-link.ts';
import { type Keeper, type KeeperPlan, messageOf } from '../../protocols/index.ts';
import type { FromKeeper, KeeperSetup, ToKeeper } from './messages.ts';

const USUAL_SILENCE_SEC = 1;
const SIGNS_PER_SILENCE = 10;
const START_TIMEOUT_MS = 60_000;
const ANSWER_TIMEOUT_MS = 3000;
const LEAVE_MS = 1500;

/** A built file, also when this module runs from its source: Node 20 cannot load TypeScript. */
export const built = (path: string): URL => new URL(`../../../dist/${path}`, import.meta.url);

export class KeeperProcess implements Keeper {
  readonly #link: Actor<typeof keeperLinkMachine>;
  readonly #orders: KeeperSetup;
  readonly #on: Parameters<KeeperPlan['open']>[0];
  readonly #silenceSec: number;
  readonly #answers = new Map<number, () => void>();
  #child?: ChildProcess;
  /** Why there is no keeper, from a start that failed until one that does not. */
  #problem?: string;
  #lastId = 0;
  #stopSigns?: () => void;
  #excused?: () => void;

  constructor(orders: KeeperSetup, on: Parameters<KeeperPlan['open']>[0]) {
    const { keeper } = orders.config.robot;
    this.#orders = orders;
    this.#on = on;
    this.#silenceSec = typeof keeper === 'number' ? keeper : USUAL_SILENCE_SEC;
    const chart = keeperLinkMachine.provide({ actors: { start: fromPromise(() => this.#start()) } });
    const report = (): void => on.lost('The keeper has died in mid-motion, and is being started again.');
    this.#link = createActor(chart, { input: { report } }).start();
  }

  get ready(): Promise<string | undefined> {
    const problem = (): string | undefined => this.#problem;
    return waitFor(this.#link, (snapshot) => !snapshot.matches('starting')).then(problem, problem);
  }

  get #guarding(): boolean {
    return this.#link.getSnapshot().context.guarding;
  }

  /** One that was asked for by name must be there. The default one is done without, as the start has said. */
  async guard(): Promise<void> {
    if (this.#link.getSnapshot().status !== 'active') return;
    this.#link.send({ type: 'guard' });
    this.#stopSigns ??= unrefInterval(
      () => this.#send({ type: 'alive' }),
      (this.#silenceSec * 1000) / SIGNS_PER_SILENCE,
    );
    const required = Boolean(this.#orders.config.robot.keeper);
    const problem = this.#problem && !required ? this.#problem : await this.ready;
    if (problem && required) throw new Error(problem);
    if (problem || !this.#guarding || !this.#child) return;
    const id = ++this.#lastId;
    const answer = new Promise<void>((resolve) => this.#answers.set(id, resolve));
    this.#send({ type: 'guard', id });
    try {
      await within(ANSWER_TIMEOUT_MS, null, () => answer);
    } catch {
      this.#child?.kill('SIGKILL');
      throw new Error('the keeper did not answer, and is being started again');
    } finally {
      this.#answers.delete(id);
    }
  }

  rest(): void {
    if (this.#guarding && this.#link.getSnapshot().status === 'active') {
      this.#send({ type: 'rest' });
      this.#link.send({ type: 'rest' });
    }
    this.#excused = undefined;
    this.#fallSilent();
  }

  mute(onFire: () => void): void {
    this.#excused = onFire;
    this.#fallSilent();
  }

  /** A keeper that is still on guard takes over the halt, and leaves by itself. */
  async close(): Promise<void> {
    this.#link.stop();
    this.#fallSilent();
    const child = this.#child;
    if (!child?.connected) return;
    const gone = once(child, 'exit');
    child.disconnect();
    if (!this.#guarding) await within(LEAVE_MS, null, () => gone).catch(() => child.kill('SIGKILL'));
  }

  async #start(): Promise<void> {
    // The chart is in the middle of a transition.
    await Promise.resolve();
    try {
      // In a session of its own, so that no signal to Thea's group reaches it, and holding none of Thea's output open.
      const child = (this.#child = fork(built('robot/keeper/main.js'), {
        detached: true,
        stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
        // It does little, so the optimising compilers would only cost memory.
        execArgv: ['--max-semi-space-size=1', '--liftoff-only', '--no-opt'],
      }));
      child.unref();
      child.channel?.unref();
      const started = new Promise<void>((resolve, reject) => {
        child.on('error', reject).on('exit', (code, signal) => {
          reject(new Error(`it ended with ${signal ?? `code ${code}`}`));
          if (this.#child === child) this.#onExit();
        });
        child.on('message', (message: FromKeeper) => {
          if (message.type !== 'ready') this.#hear(message);
          else if (message.problem) reject(new Error(message.problem));
          else resolve();
        });
      });
      this.#send({ type: 'orders', orders: this.#orders, silenceMs: this.#silenceSec * 1000 });
      // In case Thea dies while it starts.
      if (this.#guarding) this.#send({ type: 'guard', id: 0 });
      await within(START_TIMEOUT_MS, null, () => started);
      this.#problem = undefined;
    } catch (error) {
      this.#child?.kill('SIGKILL');
      this.#child = undefined;
      this.#problem = `The keeper did not start, so it will not halt the robot if Thea dies: ${messageOf(error)}. Set robot.keeper to false to do without.`;
      throw error;
    }
  }

  #hear(message: Exclude<FromKeeper, { type: 'ready' }>): void {
    if (message.type === 'guarding') this.#answers.get(message.id)?.();
    else if (this.#excused) this.#excused();
    else this.#on.fired(`Thea was silent for over ${this.#silenceSec} s in mid-motion, so its keeper sent a halt`);
  }

  #onExit(): void {
    this.#child = undefined;
    if (this.#link.getSnapshot().status === 'active') this.#link.send({ type: 'exited' });
  }

  #fallSilent(): void {
    this.#stopSigns?.();
    this.#stopSigns = undefined;
  }

  #send(message: ToKeeper): void {
    if (this.#child?.connected) this.#child.send(message, () => {});
  }
}
