import { yieldToEventLoop } from '../actors/timing.ts';
import type { ToolResult } from '../protocols/index.ts';
import type { Policy, PolicyContext } from './action-chunk-tool.ts';
import type { Action } from './episode.ts';

type Yielded = Action | readonly Action[];

/** One call's policy, which lasts from segment to segment. No action leaves it unchecked. */
export class Rollout {
  readonly callId: string;
  readonly context: PolicyContext;
  finished = false;
  returned: ToolResult | undefined;
  readonly #iterator: Iterator<Yielded, ToolResult | void> | AsyncIterator<Yielded, ToolResult | void>;
  readonly #actionSize: number;
  #waiting: Action[] = [];

  constructor(callId: string, context: PolicyContext, policy: Policy, actionSize: number) {
    this.callId = callId;
    this.context = context;
    this.#iterator = Symbol.asyncIterator in policy ? policy[Symbol.asyncIterator]() : policy[Symbol.iterator]();
    this.#actionSize = actionSize;
  }

  /** Up to `most` actions of one chunk. The rest of it waits for the next segment. */
  async take(most: number): Promise<Action[]> {
    if (!this.#waiting.length) {
      // A policy and a simulator that are both synchronous would never let a stop in.
      await yieldToEventLoop();
      const next = await this.#iterator.next();
      if (next.done) Object.assign(this, { finished: true, returned: next.value ?? undefined });
      else this.#waiting = readChunk(next.value, this.#actionSize);
    }
    return this.#waiting.splice(0, most);
  }

  /** Lets the policy run its `finally`. Nothing waits for that, because it moves nothing. */
  dispose(): void {
    void (async () => this.#iterator.return?.())().catch(() => {});
  }
}

const isList = (value: unknown): value is ArrayLike<unknown> => Array.isArray(value) || ArrayBuffer.isView(value);

/** Copies, so that a policy which reuses its array cannot change an action after the check. */
function readChunk(value: unknown, size: number): Action[] {
  const chunk = Array.isArray(value) && isList(value[0]) ? value : [value];
  return Array.from(chunk, (action: unknown, index) => {
    const refuse = (problem: string): never => {
      throw new TypeError(`action ${index + 1} of the policy's chunk ${problem}, so none of the chunk was sent`);
    };
    if (!isList(action)) return refuse('is not a list of numbers');
    if (action.length !== size) refuse(`has ${action.length} values where the simulator takes ${size}`);
    const values = Array.from(action);
    const bad = values.findIndex((each) => !Number.isFinite(each));
    if (bad >= 0) refuse(`holds ${String(values[bad])} at index ${bad}`);
    return values as number[];
  });
}
