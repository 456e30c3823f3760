import type { Awaitable, Config, Proof } from '../../protocols/index.ts';
import { type Driver, weakest, type Witness, witnessesOf } from '../../protocols/driver-parts.ts';
import { messageOf } from '../../protocols/errors.ts';
import { failureIn } from '../../protocols/failure-shapes.ts';
import { unrefInterval } from '../timing.ts';
import { untilStill } from './stillness.ts';

/** Twice in the second that is promised, so that a late timer does not break the promise. */
export const REPEAT_HALT_MS = 400;

/** Calls a halt, and takes an answer that reads as a failure for one. */
export async function askToHalt(halt: () => Awaitable<unknown>): Promise<void> {
  const failure = failureIn(await halt(), 'halt');
  if (failure) throw new Error(`halt() failed: ${failure}`);
}

/** The hardware driver actor's reach: every part of one robot, whichever session attached it. */
export class Hardware {
  /** Why the latest halt failed, or has not been confirmed yet. */
  failure?: string;
  /** A call to halt has failed since the present halt began. */
  failed = false;
  /** For the drill: no heartbeat is sent. */
  muted = false;
  readonly #attached: { driver: Driver }[] = [];
  readonly #beating = new Set<Driver>();
  readonly #settings: Config['robot'];
  readonly #silenced: () => Promise<boolean>;
  #hadDriver = false;
  #repeating = false;
  #stopBeating?: () => void;

  /** While `silenced`, no heartbeat is sent: it would keep the robot's own watchdog from doing what Thea cannot. */
  constructor(settings: Config['robot'], silenced: () => Promise<boolean>) {
    this.#silenced = silenced;
    this.#settings = settings;
  }

  get drivers(): Driver[] {
    return [...new Set(this.#attached.map(({ driver }) => driver))];
  }

  get witnesses(): Witness[] {
    return this.drivers.flatMap(witnessesOf);
  }

  /** The sessions that brought a driver have closed, so nothing can stop the robot now. */
  get driverGone(): boolean {
    return this.#hadDriver && !this.#attached.length;
  }

  get attachments(): number {
    return this.#attached.length;
  }

  /** Returns the function that detaches it. */
  attach(driver: Driver): () => void {
    const entry = { driver };
    this.#attached.push(entry);
    this.#hadDriver = true;
    if (driver.heartbeat) this.#stopBeating ??= unrefInterval(() => this.beat(), this.#settings.heartbeat_sec * 1000);
    return () => {
      if (this.#attached.includes(entry)) this.#attached.splice(this.#attached.indexOf(entry), 1);
      if (this.drivers.some((each) => each.heartbeat !== undefined)) return;
      this.#stopBeating?.();
      this.#stopBeating = undefined;
    };
  }

  /** Calls every part at once, even if one throws. Resolves when all have answered. */
  async halt({ needsDriver = false } = {}): Promise<void> {
    try {
      if ((needsDriver || this.#hadDriver) && !this.#attached.length) throw new Error('there is no driver to ask');
      await Promise.all(this.drivers.map((driver) => askToHalt(() => driver.halt())));
    } catch (error) {
      this.failure = messageOf(error);
      this.failed = true;
      throw error;
    }
  }

  /** After a halt: waits for every part with positions to stand still. The robot's proof is its weakest part's. */
  async prove(signal: AbortSignal): Promise<Proof> {
    const proofs = this.witnesses.map(async (witness): Promise<Proof | undefined> => {
      if (witness.vouches) return witness.vouches();
      if (!witness.positions) return 'driver';
      await untilStill(witness, this.#settings.still, signal, (why) => (this.failure = why));
      return 'sensors';
    });
    return weakest((await Promise.all(proofs)).filter((proof) => proof !== undefined));
  }

  /** For a robot that is latched already, where a failure changes nothing. */
  haltQuietly(): void {
    // A halt() may itself ask for a stop.
    if (this.#repeating) return;
    this.#repeating = true;
    queueMicrotask(() => (this.#repeating = false));
    this.halt().catch(() => {});
  }

  beat(): void {
    for (const driver of this.drivers) {
      if (this.#beating.has(driver)) continue;
      this.#beating.add(driver);
      // A robot that misses its heartbeat stops by itself, which is the point.
      void this.#silenced()
        .then((silent) => silent || this.muted || driver.heartbeat?.())
        .catch(() => {})
        .finally(() => this.#beating.delete(driver));
    }
  }
}
