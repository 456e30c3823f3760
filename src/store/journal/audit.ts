import { open } from 'node:fs/promises';
import { ifPresent } from '../../protocols/errors.ts';
import { HEAD, linesOf, type Link, readHead, unseal } from './chain.ts';
import type { Journal } from './journal.ts';

export interface Audit {
  /** Entries that were found sound, counted from the first. */
  entries: number;
  /** The hash of the last of them. */
  tip: string;
  /** The first thing that is wrong. */
  fault?: { entry: number; problem: string };
  notes: string[];
}

/** Follows the whole chain, and compares its end with the head. It writes nothing, and may run beside a writer. */
export async function auditJournal(journal: Journal): Promise<Audit> {
  const file = await ifPresent(open(journal.path, 'r'));
  const audit: Audit = { entries: 0, tip: '', notes: [] };
  const fault = (entry: number, problem: string): Audit => ({ ...audit, fault: { entry, problem } });
  try {
    const begun = Boolean((await file?.stat())?.size);
    const head = await readHead(journal.dir);
    if (head === 'missing' && !begun) return audit;
    const promised = typeof head === 'string' ? 0 : head.seq;
    let torn = false;
    for await (const { text, whole } of linesOf(file, 0)) {
      const seq = audit.entries + 1;
      if (torn) return fault(seq, `entry ${seq} was changed`);
      const link = whole ? unseal<Link>(text, journal.path) : undefined;
      if (!link && seq <= promised) return fault(seq, `entry ${seq} was ${whole ? 'changed' : 'cut short'}`);
      torn = !link;
      if (!link) continue;
      if (link.seq > seq) return fault(seq, `entry ${seq} was removed or moved: entry ${link.seq} is in its place`);
      if (link.seq < seq) return fault(seq, `a copy of entry ${link.seq} was put in the place of entry ${seq}`);
      if (link.prev !== audit.tip) {
        const first = Math.max(1, seq - 1);
        return fault(first, `entry ${first} or ${first + 1} was changed and hashed anew: they no longer link`);
      }
      if (typeof head === 'object' && seq === head.seq && link.hash !== head.tip)
        return fault(seq, `entry ${seq} was changed and hashed anew, perhaps with entries before it`);
      if (link.set_aside) audit.notes.push(`This journal began when a damaged one was set aside as ${link.set_aside}.`);
      Object.assign(audit, { entries: seq, tip: link.hash });
    }
    const seq = audit.entries + 1;
    if (typeof head === 'string')
      return fault(seq, `${HEAD} is ${head}, so entries from ${seq} on may have been removed`);
    if (seq <= promised)
      return fault(seq, `entry ${seq} was removed${seq < promised ? `, and so was the rest, up to ${promised}` : ''}`);
    if (torn) audit.notes.push('The last line is torn, as a crash leaves it. The next entry will replace it.');
    return audit;
  } finally {
    await file?.close();
  }
}
