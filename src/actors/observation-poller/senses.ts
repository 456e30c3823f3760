import { createActor } from 'xstate';
import type { Observation, PollerReply, Reading, Sensors, Side, Watch } from '../../protocols/index.ts';
import { poller } from './poller.ts';

/** The asking side of the poller's protocol. A reply whose request is no longer open is dropped. */
export class Senses {
  readonly #open = new Map<number, (reply: PollerReply) => void>();
  readonly actor = createActor(poller, { id: 'poller', input: (reply) => this.#open.get(reply.id)?.(reply) }).start();
  #lastId = 0;

  read(sensors: Sensors, turn: number, timeoutMs: number, signal: AbortSignal): Promise<Reading> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const id = ++this.#lastId;
      const onAbort = (): void => {
        this.#forget(id);
        reject(signal.reason);
      };
      signal.addEventListener('abort', onAbort);
      this.#open.set(id, (reply) => {
        this.#open.delete(id);
        signal.removeEventListener('abort', onAbort);
        if (reply.type === 'reading') resolve(reply.reading);
      });
      this.actor.send({ type: 'read', id, sensors, turn, timeoutMs });
    });
  }

  /** Returns the function that ends the watch. */
  watch(
    watch: Watch,
    on: { frame?: (frame: Observation) => void; danger?: (reason: string, side?: Side) => void },
  ): () => void {
    const id = ++this.#lastId;
    this.#open.set(id, (reply) => {
      if (reply.type === 'frame') on.frame?.(reply.observation);
      if (reply.type === 'danger') on.danger?.(reply.reason, reply.side);
    });
    this.actor.send({ type: 'watch', id, watch });
    return () => this.#forget(id);
  }

  #forget(id: number): void {
    if (this.#open.delete(id)) this.actor.send({ type: 'forget', id });
  }
}
