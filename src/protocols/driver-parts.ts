/** What Thea's own drivers tell it beyond `HardwareDriver`. None of this is public. */
import type { HardwareDriver, Proof } from './robot.ts';

/** One part of a robot, as far as proving a halt goes. */
export interface Witness {
  label: string;
  positions?: HardwareDriver['positions'];
  /** What its halt proves with no look at `positions`. Nothing, for a part that has no bearing on this halt. */
  vouches?: () => Proof | undefined;
  /** The rate under which one of its positions stands still, where that is not `robot.still`'s. */
  limitOf?: (name: string) => number;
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
  [INSIDE]?: { witnesses: Witness[]; keeper?: KeeperPlan };
}

export function witnessesOf(driver: Driver): Witness[] {
  const positions = typeof driver.positions === 'function' ? driver.positions.bind(driver) : undefined;
  return driver[INSIDE]?.witnesses ?? [{ label: 'the driver', positions }];
}

export function weakest(proofs: Proof[]): Proof {
  return (['none', 'driver', 'sensors'] as const).find((proof) => proofs.includes(proof)) ?? 'none';
}
