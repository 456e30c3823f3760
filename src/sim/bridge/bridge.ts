import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import { sleep } from '../../actors/timing.ts';
import { mayHoldSecret } from '../../config/secret-patterns.ts';
import { type ProcessGroup, startGroup } from '../../files/process-group.ts';
import { ConfigError, messageOf } from '../../protocols/index.ts';
import { encodeFrame, FrameReader } from './wire.ts';

export interface BridgeOptions {
  /** The interpreter of the environment that has the benchmark. */
  python?: string;
  /** Where it runs. Modules that you name are imported from there too. */
  cwd?: string;
  /** Added to its environment, which is this process's without keys and tokens. */
  environment?: Record<string, string | undefined>;
  /** The deadline of loading the benchmark, and of one reset. Default 300 s. */
  startupTimeoutMs?: number;
  /** The deadline of any other call. Default 60 s. */
  callTimeoutMs?: number;
}

interface Reply {
  result?: unknown;
  setup_error?: string;
  traceback?: string;
}

const HOST = fileURLToPath(new URL('../../../python/host.py', import.meta.url));
const KEPT_OUTPUT_CHARS = 4000;
/** For the last words of a process to come down the pipe. */
const LAST_WORDS_MS = 500;
const CLOSE_TIMEOUT_MS = 3000;

/** One Python process, which takes one call at a time. A call past its deadline ends the process. */
export class Bridge {
  readonly #options: BridgeOptions;
  readonly #group: ProcessGroup;
  readonly #reader = new FrameReader();
  #output = '';
  #queue: Promise<unknown> = Promise.resolve();
  #waiting?: { method: string; resolve: (reply: Reply) => void; reject: (error: Error) => void };
  /** Why no more calls are taken. It resolves once the process is gone. */
  #ended?: Promise<Error>;

  constructor(options: BridgeOptions) {
    const { python = 'python3', cwd, environment } = (this.#options = options);
    if (cwd !== undefined && !existsSync(cwd)) throw new ConfigError(`Python cannot run in ${cwd}: no such folder.`);
    const inherited = Object.entries(process.env).filter(([name]) => !mayHoldSecret(name));
    const env = { ...Object.fromEntries(inherited), PYTHONUNBUFFERED: '1', ...environment };
    const { leader } = (this.#group = startGroup(python, [HOST], { cwd, env }));
    leader.on('error', (error) => {
      const advice = 'Set simulation.python to the interpreter that has the benchmark.';
      void this.#end(() => new ConfigError(`Python cannot be started as "${python}" (${error.message}). ${advice}`));
    });
    leader.on('exit', (code, signal) => {
      const how = `${signal ?? `exit code ${code}`}${this.#waiting ? `, during ${this.#waiting.method}` : ''}`;
      void this.#end(() => this.#withOutput(`Python ended (${how}).`), LAST_WORDS_MS);
    });
    leader.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#output = (this.#output + text).slice(-KEPT_OUTPUT_CHARS);
      if (process.env.THEA_PYTHON_OUTPUT === '1') process.stderr.write(text);
    });
    leader.stdout.on('data', (piece: Buffer) => {
      try {
        for (const reply of this.#reader.push(piece)) if (!this.#ended) this.#waiting?.resolve(reply as Reply);
      } catch (error) {
        void this.#end(() => new Error(`Python's reply cannot be read: ${messageOf(error)}`));
      }
    });
  }

  get alive(): boolean {
    return !this.#ended;
  }

  call<Result>(method: string, params: object = {}): Promise<Result> {
    const { startupTimeoutMs = 300_000, callTimeoutMs = 60_000 } = this.#options;
    const timeoutMs = ['open', 'reset', 'run_expert'].includes(method) ? startupTimeoutMs : callTimeoutMs;
    const reply = this.#queue.then(() => this.#exchange(method, params, timeoutMs));
    this.#queue = reply.catch(() => {});
    return reply as Promise<Result>;
  }

  /** Lets an idle benchmark close itself. Resolves once the process and its children are gone. */
  async close(): Promise<void> {
    if (this.alive && !this.#waiting)
      await (this.#ended = this.#leave().then(() => new Error('the simulator is closed')));
    await this.#end(() => new Error('the simulator is closed'));
  }

  async #leave(): Promise<void> {
    const { leader } = this.#group;
    const exited = new AbortController();
    leader.once('exit', () => exited.abort()).stdin.end();
    await sleep(CLOSE_TIMEOUT_MS, exited.signal);
    await this.#kill();
  }

  async #exchange(method: string, params: object, timeoutMs: number): Promise<unknown> {
    if (this.#ended) throw await this.#ended;
    const { leader } = this.#group;
    const timer = setTimeout(() => {
      const late = `Python did not answer ${method} within ${timeoutMs / 1000} s, and was ended.`;
      void this.#end(() => this.#withOutput(late), LAST_WORDS_MS);
      if (this.#reader.greeted) leader.kill('SIGUSR1');
    }, timeoutMs);
    try {
      const { result, setup_error, traceback } = await new Promise<Reply>((resolve, reject) => {
        this.#waiting = { method, resolve, reject };
        leader.stdin.write(encodeFrame({ method, params }));
      });
      if (setup_error !== undefined) throw new ConfigError(setup_error);
      if (traceback !== undefined) throw new Error(`Python raised during ${method}:\n${printable(traceback)}`);
      return result;
    } finally {
      clearTimeout(timer);
      this.#waiting = undefined;
    }
  }

  #end(why: () => Error, afterMs = 0): Promise<Error> {
    return (this.#ended ??= (async () => {
      await sleep(afterMs);
      await this.#kill();
      const error = why();
      this.#waiting?.reject(error);
      return error;
    })());
  }

  async #kill(): Promise<void> {
    const { pid } = this.#group.leader;
    try {
      if (pid !== undefined) process.kill(-pid, 'SIGKILL');
    } catch {
      // The whole group has gone already.
    }
    await this.#group.end();
  }

  #withOutput(message: string): Error {
    const output = printable(this.#output);
    return new Error(output ? `${message} Its last output:\n${output}` : message);
  }
}

const printable = (text: string): string => stripVTControlCharacters(text).replaceAll('\r', '\n').trim();
