import { deliver } from '../actors/deliver.ts';
import type { Detail, DetailBody, EventBody, TheaEvent } from '../protocols/index.ts';

type Listener<T> = (item: T) => void;

let clock = { ms: 0, iso: '' };

function isoNow(): string {
  const ms = Date.now();
  if (ms !== clock.ms) clock = { ms, iso: new Date(ms).toISOString() };
  return clock.iso;
}

/** Numbers a session's events and hands them out. Listeners are user code, so they run after the charts have settled. */
export class Outbox {
  /** The number of the latest event. */
  seq = 0;
  readonly #batches = new Set<Listener<TheaEvent[]>>();
  readonly #listeners = new Set<Listener<TheaEvent>>();
  readonly #inspectors = new Map<Listener<Detail>, { frames: boolean }>();
  #pending: ({ event: TheaEvent } | { detail: Detail })[] = [];

  get wantsDetails(): boolean {
    return this.#inspectors.size > 0;
  }

  get wantsFrames(): boolean {
    return [...this.#inspectors.values()].some(({ frames }) => frames);
  }

  /** The body becomes the event. Copying it took a tenth of a Turn's time. */
  emit(body: EventBody, task_id: string, turn: number): TheaEvent {
    const event = body as TheaEvent;
    event.seq = ++this.seq;
    event.time = isoNow();
    event.task_id = task_id;
    if (turn > 0) event.turn = turn;
    this.#post({ event });
    return event;
  }

  detail(body: DetailBody, task_id: string, turn: number): void {
    if (this.wantsDetails) this.#post({ detail: Object.assign({}, body, { seq: this.seq, task_id, turn }) });
  }

  onEvent(listener: Listener<TheaEvent>): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  onBatch(listener: Listener<TheaEvent[]>): void {
    this.#batches.add(listener);
  }

  onDetail(listener: Listener<Detail>, { frames = false } = {}): () => void {
    this.#inspectors.set(listener, { frames });
    return () => void this.#inspectors.delete(listener);
  }

  flush(): void {
    const events: TheaEvent[] = [];
    for (const item of this.#pending.splice(0)) {
      if ('event' in item) {
        events.push(item.event);
        for (const listener of this.#listeners) deliver(listener, item.event);
      } else {
        for (const [listener, { frames }] of this.#inspectors)
          if (frames || item.detail.type !== 'frame') deliver(listener, item.detail);
      }
    }
    if (events.length) for (const listener of this.#batches) deliver(listener, events);
  }

  #post(item: { event: TheaEvent } | { detail: Detail }): void {
    if (this.#pending.push(item) === 1) queueMicrotask(() => this.flush());
  }
}
