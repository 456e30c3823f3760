/** Reads the positions of every part of a robot for as long as anyone needs them, and waits on what they show. */
import { weakest, type Witness } from '../../protocols/driver-parts.ts';
import { messageOf } from '../../protocols/errors.ts';
import type { Config, Proof } from '../../protocols/index.ts';
import { sleep, within } from '../timing.ts';
import { type Halt, readPositions, type Rest, RestDetector } from './rest-detector.ts';
import { READ_EVERY_MS, UNKNOWN_PERIOD_MS } from './track.ts';

/** Twice in the second that is promised, so that a late timer does not break the promise. */
export const REPEAT_HALT_MS = 400;
/** How long a clean, fast sensor must keep still: after a Tool has returned, and after a halt. */
const [SETTLED_MS, HALTED_MS] = [220, 340];
const READ_TIMEOUT_MS = 2000;
/** Before its first motion, a part is watched at rest for this long, to see its noise. */
const BASELINE_MS = 150;
const FIRST_READING_MS = 1000;
/** Past the deadline of a halt, a sensor that shows no steady movement gets this much longer. */
const OVERTIME = { ms: 2000, periods: 12 };
/** Above this share of its top speed, a robot is still under way. */
const UNDER_WAY = 0.1;

const DEAD = 'its positions would read the same from a sensor that has died';
const SCATTERED = 'its positions scatter so widely that it may be swinging faster than they are read';

interface Part {
  detector: RestDetector;
  /** Set while it is being read. */
  reading?: { since: number; count: number };
}

export class RestMonitor {
  /** Why the robot is not known to stand still. */
  doubt?: string;
  /** Why positions that show no movement prove no rest, where they do not. */
  unproven = DEAD;
  /** A motion has begun, and has not been seen to end. */
  motionOpen = false;
  readonly #still: Config['robot']['still'];
  readonly #witnesses: () => Witness[];
  readonly #parts = new WeakMap<Witness, Part>();
  readonly #listeners = new Set<() => void>();
  readonly #readers = new Set<{ simulated: boolean }>();
  #segmentAt = -Infinity;
  #hasMoved = false;
  #own = true;
  #halt: Halt = { cutMotion: false };
  #provingSince = 0;

  constructor(still: Config['robot']['still'], witnesses: () => Witness[]) {
    this.#still = still;
    this.#witnesses = witnesses;
  }

  /** One for each part that gives positions. */
  get detectors(): RestDetector[] {
    return this.#all.map(({ detector }) => detector);
  }

  /** Whether any part can move by itself, and shows it. A simulator moves only while a Tool steps it. */
  get measures(): boolean {
    return this.#real.length > 0;
  }

  /** The speed of the fastest part, as a share of its top speed in this motion. */
  get pace(): number {
    return Math.max(0, ...this.detectors.map(({ pace }) => pace));
  }

