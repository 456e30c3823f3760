/** Lark's queue, and its users whether or not they have a session. */
import { Queue } from '../queue/queue.ts';
import type { Office } from './office.ts';
import { UserSession } from './seat.ts';
import { Visitor } from './visitor.ts';

const MAX_VISITORS = 100_000;

export class Channel extends Queue<UserSession> {
  readonly #office: Office;
  /** Longest silent first. */
  readonly #visitors = new Map<string, Visitor>();

  constructor(office: Office) {
    const { concurrency, maxSessions, sessionTtlMs: ttlMs } = office.settings;
    super({
      concurrency,
      maxSessions,
      ttlMs,
      anchor: office.anchor,
      seatFor: (seating) => new UserSession(office, seating, this.visitor(seating.userId)),
      onEnd: (_, userId) => {
        for (const visitor of userId ? [this.visitor(userId)] : this.#visitors.values()) visitor.end();
      },
    });
    this.#office = office;
  }

  visitor(userId: string): Visitor {
    const visitor = this.#visitors.get(userId) ?? new Visitor(this.#office, userId);
    this.#visitors.delete(userId);
    this.#visitors.set(userId, visitor);
    if (this.#visitors.size > MAX_VISITORS) this.#visitors.delete(this.#visitors.keys().next().value!);
    return visitor;
  }
}
