/** What an operator is told about the robot. */
import type { Intent, Proof } from '../../protocols/index.ts';

export const PROOFS: Record<Proof, string> = {
  sensors: 'The robot stands still. Its sensors confirm it.',
  driver: 'The robot stands still. Its driver says so, and no sensor confirms it.',
  none: 'Thea has ended its commands, but nothing confirms that the robot has stopped. Look at it.',
};

/** `why` says what stands in the way of a better proof. */
export const proofInWords = (proof: Proof, why?: string): string =>
  proof === 'none' && why ? `${PROOFS.none} The reason: ${why.replace(/\.$/, '')}.` : PROOFS[proof];

export const unwrittenMessage = (why: string): string =>
  `The hold was NOT recorded, so a Thea that starts now could move the robot: ${why}.`;

export const heldMessage = (reason: string): string =>
  `The robot is held: ${reason}. No motion will start until someone sends /resume or runs \`thea recover\`.`;

export const latchedMessage = (reason: string): string =>
  `The robot is latched: ${reason}. Make sure that it has stopped, then run \`thea recover\`.`;

export const restedMessage = (reason: string, proof: Proof): string =>
  `The robot is latched: ${reason}. A later halt was answered. ${PROOFS[proof]} Run \`thea recover\` when it is safe.`;

export function describeInterrupted({ name, arguments: input }: Intent): string {
  return `Thea stopped while ${name} ${JSON.stringify(input)} was running. It may have partly happened: its outcome is unknown, and it will not be run again.`;
}

export const OUT_OF_REACH =
  'Another Thea died in mid-motion, and this one cannot halt what it started. Check the robot, and use its emergency stop.';
