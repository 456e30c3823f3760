/** One user's harness, with the cards of its running and its waiting Task. */
import type { Ending, UserSessionPort } from '../../machines/queue-user.ts';
import { type Detail, type Pointed, messageOf, type RobotNotice, type TheaEvent } from '../../protocols/index.ts';
import type { Harness } from '../../runtime/harness.ts';
import { obey } from '../../runtime/obey.ts';
import { keepHistory, type KeptHistory } from '../../store/saved-session.ts';
import type { SessionSlot } from '../queue.ts';
import type { Place } from './api.ts';
import type { LarkContext } from './context.ts';
import { Prompt } from './prompt.ts';
import type { Request } from './request.ts';
import { TaskCard } from './task-card.ts';
import type { Words } from './words.ts';

export const MAX_WAITING_MESSAGES = 20;

/** Where the user last wrote, and in which language. */
type Address = { readonly place: Place; readonly words: Words };

const groupOf = ({ group, chatId }: Place): string | undefined => (group ? chatId : undefined);

export class UserSession implements UserSessionPort {
  readonly userId: string;
  harness?: Harness;
  prompt?: Prompt;
  /** Where the open call points. */
  #pointed?: Pointed[];
  readonly #lark: LarkContext;
  readonly #slot: SessionSlot;
  readonly #address: Address;
  readonly #subscriptions: (() => void)[] = [];
  #waiting?: { card: TaskCard; requests: Request[] };
  #running?: { card: TaskCard; onDone: () => void; ending: boolean; why?: Ending };
  #kept?: KeptHistory;
  /** The group whose history is in the harness, or none for that of direct messages. */
  #group?: string;
  #toldOfLatch = false;
  #closed?: Promise<void>;

  constructor(lark: LarkContext, slot: SessionSlot, address: Address) {
    this.userId = slot.userId;
    this.#lark = lark;
    this.#slot = slot;
    this.#address = address;
  }

  get hasWaiting(): boolean {
    return this.#waiting !== undefined;
  }

  get listening(): boolean {
    return this.#running?.ending === false && this.harness!.busy;
  }

  get broken(): boolean {
    return this.harness?.actor.getSnapshot().status !== 'active';
  }

