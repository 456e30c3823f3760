/** What `thea stop` says of one robot, and whether it may say that the robot has stopped. */
import { describeInterrupted, PROOFS, unwrittenMessage } from '../../actors/hardware-driver/notices.ts';
import type { StopReply } from '../../protocols/index.ts';
import type { Survey } from '../../store/journal/file-store.ts';

/** `unreachable`: the driver could not be loaded, so nothing was sent. */
export type Halt = Omit<StopReply, 'pid' | 'status'> & { by: string; status: StopReply['status'] | 'unreachable' };

export interface Report {
  lines: string[];
  /** The robot is held, and nothing suggests that it still moves. */
  calm: boolean;
}

export function report(id: string, halts: Halt[], found: Survey | undefined, unwritten: string | undefined): Report {
  const inFlight = found?.owner === undefined ? (found?.open_intents ?? []) : [];
  const latched = found?.condition === 'latched';
  const failed = halts.some(({ status, proof, moved }) =>
    status === 'no_driver' ? moved : status !== 'confirmed' || proof === 'none',
  );
  // A motion that an earlier process left open was sent to that process's copy of a server.
  const reachedAll = halts.some(({ status, own_server }) => status === 'confirmed' && !own_server);
  const mayMove = failed || (!reachedAll && (latched || inFlight.length > 0));

  const lines = halts.map((halt) => describeHalt(halt, mayMove));
  if (!halts.length) lines.push('No halt was sent, so none is confirmed: this command was given no driver for it.');
  lines.push(...inFlight.map(describeInterrupted));
  if (latched) lines.push(`Robot "${id}" is latched until \`thea recover\`: ${found.reason}.`);
  else if (!unwritten) lines.push(`Robot "${id}" is held until someone sends /resume or runs \`thea recover\`.`);
  else lines.push(unwrittenMessage(unwritten));
  if (mayMove) lines.push('The robot may still be moving. Use its emergency stop.');
  return { lines, calm: !mayMove && !unwritten };
}

export function describeHalt(
  { by, status, reason, proof = 'driver', unproven, moved, own_server }: Halt,
  mayMove: boolean,
): string {
  if (status === 'unreachable') return `No halt was sent, because the driver could not be loaded: ${reason}`;
  if (status === 'no_driver')
    return `No hardware was halted by ${by}: it has no driver. ${moved ? PROOFS.none : 'It runs no motion.'}`;
  if (status !== 'confirmed') return `Halt NOT confirmed by ${by}: ${reason ?? 'it did not answer'}.`;
  if (proof === 'none')
    return `Halt NOT confirmed by ${by}: ${(unproven ?? 'nothing shows that the robot has stopped').replace(/\.$/, '')}.`;
  if (!mayMove) return `Halt confirmed by ${by}. ${PROOFS[proof]}`;
  const copy = ", to a copy of the server that knows nothing of another process's motion";
  const seen =
    proof === 'sensors' && !own_server ? ' The positions stood still, but another process may yet move it.' : '';
  return `A halt was sent by ${by}${own_server ? copy : ''}.${seen}`;
}
