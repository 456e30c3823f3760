/** One process among the others of its robot: hearing them, telling them, and sharing the lease with them. */
import { join } from 'node:path';
import { unrefInterval } from '../../actors/timing.ts';
import { messageOf } from '../../protocols/errors.ts';
import type { Obey, RobotCommand, StopReply } from '../../protocols/index.ts';
import { Lock } from './lock.ts';
import { Peers, pidOf } from './peers.ts';
import { type Listing, Registration } from './registry.ts';

const RELIST_MS = 5000;
const PING_TIMEOUT_MS = 5000;

/** By the id of each process that has been told: its reply, or nothing if it is dead. */
export type Told = Map<string, Promise<StopReply | undefined>>;

/**
 * It listens, and holds the lease, in two places: beside the journal, and in the registry. Either folder may be deleted
 * under a running robot, and a process with another THEA_RUNTIME_DIR shares only the first.
 */
export class PeerGroup {
  readonly peers: Peers;
  /** Why this process is not in the registry, if it is not. */
  unlisted?: string;
  readonly #registration: Registration;
  readonly #leases: [beside: Lock, listed: Lock];
  #wanted: Lock;
  #stopRelisting?: () => void;

  constructor(robotDir: string, listing: Listing) {
    this.peers = new Peers(join(robotDir, 'live'));
    this.#registration = new Registration(listing, this.peers.id);
    this.#leases = [new Lock(this.peers, 'lease'), new Lock(this.#registration.peers, 'lease')];
    this.#wanted = this.#leases[0];
  }

  get hasLease(): boolean {
    return this.#leases[0].taken;
  }

  /** For a process that runs the robot. The robot still runs if this fails. */
  async list(listener: Obey): Promise<void> {
    const relist = (): Promise<unknown> =>
      this.#registration.join(listener).then(
        () => (this.unlisted = undefined),
        (error: unknown) => (this.unlisted = messageOf(error)),
      );
    await relist();
    await this.#registration.peers.sweep().catch(() => {});
    this.#stopRelisting ??= unrefInterval(() => void relist(), RELIST_MS);
  }

  /** Takes it in both places, or in neither. */
  async tryLease(): Promise<boolean> {
    for (const lease of this.#stopRelisting && !this.unlisted ? this.#leases : this.#leases.slice(0, 1)) {
      if (await lease.tryTake()) continue;
      this.#wanted = lease;
      await this.releaseLease();
      return false;
    }
    return true;
  }

  async releaseLease(): Promise<void> {
    for (const lease of this.#leases.toReversed()) await lease.release();
  }

  /** Resolves when whoever last kept this process from the lease has let go, or on an abort. */
  leaseChanged(signal: AbortSignal): Promise<void> {
    return this.#wanted.changed(signal);
  }

  /** Whose name is on the lease. That process may be dead. */
  holder(): Promise<string | undefined> {
    return this.#leases[0].holder();
  }

  /** The live process that has the lease. One that has been stopped gets until the abort to let go. */
  async owner(signal: AbortSignal): Promise<string | undefined> {
    for (const lease of this.#leases) {
      if (!(await lease.liveHolder().catch(() => undefined))) continue;
      await lease.changed(signal);
      const owner = await lease.liveHolder();
      if (owner) return owner;
    }
    return undefined;
  }

  /** Tells each other process that has not been told, and resolves to the replies of all that have. */
  async tell(command: RobotCommand, told: Told, reason?: string, waitMs = 0): Promise<StopReply[]> {
    for (const peers of [this.#registration.peers, this.peers])
      for (const peer of await peers.others().catch(() => [])) {
        if (told.has(peer)) continue;
        const answer = peers.send(peer, command, reason, waitMs);
        told.set(
          peer,
          answer.then((said) => (said === 'dead' ? undefined : { ...said, pid: pidOf(peer) })),
        );
      }
    return (await Promise.all(told.values())).filter((reply) => reply !== undefined);
  }

  /** A socket is served in order, so once this process has answered itself, it has heard all that came before. */
  async drainCommands(): Promise<void> {
    const places = [this.peers, this.#registration.peers];
    await Promise.all(places.map((peers) => peers.send(peers.id, 'ping', undefined, PING_TIMEOUT_MS)));
  }

  async leave(): Promise<void> {
    this.#stopRelisting?.();
    await this.releaseLease().catch(() => {});
    await Promise.all([this.peers.leave(), this.#registration.peers.leave()]);
  }
}
