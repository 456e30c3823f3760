import { EventEmitter, once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { within } from '../../actors/timing.ts';
import { redactor } from '../../config/secrets.ts';
import { messageOf } from '../../protocols/index.ts';
import type { TraceSettings } from './settings.ts';
import type { FromWorker, Span, ToWorker, WorkerSettings } from './span.ts';

/** The built file, also when this module runs from its source: a Node 20 worker cannot load TypeScript. */
const WORKER = new URL('../../../dist/runtime/tracing/worker.js', import.meta.url);
const START_TIMEOUT_MS = 10_000;
const FLUSH_TIMEOUT_MS = 1500;
const HAND_OVER = { afterMs: 200, spans: 64 };
/** A span with content may hold a whole prompt. */
const BOUNDS = { bare: { maxSpans: 4096, spansPerRequest: 512 }, content: { maxSpans: 256, spansPerRequest: 16 } };

/**
 * Hands finished spans to a worker thread, which encodes and sends them. The exporter's sockets and retry timers are
 * that thread's, so they delay no halt and keep no process alive.
 */
export class Sender {
  readonly ready: Promise<unknown>;
  readonly #worker: Worker;
  readonly #maxSpans: number;
  readonly #secrets: string[];
  readonly #progress = new EventEmitter().setMaxListeners(0);
  #held: Span[] = [];
  #timer?: NodeJS.Timeout;
  #taken = 0;
  #settled = 0;
  /** Since the last request that the collector accepted. */
  #failing = false;

  constructor({ protocol, content, secrets }: TraceSettings) {
    const workerData: WorkerSettings = { protocol, ...BOUNDS[content ? 'content' : 'bare'] };
    this.#maxSpans = workerData.maxSpans;
    this.#secrets = secrets;
    this.#worker = new Worker(WORKER, { workerData, execArgv: [] });
    this.#worker.on('error', (error) => this.#fail(messageOf(error)));
    this.#worker.on('message', ({ settled, problem }: FromWorker) => {
      this.#settled += settled;
      if (problem === undefined) this.#failing = false;
      else this.#fail(problem);
      this.#progress.emit('settled');
    });
    this.ready = within(START_TIMEOUT_MS, null, (signal) => once(this.#worker, 'message', { signal }));
    this.#worker.unref();
  }

  add(span: Span): void {
    if (this.#taken - this.#settled >= this.#maxSpans) return this.#fail(`${this.#maxSpans} spans are waiting for it`);
    this.#taken++;
    if (this.#held.push(span) >= HAND_OVER.spans) this.#handOver(false);
    else this.#timer ??= setTimeout(() => this.#handOver(false), HAND_OVER.afterMs).unref();
  }

  /** Sends what is waiting. It never rejects, and does not wait for a collector that is known to be failing. */
  async flush(): Promise<void> {
    this.#handOver(true);
    const taken = this.#taken;
    await within(FLUSH_TIMEOUT_MS, null, async (signal) => {
      while (this.#settled < taken && !this.#failing) await once(this.#progress, 'settled', { signal });
    }).catch(() => this.#fail(`it was not reached, or gave no answer, within ${FLUSH_TIMEOUT_MS / 1000} s`));
  }

  #handOver(flush: boolean): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#worker.postMessage(JSON.stringify({ spans: this.#held.splice(0), flush } satisfies ToWorker));
  }

  #fail(problem: string): void {
    if (this.#failing) return;
    this.#failing = true;
    const why = redactor(undefined, this.#secrets)(problem);
    console.error(`thea: Spans may not be reaching the OTLP collector: ${why}. Tasks go on.`);
  }
}
