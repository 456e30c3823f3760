import type { RobotRecord } from '../../protocols/index.ts';
import type { Head } from './chain.ts';
import { DamagedJournal, type Journal } from './journal.ts';
import type { Peers } from './peers.ts';

/** `head` is absent when the journal is damaged. */
export type Look = RobotRecord & { head?: Head };

/** The robot's condition, from its journal and from who is alive. To the holder of the lease, an open intent is an orphan. */
export async function look(journal: Journal, peers: Peers, hasLease: boolean): Promise<Look> {
  try {
    let head = await journal.read();
    const dead = await peers.deadAmong(head.standing.halting.map(({ by }) => by));
    // It may have confirmed its halt, and only then exited.
    if (dead.length) head = await journal.read();
    const { latched, held, open, halting } = head.standing;
    const cut = halting.find(({ by }) => dead.includes(by));
    const latch = latched ?? (cut && `${cut.reason}, and Thea exited before the halt was confirmed`);
    const found = { head, open_intents: open.map(({ intent }) => intent) };
    if (latch !== undefined) return { ...found, condition: 'latched', reason: latch };
    if (hasLease && open.length) return { ...found, condition: 'orphaned' };
    return held === undefined ? { ...found, condition: 'clear' } : { ...found, condition: 'held', reason: held };
  } catch (error) {
    if (error instanceof DamagedJournal) return { condition: 'latched', reason: error.message };
    throw error;
  }
}
