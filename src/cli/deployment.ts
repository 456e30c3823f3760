/** The one thing that every mode and channel uses: sessions that are recorded, saved and shown to the inspector. */
import { join } from 'node:path';
import { userTools } from '../actors/tools/user-tools.ts';
import type { Inspector } from '../channels/inspector/index.ts';
import { recordRuns, type RunRecorder } from '../channels/run-log/record.ts';
import type { Harness } from '../harness.ts';
import { ConfigError } from '../protocols/errors.ts';
import type { SessionContext } from '../protocols/parts.ts';
import type { Tool } from '../protocols/tool.ts';
import { type KeptHistory, keepHistory } from '../robot/saved-session.ts';
import { type Mode, NEEDS_DRIVER } from './launch-options.ts';
import { openSource, type Source, type SourceOptions } from './source.ts';

export interface DeploymentOptions extends Omit<SourceOptions, 'simulated'> {
  mode: Mode;
  stateDir: string;
  /** `resume` also restores the last history. Lark keeps its users' histories itself. */
  history: 'resume' | 'save' | 'none';
  inspect?: boolean;
  /** In place of the terminal's `query_user` and `notify_user`. */
  userTools?: Tool[];
  /** For the operator. */
  log: (message: string) => void;
}

interface Attached {
  recorder: RunRecorder;
  kept?: KeptHistory;
}

export async function openDeployment(options: DeploymentOptions): Promise<Deployment> {
  const source = await openSource({ ...options, simulated: options.mode === 'simulation' });
  try {
    const inspector = options.inspect
      ? await (await import('../channels/inspector/index.ts')).startInspector()
      : undefined;
    return new Deployment(options, source, inspector);
  } catch (error) {
    await source.close();
    throw error;
  }
}

export class Deployment {
  readonly #options: DeploymentOptions;
  readonly #source: Source;
  readonly #inspector?: Inspector;
  readonly #open = new Set<Harness>();
  readonly #attached = new Map<Harness, Attached>();
  #closed?: Promise<void>;

  constructor(options: DeploymentOptions, source: Source, inspector?: Inspector) {
    this.#options = options;
    this.#source = source;
    this.#inspector = inspector;
  }

  get about(): string | undefined {
    return this.#source.about;
  }

  get inspectorUrl(): string | undefined {
    return this.#inspector?.url;
  }

  async createSession(context: SessionContext): Promise<Harness> {
    const harness = await this.#source.build(context);
    this.#open.add(harness);
    try {
      const problem = this.#closed ? 'Thea is shutting down.' : this.#problemWith(harness);
      if (problem) throw new ConfigError(problem);
      this.#attach(harness, context);
    } catch (error) {
      await this.#release(harness).catch(() => {});
      throw error;
    }
    return harness;
  }

  attachedTo(harness: Harness): Attached | undefined {
    return this.#attached.get(harness);
  }

  cancelAll(): void {
    for (const harness of this.#open) harness.send({ type: 'cancel' });
  }

  /** Cancels every Task, and waits for the robot to stop before it lets go of the connections that halt it. */
  close(): Promise<void> {
    return (this.#closed ??= (async () => {
      const results = await Promise.allSettled([...this.#open].map((harness) => this.#release(harness)));
      results.push(...(await Promise.allSettled([this.#inspector?.close(), this.#source.close()])));
      const failed = results.find((result) => result.status === 'rejected');
      if (failed) throw failed.reason;
    })());
  }

  #problemWith({ robot, config }: Harness): string | undefined {
    if (this.#options.mode !== 'robot') return undefined;
    if (!robot.hasDriver) return NEEDS_DRIVER;
    if (config.robot.id !== undefined && config.state.dir !== undefined) return undefined;
    return 'Robot mode needs a journal. The factory must give createHarness the config that it gets, with `robot.id` and `state.dir`.';
  }

  #attach(harness: Harness, { transport, user_id }: SessionContext): void {
    const { config, mode, stateDir, history, log } = this.#options;
    const offered = this.#options.userTools ?? userTools();
    harness.addTools(...offered.filter((tool) => !harness.tools.some(({ name }) => name === tool.name)));

    const { THEA_HARNESS_LOG_DIR: own, LARK_RUN_LOG_DIR: lark } = process.env;
    const dir = (transport === 'terminal' ? own || lark : lark || own) || join(stateDir, 'runs');
    // The launcher's keys, which a factory may not have passed on.
    const secrets = [config.llm, config.evaluation.llm].flatMap((llm) => [
      llm?.api_key,
      llm?.api_key_env && process.env[llm.api_key_env],
    ]);
    const attached: Attached = { recorder: recordRuns(harness, { dir, secrets, onProblem: log }) };
    this.#attached.set(harness, attached);
    if (history !== 'none') {
      // What was said of a simulated robot must not be resumed on the real one.
      const key = `${transport}-${mode === 'simulation' ? mode : `robot-${config.robot.id}`}`;
      attached.kept = keepHistory(harness, { dir: stateDir, key, resume: history === 'resume', onError: log });
    }
    this.#inspector?.attach(harness, { label: user_id, liveView: this.#source.liveView });
    // A channel closes a session by itself when it expires.
    const onEnd = (): void => void setImmediate(() => void this.#release(harness).catch(() => {}));
    harness.actor.subscribe({ complete: onEnd, error: onEnd });
  }

  async #release(harness: Harness): Promise<void> {
    try {
      await harness.close();
    } finally {
      const { kept, recorder } = this.#attached.get(harness) ?? {};
      kept?.close();
      await recorder?.close();
      this.#attached.delete(harness);
      this.#open.delete(harness);
    }
  }
}
