/** The running channel chart, with what the commands need of it. */
import { type Actor, createActor } from 'xstate';
import type { Command, Reply } from '../../protocols/index.ts';
import { obey } from '../../runtime/obey.ts';
import { type ChannelEvent, channelMachine } from './channel-machine.ts';
import type { Office } from './office.ts';
import { UserSession } from './seat.ts';
import type { Ending } from './user-machine.ts';
import { Visitor } from './visitor.ts';

const MAX_VISITORS = 100_000;

export class Channel {
  readonly #office: Office;
  readonly #actor: Actor<typeof channelMachine>;
  /** Longest silent first. */
  readonly #visitors = new Map<string, Visitor>();
  readonly #closing = new Map<string, Promise<void>>();

  constructor(office: Office) {
    const { concurrency, maxSessions, sessionTtlMs: ttlMs } = office.settings;
    this.#office = office;
    const seatFor = (userId: string): UserSession => this.#seatFor(userId);
    this.#actor = createActor(channelMachine, { input: { concurrency, maxSessions, ttlMs, seatFor } }).start();
    // `thea stop` and the inspector hold the robot too.
    office.anchor.robot.onNotice(({ status }) => status === 'held' && this.end('stop'));
  }

  get open(): boolean {
    return this.#actor.getSnapshot().status === 'active';
  }

  get tasks(): { queue: readonly string[]; running: readonly string[] } {
    return this.#actor.getSnapshot().context;
  }

  visitor(userId: string): Visitor {
    const visitor = this.#visitors.get(userId) ?? new Visitor(this.#office, userId);
    this.#visitors.delete(userId);
    this.#visitors.set(userId, visitor);
    if (this.#visitors.size > MAX_VISITORS) this.#visitors.delete(this.#visitors.keys().next().value!);
    return visitor;
  }

  seat(userId: string): UserSession | undefined {
    return this.#actor.getSnapshot().context.users.get(userId)?.seat as UserSession | undefined;
  }

  /** Returns whether there was room for the user. */
  deliver(userId: string, event: Extract<ChannelEvent, { type: 'deliver' }>['event']): boolean {
    if (!this.open) return false;
    this.#actor.send({ type: 'deliver', userId, event });
    return this.seat(userId) !== undefined;
  }

  /** Ends what one user, or everyone, has running, queued or on the way. */
  end(why: Ending, userId?: string): void {
    for (const visitor of userId ? [this.visitor(userId)] : this.#visitors.values()) visitor.end();
    if (this.open) this.#actor.send({ type: 'end', why, userId });
  }

  /** There is one robot, unless the factory gives sessions robots of their own. */
  tellRobots(command: Command): Promise<Reply[]> {
    const seats = Array.from(this.#actor.getSnapshot().context.users.values(), ({ seat }) => seat as UserSession);
    const harnesses = [this.#office.anchor, ...seats.flatMap(({ harness }) => harness ?? [])];
    const byRobot = new Map(harnesses.map((harness) => [harness.robot, harness]));
    return Promise.all(Array.from(byRobot.values(), (harness) => obey(harness, command)));
  }

  async close(): Promise<void> {
    this.#actor.send({ type: 'close' });
    await Promise.all(this.#closing.values());
  }

  #seatFor(userId: string): UserSession {
    const visitor = this.visitor(userId);
    return new UserSession(this.#office, {
      userId,
      address: () => visitor,
      after: this.#closing.get(userId),
      onHeld: () => this.end('stop', userId),
      onClosing: (closed) => {
        this.#closing.set(userId, closed);
        void closed.then(() => this.#closing.get(userId) === closed && this.#closing.delete(userId));
      },
    });
  }
}
