/** The running channel chart of Lark or of the server: its users' sessions, their queue, and their stop and hold. */
import { type Actor, createActor } from 'xstate';
import type { Ending, UserSessionPort } from '../machines/queue-user.ts';
import { type ChannelEvent, type ChannelInput, channelMachine } from '../machines/queue.ts';
import { type Command, type Reply, weakest } from '../protocols/index.ts';
import type { Harness } from '../runtime/harness.ts';
import { obey } from '../runtime/obey.ts';

/** What a session needs of its queue. */
export interface SessionSlot {
  userId: string;
  /** The close of this user's previous session, which must not overlap the next. */
  after?: Promise<void>;
  /** Brings a new harness under the channel's hold. */
  enrol: (harness: Harness) => Promise<void>;
  onClosing: (closed: Promise<void>) => void;
}

export interface QueueOptions<Session> extends Omit<ChannelInput, 'sessionFor'> {
  /** The channel's own session. It runs no Task: it keeps the robot within reach while no user has a session. */
  controlSession: Harness;
  sessionFor: (slot: SessionSlot) => Session;
  /** Drops what one user, or everyone, has on its way to the queue. */
  onEnd: (why: Ending, userId?: string) => void;
}

export class Queue<Session extends UserSessionPort & { harness?: Harness }> {
  readonly #options: QueueOptions<Session>;
  readonly #actor: Actor<typeof channelMachine>;
  readonly #closing = new Map<string, Promise<void>>();

  constructor(options: QueueOptions<Session>) {
    const { concurrency, maxSessions, ttlMs, controlSession } = (this.#options = options);
    const sessionFor = (userId: string): Session => options.sessionFor(this.#slot(userId));
    this.#actor = createActor(channelMachine, { input: { concurrency, maxSessions, ttlMs, sessionFor } }).start();
    // `thea stop` and the console hold the robot too.
    controlSession.robot.onNotice(({ status }) => status === 'held' && this.end('stop'));
  }

  get open(): boolean {
    return this.#actor.getSnapshot().status === 'active';
  }

  get tasks(): { queue: readonly string[]; running: readonly string[] } {
    return this.#actor.getSnapshot().context;
  }

  userSession(userId: string): Session | undefined {
    return this.#actor.getSnapshot().context.users.get(userId)?.userSession as Session | undefined;
  }

  /** Returns whether there was room for the user. */
  deliver(userId: string, event: Extract<ChannelEvent, { type: 'deliver' }>['event']): boolean {
    if (!this.open) return false;
    this.#actor.send({ type: 'deliver', userId, event });
    return this.userSession(userId) !== undefined;
  }

  /** Ends what one user, or everyone, has running, queued or on the way. */
  end(why: Ending, userId?: string): void {
    this.#options.onEnd(why, userId);
    if (this.open) this.#actor.send({ type: 'end', why, userId });
  }

  /** Resolves to the reply of a robot that has not stopped, if there is one, and the weakest proof. */
  async stop(reason: string): Promise<Reply> {
    const halts = this.#tellRobots({ type: 'stop', reason });
    // In the same tick, before a cancelled Task can give up its place in the queue.
    this.end('stop');
    const replies = await halts;
    const proof = weakest(replies.map((reply) => reply.proof));
    const worst = replies.find(({ outcome }) => outcome !== 'done') ?? replies.find((reply) => reply.proof === proof)!;
    return { ...worst, proof };
  }

  async resume(): Promise<Reply> {
    const replies = await this.#tellRobots({ type: 'resume' });
    const order = ['latched', 'halting', 'done', 'not_held', 'refused'];
    return replies.toSorted((a, b) => order.indexOf(a.outcome) - order.indexOf(b.outcome))[0]!;
  }

  async close(): Promise<void> {
    this.#actor.send({ type: 'close' });
    await Promise.all(this.#closing.values());
  }

  /** There is one robot, unless the factory gives sessions robots of their own. */
  #tellRobots(command: Command): Promise<Reply[]> {
    const members = [...this.#actor.getSnapshot().context.users.values()];
    const harnesses = [
      this.#options.controlSession,
      ...members.flatMap(({ userSession }) => (userSession as Session).harness ?? []),
    ];
    const byRobot = new Map(harnesses.map((harness) => [harness.robot, harness]));
    return Promise.all(Array.from(byRobot.values(), (harness) => obey(harness, command)));
  }

  #slot(userId: string): SessionSlot {
    const shared = this.#options.controlSession.robot;
    return {
      userId,
      after: this.#closing.get(userId),
      // A factory that gives each session its own Robot must not let a newcomer walk round a hold.
      enrol: async ({ robot }) => {
        if (robot === shared) return;
        if (shared.warning) await robot.stop();
        robot.onNotice(({ status }) => status === 'held' && this.end('stop', userId));
      },
      onClosing: (closed) => {
        this.#closing.set(userId, closed);
        void closed.then(() => this.#closing.get(userId) === closed && this.#closing.delete(userId));
      },
    };
  }
}
