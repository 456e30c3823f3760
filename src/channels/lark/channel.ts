/** Lark's queue, and its users whether or not they have a session. */
import { Queue } from '../queue.ts';
import type { LarkContext } from './context.ts';
import { UserSession } from './user-session.ts';
import { LarkUser } from './user.ts';

const MAX_VISITORS = 100_000;

export class Channel extends Queue<UserSession> {
  readonly #lark: LarkContext;
  /** Longest silent first. */
  readonly #visitors = new Map<string, LarkUser>();

  constructor(lark: LarkContext) {
    const { concurrency, maxSessions, sessionTtlMs: ttlMs } = lark.settings;
    super({
      concurrency,
      maxSessions,
      ttlMs,
      controlSession: lark.controlSession,
      sessionFor: (slot) => new UserSession(lark, slot, this.larkUser(slot.userId)),
      onEnd: (_, userId) => {
        for (const larkUser of userId ? [this.larkUser(userId)] : this.#visitors.values()) larkUser.end();
      },
    });
    this.#lark = lark;
  }

  larkUser(userId: string): LarkUser {
    const larkUser = this.#visitors.get(userId) ?? new LarkUser(this.#lark, userId);
    this.#visitors.delete(userId);
    this.#visitors.set(userId, larkUser);
    if (this.#visitors.size > MAX_VISITORS) this.#visitors.delete(this.#visitors.keys().next().value!);
    return larkUser;
  }
}
