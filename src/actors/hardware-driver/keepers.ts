import type { Keeper, KeeperPlan } from '../../protocols/index.ts';

type Hearing = Parameters<KeeperPlan['open']>[0];

/** The keepers of one robot. Sessions that bring the same plan share one. */
export class Keepers {
  readonly #open = new Map<string, { keeper: Keeper; users: number }>();
  readonly #on: Hearing;

  constructor(on: Hearing) {
    this.#on = on;
  }

  get all(): Keeper[] {
    return Array.from(this.#open.values(), ({ keeper }) => keeper);
  }

  /** Returns the function that gives it up. */
  use(plan: KeeperPlan): () => Promise<void> {
    const shared = this.#open.get(plan.key) ?? { keeper: plan.open(this.#on), users: 0 };
    this.#open.set(plan.key, shared);
    shared.users++;
    return async () => {
      if (--shared.users > 0) return;
      this.#open.delete(plan.key);
      await shared.keeper.close();
    };
  }

  /** Resolves, once each has started or failed to, to what is wrong with them. */
  async problems(): Promise<string[]> {
    return (await Promise.all(this.all.map(({ ready }) => ready))).filter((problem) => problem !== undefined);
  }

  async guard(): Promise<void> {
    await Promise.all(this.all.map((keeper) => keeper.guard()));
  }

  rest(): void {
    for (const { keeper } of this.#open.values()) keeper.rest();
  }
}
