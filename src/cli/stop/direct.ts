/** The halt of `thea stop` itself, for a robot that no Thea answers for. */
import { insist } from '../../actors/driver/insist.ts';
import type { Config, Driver, Proof, Reached } from '../../protocols/index.ts';
import { messageOf, redactor, weakest, witnessesOf } from '../../protocols/index.ts';
import { reachEach } from '../../runtime/parts/reach.ts';
import type { FileStore } from '../../store/journal/file-store.ts';
import { REASON } from './early.ts';
import type { Halt } from './report.ts';

/** This process has no lease, so its halt closes no intent and clears no latch. No part waits for another. */
export async function haltDirectly(store: FileStore, config: Config, factory: string | undefined): Promise<Halt> {
  const by = 'this command';
  const parts: Promise<Reached>[] = factory
    ? [import('../../runtime/deployment/factory-reach.ts').then(({ reach }) => reach({ reach: '', config, factory }))]
    : reachEach(config, true);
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
        return await insist(part.drivers, config, AbortSignal.timeout(config.safety.halt_timeout_sec * 1000));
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
  const proof = weakest(
    outcomes.flatMap((outcome) => (outcome as PromiseFulfilledResult<Proof | undefined>).value ?? []),
  );
  note('confirmed', REASON, proof);
  return { by, status: 'confirmed', proof, own_server: asked.flatMap(witnessesOf).some(({ ownServer }) => ownServer) };
}
