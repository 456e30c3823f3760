import type { z } from 'zod';
import { sleep } from '../../actors/timing.ts';
import type { RosConfig } from '../../config/ros-config.ts';
import type { Feed, Link, Message } from './link.ts';

const LOOK_MS = 10;

export interface Sample<T> {
  value: T;
  /** When it was measured, on the clock of `performance.now()`. */
  at: number;
}

export interface SensorKind<T> extends Feed {
  schema: z.ZodType<T>;
}

/** The newest message of one topic. One that is old, malformed or stamped like the last counts as none. */
export class Sensor<T> {
  readonly topic: string;
  onSample?: (sample: Sample<T>) => void;
  readonly #link: Link;
  readonly #maxAgeMs: number;
  readonly #synced: boolean;
  readonly #schema: z.ZodType<T>;
  #latest?: Sample<T>;
  #stampMs = 0;
  #lagMs = 0;
  #complaint?: string;

  constructor(link: Link, config: RosConfig, topic: string, kind: SensorKind<T>) {
    const { type, schema } = kind;
    this.topic = topic;
    this.#link = link;
    this.#maxAgeMs = config.max_age_sec * 1000;
    this.#synced = config.clock === 'synced';
    this.#schema = schema;
    this.#complaint = `has sent nothing. Check that it is published, as ${type}`;
    link.follow(topic, kind, (message) => this.#hear(message));
  }

  /** Why there is no fresh message, while there is none. */
  get problem(): string | undefined {
    if (this.#link.down) return this.#link.down;
    const ageMs = this.#latest ? performance.now() - this.#latest.at : Infinity;
    if (ageMs <= this.#maxAgeMs) return undefined;
    return `${this.topic} ${this.#complaint ?? `was last heard ${(ageMs / 1000).toFixed(1)} s ago`}`;
  }

  /** A fresh message, measured no earlier than `since`. It waits for one as long as a message may be old. */
  async read(signal: AbortSignal, since = -Infinity): Promise<T> {
    const deadline = performance.now() + this.#maxAgeMs + (since > -Infinity ? this.#lagMs : 0);
    for (;;) {
      signal.throwIfAborted();
      const { problem } = this;
      if (!problem && this.#latest!.at >= since) return this.#latest!.value;
      if (this.#link.down || performance.now() > deadline) throw new Error(problem ?? `${this.topic} sent nothing new`);
      await sleep(LOOK_MS, signal);
    }
  }

  #hear(message: Message): void {
    const { sec = 0, nanosec = 0 } = (message as Stamped | null)?.header?.stamp ?? {};
    const stampMs = sec * 1000 + nanosec / 1e6;
    const lagMs = this.#synced && stampMs ? Date.now() - stampMs : 0;
    const { data, error } = this.#schema.safeParse(message);
    const repeated = stampMs !== 0 && stampMs === this.#stampMs;
    this.#stampMs = stampMs;
    if (error) this.#complaint = `sent a message with a bad ${error.issues[0]!.path.join('.') || 'shape'}`;
    else if (repeated) this.#complaint = 'repeats one stamp';
    else if (!(Math.abs(lagMs) <= this.#maxAgeMs)) this.#complaint = describeLag(lagMs);
    else {
      this.#complaint = undefined;
      this.#lagMs = Math.max(0, lagMs);
      this.#latest = { value: data, at: performance.now() - this.#lagMs };
      this.onSample?.(this.#latest);
    }
  }
}

interface Stamped {
  header?: { stamp?: { sec?: number; nanosec?: number } };
}

function describeLag(lagMs: number): string {
  const when = `${(Math.abs(lagMs) / 1000).toFixed(1)} s ${lagMs > 0 ? 'ago' : 'from now'}`;
  return `is stamped ${when}. If the robot's clock is not this machine's, set robot.ros.clock to unsynced`;
}
