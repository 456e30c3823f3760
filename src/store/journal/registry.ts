/**
 * The running robots of this user, wherever their state folders are, and also when one has been deleted. A stop loads
 * this before all else, so it imports nothing heavy.
 */
import { createHash } from 'node:crypto';
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Obey, StopReply } from '../../protocols/index.ts';
import { Peers, pidOf } from './peers.ts';

const VERSION = 1;
const UID = process.geteuid?.() ?? 0;

/** What a process says of the robot that it runs. */
export interface Listing {
  id: string;
  state_dir: string;
  /** The configuration file, if the launcher started it. */
  config?: string;
  /** With these, a stop from elsewhere can load its driver. */
  env?: string;
  factory?: string;
  /** The keys of the addresses that its halt reaches. */
  addresses?: string[];
  halt_timeout_sec: number;
}

export interface Running extends Listing {
  /** The folder of this robot's processes, which is the same for all of them. */
  dir: string;
  peer: string;
}

let origin: Pick<Listing, 'config' | 'env' | 'factory' | 'addresses'> = {};

/** Says which file the robots of this process come from. A factory builds them, and does not know. */
export function launchedFrom(source: typeof origin): void {
  origin = source;
}

/** Not under XDG_RUNTIME_DIR or TMPDIR, which differ between a login, a service and cron. */
const rootPath = (): string => resolve(process.env.THEA_RUNTIME_DIR || `/tmp/thea-harness-${UID}`);

/** Throws for a folder in which another user could plant a robot. */
export function runtimeDir({ create = false } = {}): string {
  const named = process.env.THEA_RUNTIME_DIR;
  const dir = rootPath();
  if (create) mkdirSync(dir, { recursive: true, mode: 0o700 });
  const found = (named ? statSync : lstatSync)(dir, { throwIfNoEntry: false });
  if (found && !(found.isDirectory() && found.uid === UID && (named || !(found.mode & 0o077))))
    throw new Error(`${dir} is not a private folder of this user. Remove it, or set THEA_RUNTIME_DIR to another`);
  return dir;
}

export const keyOf = (...parts: unknown[]): string =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 16);

/** A path without its links, as far as it exists. */
export function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}

/** The processes of one robot, as the registry has them. */
export class Registration {
  readonly peers: Peers;
  readonly #listing: Listing;

  constructor(listing: Listing, peer: string) {
    this.#listing = { ...listing, state_dir: realPath(resolve(listing.state_dir)), ...origin };
    this.peers = new Peers(join(rootPath(), 'robots', keyOf(this.#listing.state_dir, listing.id)), peer);
  }

  /** Also mends what a cleaner of old files has removed. */
  async join(listener: Obey): Promise<void> {
    runtimeDir({ create: true });
    await this.peers.join(listener);
    const file = join(this.peers.dir, `${this.peers.id}.json`);
    if (!existsSync(file)) writeFileSync(file, JSON.stringify({ version: VERSION, ...this.#listing }), { mode: 0o600 });
  }
}

/** Every process that is listed. One that was killed stays listed until its robot next starts. */
export function listed(): Running[] {
  const root = join(runtimeDir(), 'robots');
  const names = (dir: string): string[] => (existsSync(dir) ? readdirSync(dir) : []);
  return names(root).flatMap((robot) => {
    const dir = join(root, robot);
    return names(dir).flatMap((name) => {
      try {
        if (!name.endsWith('.json')) return [];
        const listing = JSON.parse(readFileSync(join(dir, name), 'utf8')) as Listing;
        return [{ ...listing, dir, peer: name.slice(0, -'.json'.length) }];
      } catch {
        // It is leaving, or has only begun to start, and will read the journal.
        return [];
      }
    });
  });
}

export async function running(among = listed()): Promise<Running[]> {
  const lives = await Promise.all(among.map(({ dir, peer }) => new Peers(dir).lives(peer)));
  return among.filter((_, index) => lives[index]);
}

/** Resolves to nothing if that process is dead. */
export async function tellToStop(
  { dir, peer }: Running,
  reason: string,
  waitMs: number,
): Promise<StopReply | undefined> {
  const answer = await new Peers(dir).send(peer, 'stop', reason, waitMs);
  return answer === 'dead' ? undefined : { ...answer, pid: pidOf(peer) };
}
