/** Decides whether an event is acted on: by whom it was sent, when, and whether it has come before. */
import { within } from '../../actors/timing.ts';
import { messageOf } from '../../protocols/index.ts';
import type { Channel } from './channel.ts';
import { commandIn, Visit } from './commands.ts';
import type { LarkContext } from './context.ts';
import type { Inbound, Toast } from './inbound.ts';
import { fit } from './inert.ts';
import { languageOf, WORDS } from './words.ts';

const MAX_AGE_MS = 10 * 60_000;
/** Lark wants its ack within 3 s. A slower disk delays the action, and not the ack. */
const ACK_MS = 1500;
const REFUSAL_GAP_MS = 60_000;
const MAX_STRANGERS = 10_000;
/** Twice is as safe as once for these, so they do not wait for the disk, nor fail with it. */
const AT_ONCE = ['stop', 'cancel', 'status'];

export class Gate {
  readonly #lark: LarkContext;
  readonly #channel: Channel;
  /** By Lark's clock. */
  readonly #now: () => number;
  readonly #refusedAt = new Map<string, number>();
  /** By Lark's clock. Deliveries can overtake each other, and a /resume from before a stop must not end its hold. */
  #stoppedAt = 0;
  /** For a hold that did not come through Lark, also by its clock. */
  #heldAt: number;
  /** Lark's time is at least this far ahead of `performance.now()`, which nobody can set back. */
  #larkAhead = -Infinity;

  constructor(lark: LarkContext, channel: Channel, now: () => number) {
    this.#now = now;
    this.#lark = lark;
    this.#channel = channel;
    const { robot } = lark.controlSession;
    this.#heldAt = robot.status === 'held' ? now() : 0;
    robot.onNotice(
      ({ status }) => status === 'held' && (this.#heldAt = Math.max(now(), performance.now() + this.#larkAhead)),
    );
  }

  /** Resolves in time for the ack, and for a click to what its sender is shown. */
  async admit(inbound: Inbound): Promise<Toast | undefined> {
    if (!this.#channel.open) throw new Error('The channel is closing, so Lark should deliver this again.');
    const { settings, post } = this.#lark;
    const { allowed } = settings;
    if (inbound.cardId && post.inTopics.has(inbound.cardId)) inbound.place.topic = inbound.cardId;
    const known = allowed.has(inbound.userId) || allowed.has('*');
    const outcome = (known ? this.#take(inbound) : Promise.resolve(this.#refuse(inbound))).then((refusal) => {
      if (refusal && !inbound.click) void post.text(inbound.place, refusal, { patient: known });
      return refusal;
    });
    const refusal = await within(ACK_MS, null, () => outcome).catch(() => undefined);
    if (!inbound.click) return undefined;
    if (refusal) return { toast: { type: 'error', content: refusal } };
    return { toast: { type: 'info', content: this.#channel.larkUser(inbound.userId).words.received } };
  }

  /** Resolves to why it was not acted on, if the sender should hear that. */
  async #take(inbound: Inbound): Promise<string | undefined> {
    const { inbox, settings, log } = this.#lark;
    const { id, userId, place, text, sentAt } = inbound;
    if (inbox.has(id)) return undefined;
    const recorded = inbox.take(id).then(
      () => true,
      (error: unknown) => (log(`Could not record a message from ${userId}: ${messageOf(error)}`), false),
    );
    const larkUser = this.#channel.larkUser(userId);
    larkUser.place = place;
    if (settings.language === 'auto') larkUser.language = languageOf(text) ?? larkUser.language;
    const { words, ends } = larkUser;
    const name = commandIn(inbound)?.command ?? '';
    this.#larkAhead = Math.max(this.#larkAhead, sentAt - performance.now());
    // A stop is never too late.
    if (this.#now() - sentAt > MAX_AGE_MS && name !== 'stop' && name !== 'cancel') return words.tooOld(fit(text, 80));
    if (name === 'stop') this.#stoppedAt = Math.max(this.#stoppedAt, sentAt);
    if (!AT_ONCE.includes(name)) {
      if (!(await recorded)) return words.unrecorded;
      const notBefore = Math.max(this.#stoppedAt, name === 'resume' ? this.#heldAt : 0);
      if (name !== 'help' && (larkUser.ends !== ends || sentAt < notBefore)) return words.overtaken;
    }
    try {
      return new Visit(this.#lark, this.#channel, larkUser, inbound).act();
    } catch (error) {
      log(`Could not act on a message from ${userId}: ${messageOf(error)}`);
      return words.dropped.error;
    }
  }

  /** A stranger who keeps writing costs one log line and one reply a minute. */
  #refuse({ userId, text, click }: Inbound): string | undefined {
    const { settings, log } = this.#lark;
    const { language } = settings;
    const refusal = WORDS[language === 'auto' ? (languageOf(text) ?? 'en') : language].refused(userId);
    if (Date.now() - (this.#refusedAt.get(userId) ?? 0) < REFUSAL_GAP_MS) return click && refusal;
    if (this.#refusedAt.size >= MAX_STRANGERS) this.#refusedAt.clear();
    this.#refusedAt.set(userId, Date.now());
    log(`Refused ${userId}. To let them in, add ${userId} to LARK_ALLOWED_OPEN_IDS and restart.`);
    return refusal;
  }
}
