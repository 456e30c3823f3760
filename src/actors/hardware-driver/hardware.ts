import { type Driver, INSIDE, weakest, type Witness, witnessesOf } from '../../protocols/driver-parts.ts';
import { messageOf } from '../../protocols/errors.ts';
import { failureIn, isPlainYes } from '../../protocols/failure-shapes.ts';
import type { Awaitable, Config, Proof } from '../../protocols/index.ts';
import { oneLine } from '../../text/clip.ts';
import { unrefInterval } from '../timing.ts';
import { RestMonitor } from './rest-monitor.ts';

/** Calls a halt. It throws for an answer that reads as a failure, and resolves to the words of one that is no plain yes. */
export async function askToHalt(halt: () => Awaitable<unknown>): Promise<string | undefined> {
  const answer = await halt();
  const failure = failureIn(answer, 'halt');
  if (failure) throw new Error(`halt() failed: ${failure}`);
  return isPlainYes(answer, 'halt') ? undefined : oneLine(messageOf(answer), 200);
}

/** Halts one driver, and notes on its parts what it answered. */
export async function haltDriver(driver: Driver): Promise<void> {
  const unread = await askToHalt(() => driver.halt());
  if (!driver[INSIDE]?.combined) for (const witness of witnessesOf(driver)) witness.unreadAnswer = unread;
}

/** The hardware driver actor's reach: every part of one robot, whichever session attached it. */
export class Hardware {
  /** Why a call to halt has failed, if one has since the present halt began. */
  failure?: string;
  /** Why the latest halt has the proof `none`, if a part has said. */
  unproven?: string;
  readonly monitor: RestMonitor;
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
    this.monitor = new RestMonitor(settings.still, () => this.witnesses);
  }

  /** Why the present halt has not been confirmed. */
  get doubt(): string | undefined {
    return this.failure ?? this.monitor.doubt;
  }

  get drivers(): Driver[] {
    return [...new Set(this.#attached.map(({ driver }) => driver))];
  }

  get witnesses(): Witness[] {
    return this.drivers.flatMap(witnessesOf);
  }

  /** Every part gives positions, so a motion that has ended has been seen to. */
  get isMeasured(): boolean {
    return this.monitor.measures && this.witnesses.every(({ positions }) => positions !== undefined);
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
    this.monitor.startReading();
    if (driver.heartbeat) this.#stopBeating ??= unrefInterval(() => this.beat(), this.#settings.heartbeat_sec * 1000);
    return () => {
      if (this.#attached.includes(entry)) this.#attached.splice(this.#attached.indexOf(entry), 1);
      if (this.drivers.some((each) => each.heartbeat !== undefined)) return;
      this.#stopBeating?.();
      this.#stopBeating = undefined;
    };
  }

  beginHalt(): void {
    this.failure = this.unproven = undefined;
    this.monitor.beginHalt();
  }

  /** Calls every part at once, even if one throws. Resolves when all have answered. */
  async halt({ needsDriver = false } = {}): Promise<void> {
    try {
      if ((needsDriver || this.#hadDriver) && !this.#attached.length) throw new Error('there is no driver to ask');
      await Promise.all(this.drivers.map(haltDriver));
    } catch (error) {
      this.failure = messageOf(error);
      throw error;
    }
  }

  /** The robot's proof is its weakest part's. `shown` is what the positions prove, of the parts that have any. */
  proofWith(shown: Proof): Proof {
    const reasons: string[] = [];
    const proofs = this.witnesses.flatMap(({ label, positions, unhalted, doubt, unreadAnswer }): Proof[] => {
      const proof = positions ? shown : 'driver';
      const unread = proof === 'driver' && unreadAnswer !== undefined;
      const why = doubt?.() ?? (unread ? `the halt of ${label} answered: ${unreadAnswer}` : undefined);
      if (why ?? proof === 'none') reasons.push(why ?? this.monitor.unproven);
      return why ? ['none'] : unhalted ? [] : [proof];
    });
    this.unproven = reasons[0];
    return weakest(proofs);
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