  /** The ids of the Tasks that a cancel would end. */
  get tasks(): string[] {
    return [this.#running, this.#waiting].flatMap((task) => (task ? [task.card.id] : []));
  }

  async open(): Promise<void> {
    const { createSession } = this.#lark;
    await this.#slot.after;
    const harness = await createSession({ user_id: this.userId, chat_id: this.#address.place.chatId });
    if (this.#closed) return harness.close();
    this.harness = harness;
    this.#restore(harness, this.#address.place);
    await this.#slot.enrol(harness);
    this.#subscriptions.push(
      harness.onEvent((event) => this.#hear(event)),
      harness.onDetail((detail) => this.#see(detail)),
      harness.robot.onNotice((notice) => this.#notice(notice)),
    );
  }

  keep(request: Request): void {
    if (!this.#waiting) {
      this.#waiting = { card: new TaskCard(this.#lark, this.userId, request), requests: [request] };
      return;
    }
    const { requests } = this.#waiting;
    if (requests.length >= MAX_WAITING_MESSAGES) return this.#tell((words) => words.tooMany);
    requests.push(request);
    this.#tell((words) => words.joined);
  }

  join({ text, images, place }: Request): void {
    const { to } = this.#running!.card;
    // Two messages of one topic may name it by different ids, so a topic is always told.
    const unseen = this.#lark.settings.raw || place.chatId !== to.chatId || Boolean(place.topic ?? to.topic);
    void obey(this.harness!, { type: 'replan', text, images, userId: this.userId }).then(({ outcome }) => {
      if (outcome !== 'done' || unseen) this.#tell((words) => (outcome === 'done' ? words.joined : words.tooMany));
    });
  }

  showPlace(place: number): void {
    this.#waiting?.card.showPlace(place);
  }

  start(onDone: () => void): void {
    const { card, requests } = this.#waiting!;
    const harness = this.harness!;
    if (groupOf(card.to) !== this.#group) this.#restore(harness, card.to);
    // The later ones join the Task that the first starts, before it decides anything.
    for (const { text, images } of requests) harness.send({ type: 'instruction', text, images, userId: this.userId });
    this.#waiting = undefined;
    this.#running = { card, onDone, ending: false };
    const { status, warning } = harness.robot;
    if (warning) card.warn({ status: status === 'faulted' ? status : 'held', message: warning });
  }

  end(why: Ending): void {
    this.#waiting?.card.drop(why);
    this.#waiting = undefined;
    if (!this.#running) return;
    this.#running.ending = true;
    this.#running.why ??= why;
    this.harness!.send({ type: 'cancel' });
  }

  async reset(): Promise<void> {
    const harness = this.harness!;
    const { place } = this.#address;
    if (groupOf(place) !== this.#group) this.#restore(harness, place);
    await harness.reset();
    this.#tell((words) => words.forgotten);
  }

  /** It never rejects: one session's trouble is not the channel's. */
  close(error?: unknown): Promise<void> {
    if (this.#closed) return this.#closed;
    const { log } = this.#lark;
    if (error !== undefined) log(`The session of ${this.userId} failed: ${messageOf(error)}`);
    if (error !== undefined && !this.tasks.length) this.#tell((words) => words.dropped.error);
    this.#closed = this.#release(error !== undefined || (this.harness && this.broken) ? 'error' : 'close').catch(
      (cause: unknown) => log(`The session of ${this.userId} did not close cleanly: ${messageOf(cause)}`),
    );
    this.#slot.onClosing(this.#closed);
    return this.#closed;
  }

  async #release(why: Ending): Promise<void> {
    try {
      this.end(why);
      await (this.harness?.close() ?? this.#slot.after);
    } finally {
      for (const unsubscribe of this.#subscriptions) unsubscribe();
      this.#kept?.close();
      this.#running?.card.drop(why);
    }
  }

  /** Each group has a history of its own, so that a report there cannot draw on what was said elsewhere. */
  #restore(harness: Harness, place: Place): void {
    const { stateDir: dir, log } = this.#lark;
    this.#kept?.close();
    if (groupOf(place) !== this.#group) harness.history.replace([]);
    this.#group = groupOf(place);
    if (!dir) return;
    const { robot, state } = harness.config;
    // What was said of one robot must not be resumed on another. A simulated one has no journal, and no lasting id.
    const key = ['lark', state.dir && robot.id, this.userId, this.#group].filter(Boolean).join('-');
    const options = { dir, key, onError: log };
    try {
      this.#kept = keepHistory(harness, { ...options, resume: true });
    } catch (error) {
      // Otherwise one damaged file would lock this user out, /reset included.
      log(`The history of ${this.userId} starts afresh. ${messageOf(error)}`);
      this.#tell((words) => words.historyLost);
      this.#kept = keepHistory(harness, options);
    }
  }

  #hear(event: TheaEvent): void {
    const running = this.#running;
    if (!running) return;
    const { card } = running;
    const { to, words } = card;
    card.hear(event);
    switch (event.type) {
      case 'say':
        if (event.source !== 'tool') return;
        const text = `${words.notifications[event.notification_type ?? 'progress']} ${event.text}`;
        return void this.#lark.post.text(to, text, { patient: true });
      case 'question':
      case 'approval_requested':
        this.prompt = new Prompt(this.#lark, { userId: this.userId, place: to, words }, event, this.#pointed);
        return;
      case 'tool_call':
        this.#pointed = undefined;
        return;
      case 'question_resolved':
      case 'approval_resolved':
        this.prompt?.close(event);
        this.prompt = undefined;
        return;
      case 'cancel_requested':
        running.ending = true;
        return;
      case 'done':
        this.prompt?.close();
        this.prompt = this.#running = undefined;
        card.finish(event, running.why);
        return running.onDone();
    }
  }

  #see(detail: Detail): void {
    if (detail.type === 'pointed') this.#pointed = detail.pictures;
    if (detail.type === 'sensed' || detail.type === 'evidence')
      this.#running?.card.see(detail.observation?.visuals ?? []);
  }

  #notice({ status, message }: RobotNotice): void {
    if (status === 'faulted') this.#tell((words) => words.latched(this.#lark.redact(message)));
    if (status === 'ready' && this.#toldOfLatch) this.#tell((words) => words.ready);
    if (status === 'faulted' || status === 'ready') this.#toldOfLatch = status === 'faulted';
  }

  #tell(say: (words: Words) => string): void {
    const { place, words } = this.#address;
    void this.#lark.post.text(place, say(words), { patient: true });
  }
}
