/** The keeper's process. It connects to the robot, and hands Thea's messages to the keeper chart. */
import { type Actor, createActor, fromPromise, toPromise } from 'xstate';
import { type Haltable, haltableOf, reminder, restChart } from '../../actors/hardware-driver/rest.ts';
import { sleep } from '../../actors/timing.ts';
import { keeperMachine } from '../../machines/keeper.ts';
import { messageOf } from '../../protocols/errors.ts';
import type { Reached } from '../../protocols/index.ts';
import type { FromKeeper, KeeperSetup, Reach, ToKeeper } from './messages.ts';

const GOODBYE_MS = 1000;

let keeper: Actor<typeof keeperMachine> | undefined;
let reaching: Promise<Reached> | undefined;

function tell(message: FromKeeper): void {
  if (process.connected) process.send!(message, () => {});
}

async function connect(orders: KeeperSetup, { hardware }: Haltable): Promise<Reached> {
  const reached = await ((await import(orders.reach)) as Reach).reach(orders);
  if (!reached.drivers.length) throw new Error('there is no driver that it can reach');
  for (const driver of reached.drivers) hardware.attach(driver);
  return reached;
}

async function leave(): Promise<never> {
  await Promise.race([reaching?.then((reached) => reached.close()).catch(() => {}), sleep(GOODBYE_MS)]);
  process.exit();
}

function start({ orders, silenceMs }: ToKeeper & { type: 'orders' }): void {
  const robot = haltableOf([], orders.config);
  const input = { robot, timeoutMs: orders.config.safety.halt_timeout_sec * 1000, toolRunning: false };
  const chart = keeperMachine.provide({
    actors: {
      reminder,
      drain: fromPromise(() => new Promise<void>((resolve) => setImmediate(resolve))),
      insist: fromPromise(({ signal }) => {
        robot.hardware.beginHalt();
        const rest = createActor(restChart, { input: { ...input, mode: 'insist' } });
        signal.addEventListener('abort', () => rest.stop());
        return toPromise(rest.start());
      }),
    },
  });
  keeper = createActor(chart, { input: { robot, silenceMs, report: () => tell({ type: 'fired' }) } });
  keeper.subscribe({ complete: () => void leave() });
  keeper.start();
  (reaching = connect(orders, robot)).then(
    () => tell({ type: 'ready' }),
    (error: unknown) => tell({ type: 'ready', problem: messageOf(error) }),
  );
}

process.title = 'thea-keeper';
// A service manager signals every process of a unit. This one leaves when Thea has.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGTSTP']) process.on(signal, () => {});
// A factory's stray error must not end the one thing that can still stop the robot.
process.on('uncaughtException', () => {});

process.on('message', (message: ToKeeper) => {
  if (message.type === 'orders') return start(message);
  keeper?.send({ type: message.type });
  if (message.type === 'guard') tell({ type: 'guarding', id: message.id });
});

/** Messages that came while this file was loading are handed over first. */
const onGone = (): void => void sleep(0).then(() => (keeper ? keeper.send({ type: 'gone' }) : leave()));

if (process.connected) process.once('disconnect', onGone);
else onGone();