  /** Keeps the positions being read, and calls `listener` after each reading. Returns the function that ends that. */
  watch(listener: () => void = () => {}, { simulated = false } = {}): () => void {
    const [reader, own] = [{ simulated }, (): void => listener()];
    this.#readers.add(reader);
    this.#listeners.add(own);
    this.startReading();
    return () => void (this.#readers.delete(reader), this.#listeners.delete(own));
  }

  /** Also for a part that has been attached since the watch began. */
  startReading(): void {
    for (const part of this.#all) if (!part.reading && this.#isWanted(part)) void this.#read(part);
  }

  /** Resolves once each part has been seen from before a motion, or has had its time for that. */
  async baseline(signal: AbortSignal): Promise<void> {
    const deadline = performance.now() + FIRST_READING_MS;
    const leastMs = this.#hasMoved ? 0 : BASELINE_MS;
    const seen = ({ reading }: Part): boolean => !!reading?.count && performance.now() - reading.since >= leastMs;
    while (!this.#real.every(seen) && performance.now() < deadline && !signal.aborted) await sleep(5, signal);
  }

  /** At the start of each segment, and for a motion that is not this process's `own`, which a dead one has left open. */
  beginMotion({ own = true, tool = '' } = {}): void {
    this.#own = own;
    this.#segmentAt = performance.now();
    this.motionOpen = this.#hasMoved = true;
    const owners = this.detectors.filter(({ witness }) => witness.tools?.includes(tool));
    for (const detector of this.detectors)
      detector.beginMotion(this.#segmentAt, !owners.length || owners.includes(detector));
  }

  /** From here on, the robot is expected to stay where it is. */
  endMotion(): void {
    this.motionOpen = false;
    for (const detector of this.detectors) detector.endMotion();
  }

  /** Another process has moved the robot, so it is watched from where it is now. */
  forgetRestPositions(): void {
    if (!this.motionOpen) this.endMotion();
  }

  beginHalt(): void {
    this.#halt = { cutMotion: this.motionOpen && this.#own };
    this.#provingSince = performance.now();
    this.doubt = undefined;
    for (const detector of this.detectors) detector.noteHalt(this.#provingSince);
  }

  /** What has moved with no motion open, in words. */
  departure(): string | undefined {
    for (const { detector } of this.#real) {
      const { name, distance = 0 } = detector.departure(HALTED_MS) ?? {};
      if (name) return `${name} of ${detector.witness.label} moved by ${Math.abs(distance).toPrecision(2)}`;
    }
    return undefined;
  }

  noteReturn(): void {
    for (const detector of this.detectors) detector.noteReturn(performance.now());
  }

  /** After a Tool has returned. It rejects when the positions cannot show that the robot rests. */
  untilRest(signal: AbortSignal): Promise<true> {
    const since = performance.now();
    return this.#until(signal, (now) => {
      const detectors = this.#real.map(({ detector }) => detector);
      const found = this.#restOf(detectors, (detector) => detector.rest(since, SETTLED_MS, now));
      if ('doubt' in found && found.hopeless) throw new Error(found.doubt);
      // A robot that has not moved yet may be about to.
      const due = detectors.some(({ moved }) => moved) || now - this.#segmentAt >= UNKNOWN_PERIOD_MS;
      return ('proof' in found && due) || undefined;
    });
  }

  /** After a halt has been answered. `moving` asks for another halt, and `again` goes on with the readings from before it. */
  prove(signal: AbortSignal, again: boolean): Promise<Proof | 'moving'> {
    const askedAt = performance.now();
    if (!again) this.#provingSince = askedAt;
    return this.#until(signal, (now) => {
      const found = this.#restAfterHalt(now);
      if ('proof' in found) return found.proof;
      return now - askedAt >= REPEAT_HALT_MS && this.pace >= UNDER_WAY ? 'moving' : undefined;
    });
  }

  /** At the deadline of a halt. It rejects unless the sensors only need more time, as slow or noisy ones do. */
  proveLate(signal: AbortSignal): Promise<Proof> {
    const askedAt = performance.now();
    return this.#until(signal, (now) => {
      const found = this.#restAfterHalt(now);
      if ('proof' in found) return found.proof;
      const periodMs = Math.max(...this.detectors.map((each) => each.periodMs ?? UNKNOWN_PERIOD_MS));
      const over = now - askedAt > OVERTIME.ms + OVERTIME.periods * periodMs;
      if (over || found.hopeless || this.pace >= UNDER_WAY) throw new Error(found.doubt);
      return undefined;
    });
  }

  #restAfterHalt(now: number): Rest {
    return this.#restOf(this.detectors, (detector) => detector.rest(this.#provingSince, HALTED_MS, now, this.#halt));
  }

  #restOf(detectors: RestDetector[], restOf: (detector: RestDetector) => Rest): Rest {
    const found = detectors.map(restOf);
    const doubts = found.filter((each) => 'doubt' in each);
    const doubt = doubts.find(({ hopeless }) => hopeless) ?? doubts[0];
    this.doubt = doubt?.doubt;
    this.unproven = found.some((each) => 'scattered' in each) ? SCATTERED : DEAD;
    return doubt ?? { proof: weakest(['sensors', ...found.flatMap((each) => ('proof' in each ? each.proof : []))]) };
  }

  /** Asks now and after each reading, until there is an answer. The chart that waits has the deadline. */
  #until<T>(signal: AbortSignal, answer: (now: number) => T | undefined): Promise<T> {
    return new Promise((resolve, reject) => {
      const ask = (): void => {
        try {
          signal.throwIfAborted();
          const found = answer(performance.now());
          if (found === undefined) return;
          resolve(found);
        } catch (error) {
          reject(error);
        }
        unwatch();
        signal.removeEventListener('abort', ask);
      };
      const unwatch = this.watch(ask, { simulated: true });
      signal.addEventListener('abort', ask);
      ask();
    });
  }

  get #all(): Part[] {
    return this.#witnesses().flatMap((witness) => {
      if (!witness.positions) return [];
      if (!this.#parts.has(witness)) this.#parts.set(witness, { detector: new RestDetector(witness, this.#still) });
      return this.#parts.get(witness)!;
    });
  }

  get #real(): Part[] {
    return this.#all.filter(({ detector }) => !detector.witness.simulated);
  }

  #isWanted({ detector: { witness } }: Part): boolean {
    return (
      [...this.#readers].some(({ simulated }) => simulated || !witness.simulated) && this.#witnesses().includes(witness)
    );
  }

  async #read(part: Part): Promise<void> {
    const { detector } = part;
    const reading = (part.reading = { since: performance.now(), count: 0 });
    detector.forgetReadings();
    // `positions` is user code, and a watch may begin inside a chart's transition.
    await Promise.resolve();
    while (this.#isWanted(part)) {
      const askedAt = performance.now();
      try {
        detector.add(askedAt, readPositions(await within(READ_TIMEOUT_MS, null, () => detector.witness.positions!())));
        reading.count++;
      } catch (error) {
        detector.problem = messageOf(error);
      }
      for (const listener of this.#listeners) listener();
      await sleep(Math.max(READ_EVERY_MS / 4, askedAt + READ_EVERY_MS - performance.now()), undefined, { unref: true });
    }
    part.reading = undefined;
  }
}
