/** The halt of `thea stop` itself, for a robot that no Thea answers for. */
import { haltAndProve } from '../../actors/hardware-driver/rest.ts';
import { redactor } from '../../config/secrets.ts';
import { type Config, type Driver, messageOf, type Proof, weakest, witnessesOf } from '../../protocols/index.ts';
import type { FileStore } from '../../store/journal/file-store.ts';
import { openRobot } from '../open-robot.ts';
import { REASON } from './early.ts';
import type { Halt } from './report.ts';

/** This process has no lease, so its halt closes no intent and clears no latch. No part waits for another. */
export async function haltDirectly(
  store: FileStore,
  config: Config,
  factory: string | undefined,
  mayBeMoving: boolean,
): Promise<Halt> {
  const by = 'this command';
  const parts = await openRobot(config, { access: 'halt', factory, learn: true });
  const note = (status: 'requested' | 'confirmed' | 'unconfirmed', reason = REASON, proof?: Proof): void =>
    void store.append({ type: 'halt', status, reason, proof }).catch(() => {});
  const asked: Driver[] = [];
  const outcomes = await Promise.allSettled(
    parts.map(async (reaching) => {
      const part = await reaching;
      try {
        if (!part.drivers.length) return undefined;
        if (!asked.length) note('requested');
        asked.push(...part.drivers);
        return await haltAndProve(part.drivers, config, mayBeMoving);
      } finally {
        await part.close().catch(() => {});
      }
    }),
  );
  const failures = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? [messageOf(outcome.reason)] : []));
  const why = redactor(config)(failures.join('; '));
  if (!asked.length) return why ? { by, status: 'unreachable', reason: why } : { by, status: 'no_driver' };
  if (why) {
    note('unconfirmed', `${REASON}, and the halt was not confirmed: ${why}`);
    return { by, status: 'unconfirmed', reason: why };
  }
  const proven = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' && outcome.value) || []);
  const proof = weakest(proven.map((each) => each.proof));
  note('confirmed', REASON, proof);
  const own_server = asked.flatMap(witnessesOf).some(({ ownServer }) => ownServer);
  return {
    by,
    status: 'confirmed',
    proof,
    unproven: redactor(config)(proven.find(({ why: each }) => each)?.why),
    own_server,
  };
}
