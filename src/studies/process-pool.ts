import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { hostname } from 'node:os';
import { within } from '../actors/timing.ts';
import { ConfigError, messageOf } from '../protocols/index.ts';
import { AGENT_LEAVES_MS } from './agent-command.ts';
import { errorResult, type Result } from './attempt.ts';
import type { Plan } from './plan.ts';
import type { Episode, Suite } from './suite-schema.ts';

export type Request = { suite: Suite } | { plan: Plan; episode: Episode; logDir: string; agent?: string };
export type Reply = { value: Plan | Result } | { problems: ConfigError['problems'] } | { error: string };

const SCRIPT = new URL('../../dist/cli/study/episode-process.js', import.meta.url);
const PLAN_TIMEOUT_MS = 1_800_000;
const AGENT_OVERTIME_MS = AGENT_LEAVES_MS + 120_000;
const EXIT_TIMEOUT_MS = 5000;

/** Runs each episode in a process that does nothing else meanwhile, so that a crash or a hang costs one episode. */
export class ProcessPool {
  readonly #idle: ChildProcess[] = [];
  readonly #exits = new Map<ChildProcess, Promise<void>>();
  readonly #agent?: string;

  /** `agent` is the command of `--agent`. It is kept out of the plan, which is saved, since it may hold a key. */
  constructor(agent?: string) {
    this.#agent = agent;
  }

  plan(suite: Suite, signal: AbortSignal): Promise<Plan> {
    return this.#ask({ suite }, PLAN_TIMEOUT_MS, signal) as Promise<Plan>;
  }

  /** It rejects only on an abort, or with a ConfigError. */
  async run(plan: Plan, episode: Episode, logDir: string, signal: AbortSignal): Promise<Result> {
    // An agent's Task is ended by its own process, which then keeps its logs.
    const timeoutMs = plan.suite.episode_timeout_sec * 1000 + (this.#agent ? AGENT_OVERTIME_MS : 0);
    const result = await this.#ask({ plan, episode, logDir, agent: this.#agent }, timeoutMs, signal).catch(
      (error: unknown) => {
        if (signal.aborted || error instanceof ConfigError) throw error;
        return errorResult(`The episode did not end: ${messageOf(error)}.`);
      },
    );
    return { ...(result as Result), worker: `${hostname()}:${process.pid}` };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#exits.keys()].map((child) => this.#dismiss(child)));
  }

  async #ask(request: Request, timeoutMs: number, outer: AbortSignal): Promise<Plan | Result> {
    outer.throwIfAborted();
    const child = this.#idle.pop() ?? this.#start();
    const reply = await within(timeoutMs, outer, async (signal) => {
      child.send(request, () => {});
      const answered = new AbortController();
      const listening = { signal: AbortSignal.any([signal, answered.signal]) };
      const died = once(child, 'exit', listening).then(([code, killedBy]) => {
        throw new Error(`its process ended with ${killedBy ?? `exit code ${code}`}`);
      });
      const [message] = await Promise.race([once(child, 'message', listening), died]).finally(() => answered.abort());
      return message as Reply;
    }).catch(async (error: unknown) => {
      await this.#dismiss(child);
      throw error;
    });
    this.#idle.push(child);
    if ('value' in reply) return reply.value;
    throw 'problems' in reply ? new ConfigError(reply.problems) : new Error(reply.error);
  }

  #start(): ChildProcess {
    const child = fork(SCRIPT, { execArgv: [], stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
    const exit = new Promise<void>((resolve) => {
      const forget = (): void => {
        this.#exits.delete(child);
        if (this.#idle.includes(child)) this.#idle.splice(this.#idle.indexOf(child), 1);
        resolve();
      };
      child.on('exit', forget).on('error', forget);
    });
    this.#exits.set(child, exit);
    return child;
  }

  async #dismiss(child: ChildProcess): Promise<void> {
    const timer = setTimeout(() => child.kill('SIGKILL'), EXIT_TIMEOUT_MS);
    if (child.connected) child.disconnect();
    await this.#exits.get(child);
    clearTimeout(timer);
  }
}
