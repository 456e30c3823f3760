/** Puts the hardware into the rest chart, and runs that chart for a process that only halts. */
import { createActor, type EventObject, fromCallback, fromPromise, waitFor } from 'xstate';
import { restMachine } from '../../machines/rest.ts';
import type { Config, Driver, Proof, RobotPort } from '../../protocols/index.ts';
import { unrefInterval } from '../timing.ts';
import { Hardware } from './hardware.ts';
import { REPEAT_HALT_MS } from './rest-monitor.ts';

/** What the rest chart's actors use of a robot. */
export interface Haltable extends RobotPort {
  readonly hardware: Hardware;
  /** Only the hardware can speak for the motion, so a halt with no driver fails. */
  readonly needsDriver: boolean;
}

const hardwareOf = (robot: RobotPort): Hardware => (robot as Haltable).hardware;

export const reminder = fromCallback<EventObject, RobotPort>(({ sendBack }) =>
  unrefInterval(() => sendBack({ type: 'remind' }), REPEAT_HALT_MS),
);

export const restChart = restMachine.provide({
  actors: {
    hardware: fromPromise(({ input }) => hardwareOf(input).halt(input as Haltable)),
    stillness: fromPromise(async ({ input: { robot, again }, signal }) => {
      const hardware = hardwareOf(robot);
      const shown = await hardware.monitor.prove(signal, again);
      return shown === 'moving' ? shown : hardware.proofWith(shown);
    }),
    lateStillness: fromPromise(async ({ input, signal }) =>
      hardwareOf(input).proofWith(await hardwareOf(input).monitor.proveLate(signal)),
    ),
    reminder,
  },
});

/** A robot's drivers in a process that runs no Task. It sends no heartbeat, which would hide the silence of one that does. */
export function haltableOf(drivers: Driver[], { robot }: Config): Haltable {
  const hardware = new Hardware(robot, async () => true);
  for (const driver of drivers) hardware.attach(driver);
  return { hardware, needsDriver: true, note: () => hardware.haltQuietly() };
}

/**
 * Halts again and again, until a halt is confirmed or has failed past its deadline. `mayBeMoving`: another process has
 * left a motion open. It rejects with the last doubt.
 */
export async function haltAndProve(
  drivers: Driver[],
  config: Config,
  mayBeMoving: boolean,
): Promise<{ proof: Proof; why?: string }> {
  const robot = haltableOf(drivers, config);
  const { hardware } = robot;
  const timeoutMs = config.safety.halt_timeout_sec * 1000;
  const unwatch = hardware.monitor.watch();
  if (mayBeMoving) hardware.monitor.beginMotion({ own: false });
  hardware.beginHalt();
  const deadline = performance.now() + timeoutMs - REPEAT_HALT_MS;
  const actor = createActor(restChart, { input: { robot, timeoutMs, toolRunning: false, mode: 'insist' } }).start();
  // No timer of a chart that waits for its reminder would keep this process alive.
  const alive = setInterval(() => {}, REPEAT_HALT_MS);
  const { context } = await waitFor(
    actor,
    (snapshot) => snapshot.matches('still') || (snapshot.matches('waiting') && performance.now() >= deadline),
  ).finally(() => (actor.stop(), unwatch(), clearInterval(alive)));
  if (!context.proof) throw new Error(hardware.doubt ?? 'halt() did not answer in time');
  return { proof: context.proof, why: hardware.unproven };
}
