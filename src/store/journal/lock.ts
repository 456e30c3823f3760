import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { sleep } from '../../actors/timing.ts';
import { codeOf } from '../../protocols/errors.ts';
import type { Peers } from './peers.ts';

const POLL_MS = 10;

/**
 * A lock between processes: a folder with one file, named for its holder. It is taken by renaming a folder of one's
 * own onto it, which the kernel allows only while it is absent or empty. A dead holder's file is removed by that
 * holder's name, so someone who is late in doing so cannot remove a successor's.
 */
export class Lock {
  readonly #peers: Peers;
  readonly #path: string;
  readonly #claim: string;
  #claimed = false;
  #taken = false;

  constructor(peers: Peers, name: string) {
    this.#peers = peers;
    this.#path = join(peers.dir, name);
    this.#claim = join(peers.dir, `${peers.id}.${name}`);
  }

  get taken(): boolean {
    return this.#taken;
  }

  /** Whose name is on it. That process may be dead. */
  async holder(): Promise<string | undefined> {
    const names = await readdir(this.#path).catch((error) => (codeOf(error) === 'ENOENT' ? [] : Promise.reject(error)));
    // A file manager may have left a dot-file. It is cleared away, but never taken for the holder beside it.
    return names.sort((a, b) => Number(a.startsWith('.')) - Number(b.startsWith('.')))[0];
  }

  async liveHolder(): Promise<string | undefined> {
    const holder = await this.holder();
    return holder !== undefined && (await this.#peers.lives(holder)) ? holder : undefined;
  }

  /** Takes it, unless a live process has it. The caller must have joined the peers. */
  async tryTake(): Promise<boolean> {
    if (this.#taken && (await this.holder()) === this.#peers.id) return true;
    this.#taken = false;
    for (let attempt = 0; attempt < 4; attempt++) {
      if (!this.#claimed) {
        await mkdir(this.#claim, { recursive: true, mode: 0o700 });
        await writeFile(join(this.#claim, this.#peers.id), '', { mode: 0o600 });
        this.#claimed = true;
      }
      try {
        await rename(this.#claim, this.#path);
        this.#claimed = false;
        return (this.#taken = true);
      } catch (error) {
        if (codeOf(error) === 'ENOENT') this.#claimed = false;
        else if (!['ENOTEMPTY', 'EEXIST'].includes(codeOf(error))) throw error;
      }
      const holder = await this.holder();
      if (holder === undefined) continue;
      if (holder !== this.#peers.id && (await this.#peers.lives(holder))) return false;
      await rm(join(this.#path, holder), { force: true });
    }
    return false;
  }

  /** Resolves when the present holder has let go or died, or on an abort. */
  async changed(signal: AbortSignal): Promise<void> {
    const holder = await this.holder();
    if (holder === undefined) return;
    do await sleep(POLL_MS, signal);
    while (!signal.aborted && (await this.#peers.lives(holder)) && (await this.holder()) === holder);
  }

  async release(): Promise<void> {
    if (!this.#taken) return;
    if ((await this.holder()) === this.#peers.id) {
      // The folder is kept for the next time, when the disk may have no room for a new one.
      await rename(this.#path, this.#claim).then(
        () => (this.#claimed = true),
        () => rm(join(this.#path, this.#peers.id), { force: true }),
      );
    }
    this.#taken = false;
  }
}
