import { randomUUID } from 'node:crypto';
import { sleep } from '../../actors/timing.ts';
import type { SendOptions, Place, Sent } from './api.ts';
import type { Card } from './elements.ts';
import { CHAT_GAP_MS, type Post } from './post.ts';

/** One card, sent once and then updated in place. Changes that come faster than Lark takes them are merged. */
export class LiveCard {
  readonly #post: Post;
  readonly #to: Place;
  readonly #uuid = randomUUID();
  readonly #onSent?: (sent: Sent) => void;
  #sent?: Sent;
  #latest!: { draw: () => Card; sendOptions: SendOptions };
  /** What Lark is known to show. */
  #shown?: string;
  /** Every version offered under the `uuid`. After a lost answer, Lark may hold any of them. */
  readonly #offered = new Set<string>();
  #tail: Promise<unknown> = Promise.resolve();
  #waiting?: Promise<Sent | undefined>;

  constructor(post: Post, to: Place, options: { sent?: Sent; onSent?: (sent: Sent) => void } = {}) {
    this.#post = post;
    this.#to = to;
    this.#sent = options.sent;
    this.#onSent = options.onSent;
  }

  get exists(): boolean {
    return this.#sent !== undefined;
  }

  /** Resolves once Lark shows this version or a later one, and to nothing if it would not. */
  show(draw: () => Card, sendOptions: SendOptions = {}): Promise<Sent | undefined> {
    this.#latest = { draw, sendOptions };
    if (this.#waiting) return this.#waiting;
    const earlier = this.#tail;
    this.#waiting = this.#post.attempt('show a card', async () => {
      await earlier;
      this.#waiting = undefined;
      return this.#push();
    });
    this.#tail = this.#waiting.then(() => sleep(CHAT_GAP_MS, this.#post.signal));
    return this.#waiting;
  }

  async #push(): Promise<Sent> {
    const sendOptions = {
      patient: this.#latest.sendOptions.patient,
      urgent: () => this.#latest.sendOptions.urgent?.() ?? true,
    };
    let drawn = '';
    const content = (): string => (drawn = JSON.stringify(this.#latest.draw()));
    if (!this.#sent) {
      const offer = (): string => (this.#offered.add(content()), drawn);
      const message = { to: this.#to, type: 'interactive', content: offer, uuid: this.#uuid } as const;
      this.#sent = await this.#post.send({ ...message, ...sendOptions });
      this.#onSent?.(this.#sent);
      if (this.#offered.size === 1) this.#shown = drawn;
      this.#offered.clear();
    }
    if (content() !== this.#shown) {
      this.#shown = undefined;
      await this.#post.api.patch(this.#sent.id, content, sendOptions);
      this.#shown = drawn;
    }
    return this.#sent;
  }
}
