/** Everything that goes out to a chat. Nothing here is awaited by a Task, so no outage can hold up a motion. */
import { randomUUID } from 'node:crypto';
import { sleep, within } from '../../actors/timing.ts';
import { messageOf } from '../../protocols/index.ts';
import type { LarkApi, Manner, Outgoing, Sent } from './api.ts';
import { inertText } from './inert.ts';

/** Lark takes 5 sends a second in one chat, and 5 updates a second of one card. */
export const CHAT_GAP_MS = 210;
const MAX_WAITING_PER_CHAT = 200;
/** At most 7 bytes each once encoded, which is within Lark's 150 KB. */
const TEXT_PART = /[^]{1,20000}/gu;

export class Post {
  readonly api: LarkApi;
  readonly signal: AbortSignal;
  readonly #log: (line: string) => void;
  readonly #lanes = new Map<string, { tail: Promise<unknown>; waiting: number }>();
  readonly #underWay = new Set<Promise<unknown>>();

  constructor(api: LarkApi, log: (line: string) => void, signal: AbortSignal) {
    this.api = api;
    this.signal = signal;
    this.#log = log;
  }

  /** Sends plain text, in parts if it is long. Resolves to the last part, or to nothing if any failed. */
  text(chatId: string, text: string, manner: Manner = {}): Promise<Sent | undefined> {
    const parts = (inertText(text).match(TEXT_PART) ?? []).map((part) =>
      this.send({ chatId, type: 'text', content: () => JSON.stringify({ text: part }), uuid: randomUUID(), ...manner }),
    );
    return this.attempt('send a message', async () => (await Promise.all(parts)).at(-1));
  }

  /** One chat's messages go in order. */
  send(message: Outgoing): Promise<Sent> {
    const { chatId } = message;
    const lane = this.#lanes.get(chatId) ?? { tail: Promise.resolve(), waiting: 0 };
    if (lane.waiting >= MAX_WAITING_PER_CHAT)
      return Promise.reject(new Error(`${MAX_WAITING_PER_CHAT} messages already wait for ${chatId}`));
    this.#lanes.set(chatId, lane);
    lane.waiting++;
    const sent = lane.tail.then(() => this.api.send(message));
    const rest = async (): Promise<void> => {
      await sleep(CHAT_GAP_MS, this.signal);
      if (--lane.waiting === 0) this.#lanes.delete(chatId);
    };
    lane.tail = sent.then(rest, rest);
    return sent;
  }

  /** Runs work that `drain` waits for. A failure is logged, and resolves to nothing. */
  attempt<T>(what: string, work: () => Promise<T>): Promise<T | undefined> {
    const outcome = work()
      .catch((error: unknown) => {
        if (!this.signal.aborted) this.#log(`Could not ${what}: ${messageOf(error)}`);
        return undefined;
      })
      .finally(() => this.#underWay.delete(outcome));
    this.#underWay.add(outcome);
    return outcome;
  }

  async drain(timeoutMs: number): Promise<void> {
    await within(timeoutMs, this.signal, async () => {
      while (this.#underWay.size) await Promise.all(this.#underWay);
    }).catch(() => {});
  }
}
