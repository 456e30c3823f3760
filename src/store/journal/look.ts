import type { RobotRecord } from '../../protocols/index.ts';
import { conditionOf } from '../../protocols/journal-state.ts';
import type { Head } from './chain.ts';
import { DamagedJournal, type Journal } from './journal.ts';
import type { Peers } from './peers.ts';

/** `head` is absent when the journal is damaged. */
export type Look = RobotRecord & { head?: Head };

/** The robot's condition, from its journal and from who is alive. */
export async function look(journal: Journal, peers: Peers, hasLease: boolean): Promise<Look> {
  try {
    let head = await journal.read();
    const dead = await peers.deadAmong(head.standing.halting.map(({ by }) => by));
    // It may have confirmed its halt, and only then exited.
    if (dead.length) head = await journal.read();
    return { head, ...conditionOf(head.standing, dead, hasLease) };
  } catch (error) {
    if (error instanceof DamagedJournal) return { condition: 'latched', reason: error.message };
    throw error;
  }
}
