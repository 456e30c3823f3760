import { createActor, fromCallback } from 'xstate';
import type { DriverReply } from '../../protocols/loop.ts';
import { within } from '../timing.ts';
import type { Robot } from './robot.ts';

/** It only backs up the rest chart's own deadlines. */
const HALT_MS = 600_000;

/**
 * For a person who is to reach in: takes the lease as a Task would, halts the robot, and keeps both until `work` has
 * ended. It rejects, and `work` does not start, unless that halt is confirmed.
 */
export async function whileReserved<T>(
  robot: Robot,
  { timeoutMs, signal, onQueued }: { timeoutMs: number; signal: AbortSignal; onQueued: () => void },
  work: () => Promise<T>,
): Promise<T> {
  const { run, leave } = robot.enterAsGuest('a person is to reach in');
  let hear: (reply: DriverReply) => void;
  const from = createActor(fromCallback<DriverReply>(({ receive }) => receive((reply) => hear(reply)))).start();
  const ask = (type: 'acquire' | 'halt'): Promise<DriverReply> =>
    within(type === 'halt' ? HALT_MS : timeoutMs, signal, () => {
      return new Promise((resolve) => {
        hear = (reply) => (reply.type === 'queued' ? onQueued() : resolve(reply));
        robot.actor.send({ type, run, from });
      });
    });
  try {
    let reply = await ask('acquire');
    if (reply.type === 'refused' && reply.kind === 'robot_recovered') reply = await ask('acquire');
    if (reply.type === 'granted') reply = await ask('halt');
    if (reply.type !== 'halted' || !reply.confirmed) throw new Error(robot.warning ?? 'Its journal cannot be used.');
    // A kill must not leave this halt unconfirmed in the journal.
    await robot.store.flush?.();
    return await work();
  } finally {
    hear = () => {};
    robot.actor.send({ type: 'release', run, from, broken: false });
    leave();
  }
}
