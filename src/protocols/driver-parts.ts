/** What Thea's own drivers tell it beyond `HardwareDriver`. None of this is public. */
import type { HardwareDriver, Proof } from './robot.ts';

/** One part of a robot, as far as proving a halt goes. */
export interface Witness {
  label: string;
  positions?: HardwareDriver['positions'];
  /** The names of the Tools of its own part, where a robot has several parts. */
  tools?: string[];
  /** When one of its positions was measured, if that is not when it was read. */
  measuredAt?: (name: string) => number | undefined;
  /** The rate under which one of its positions stands still, where that is not `robot.still`'s. */
  rateOf?: (name: string) => number | undefined;
  /** The least time for which it must stand still, beside `robot.still.for_sec`. */
  leastMs?: number;
  /** Its positions are a simulator's own state, which changes only while a Tool or a halt steps it. */
  simulated?: boolean;
  /** It has motions and no halt, so it bears on a halt only through `doubt`. */
  unhalted?: boolean;
  /** Why no halt proves anything of it now, whatever its positions show. */
  doubt?: () => string | undefined;
  /** What its latest halt answered, if that was neither a yes nor a no. */
  unreadAnswer?: string;
  /** Thea started its server, so each process has a copy of its own. */
  ownServer?: boolean;
  /** It has declared a watchdog that acts when Thea dies, as the kit does. */
  outlivesThea?: boolean;
}

/** A process that halts the robot when Thea cannot. */
export interface Keeper {
  /** Resolves to why it cannot keep the robot, if it cannot. */
  readonly ready: Promise<string | undefined>;
  /** For the drill: sends it no sign of life until its next `rest`. It then calls `onFire`, and latches nothing. */
  mute(onFire: () => void): void;
  /** Resolves once it is watching, and anything that it has done has been heard of. */
  guard(): Promise<void>;
  rest(): void;
  close(): Promise<void>;
}

export interface KeeperPlan {
  /** Drivers of one robot with the same key share a keeper. */
  key: string;
  open(on: { fired(why: string): void; lost(why: string): void }): Keeper;
}

/** A symbol, so that it survives `{ ...driver }` and cannot clash with a field of a user's class. */
export const INSIDE = Symbol.for('thea-harness.driver');

export interface Driver extends HardwareDriver {
  [INSIDE]?: {
    witnesses: Witness[];
    keeper?: KeeperPlan;
    /** Its halt asks the drivers of several parts, and reads each one's answer. */
    combined?: boolean;
  };
}

/** What Thea learns of a part is kept by its witness, so a driver always has the same one. */
const plainWitnesses = new WeakMap<Driver, Witness[]>();

export function witnessesOf(driver: Driver): Witness[] {
  const known = driver[INSIDE]?.witnesses ?? plainWitnesses.get(driver);
  if (known) return known;
  const positions = typeof driver.positions === 'function' ? () => driver.positions!() : undefined;
  return plainWitnesses.set(driver, [{ label: 'the driver', positions }]).get(driver)!;
}

export function weakest(proofs: Proof[]): Proof {
  return (['none', 'driver', 'sensors'] as const).find((proof) => proofs.includes(proof)) ?? 'none';
}
