import type { Config, Driver, Proof } from '../../protocols/index.ts';
import { sleep, within } from '../timing.ts';
import { Hardware, REPEAT_HALT_MS } from './hardware.ts';

/**
 * For a process that has borrowed a robot's drivers and runs no Task. It sends one halt after another, without waiting
 * for their answers, until one that was sent after `atLeastMs` is confirmed. On an abort, it rejects with the last doubt.
 */
export async function insist(
  drivers: Driver[],
  { robot, safety }: Config,
  signal: AbortSignal,
  atLeastMs = 0,
): Promise<Proof> {
  const hardware = new Hardware(robot, async () => true);
  const detachers = drivers.map((driver) => hardware.attach(driver));
  const done = new AbortController();
  const over = AbortSignal.any([signal, done.signal]);
  const enoughAt = performance.now() + atLeastMs;
  let proof: Proof | undefined;
  for (; !over.aborted; await sleep(REPEAT_HALT_MS, over)) {
    const counts = performance.now() >= enoughAt;
    within(safety.halt_timeout_sec * 1000, done.signal, async (own) => {
      await hardware.halt();
      if (!counts) return;
      proof = await hardware.prove(own);
      done.abort();
    }).catch(() => {});
  }
  done.abort();
  for (const detach of detachers) detach();
  if (proof) return proof;
  throw new Error(hardware.failure ?? 'halt() did not answer in time');
}
