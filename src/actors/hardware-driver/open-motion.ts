import type { Redact } from '../../config/secrets.ts';
import type { Intent, JournalEntry, RobotStore } from '../../protocols/index.ts';
import type { Keepers } from './keepers.ts';
import type { RestMonitor } from './rest-monitor.ts';

type Result = Extract<JournalEntry, { type: 'result' }>;

/** A last look that took longer may have spanned a freeze. It is under the shortest silence that fires a keeper. */
const FRESH_MS = 250;

/**
 * What outlives this process while the robot may be moving: an open intent in the journal, and a keeper on guard. Both
 * last from a call's first intent until its motion is known to be over, so they cover the time between segments too.
 */
export class OpenMotion {
  readonly #store: RobotStore;
  readonly #keepers: Keepers;
  readonly #monitor: RestMonitor;
  /** The result that would close the open intent. */
  #withheld?: Result;

  constructor(store: RobotStore, keepers: Keepers, monitor: RestMonitor) {
    this.#monitor = monitor;
    this.#store = store;
    this.#keepers = keepers;
  }

  /** Resolves when the segment may start. Nothing but microtasks may come between that and its start. */
  async begin(intent: Intent & { checked_at?: number }, redact: Redact, signal: AbortSignal): Promise<void> {
    if (this.#monitor.measures) await this.#monitor.baseline(signal).then(() => signal.throwIfAborted());
    const earlier = this.#withheld;
    this.#withheld = undefined;
    await this.#store.append({ type: 'intent', ...intent, arguments: redact(intent.arguments) }, earlier);
    try {
      for (let lookedAt = -Infinity; performance.now() - lookedAt > FRESH_MS;) {
        signal.throwIfAborted();
        lookedAt = performance.now();
        await Promise.all([this.#store.assertMayMove?.(), this.#keepers.guard()]);
      }
    } catch (error) {
      // After an abort, or in the middle of a call, a halt follows and closes the intent.
      if (!signal.aborted && !earlier) this.rest({ type: 'result', intent_id: intent.intent_id, success: false });
      throw error;
    }
  }

  /** The Tool has returned, which need not mean that the robot has stopped. */
  returned(result: Result): void {
    this.#withheld = result;
    this.#monitor.noteReturn();
  }

  /** A halt has begun. From here on, the journal shows that instead. */
  halting(): void {
    this.#write(this.#withheld);
    this.#keepers.guard().catch(() => {});
  }

  rest(result = this.#withheld): void {
    this.#write(result);
    this.#keepers.rest();
    this.#monitor.endMotion();
  }

  #write(result: Result | undefined): void {
    this.#withheld = undefined;
    if (result) this.#store.append(result).catch(() => {});
  }
}
