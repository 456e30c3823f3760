/** The keeper: a process that does nothing but halt the robot, when Thea dies or falls silent with a motion call open. */
import { insist } from '../../actors/driver/insist.ts';
import { sleep } from '../../actors/timing.ts';
import { messageOf } from '../../protocols/errors.ts';
import type { FromKeeper, Orders, Reach, ToKeeper } from './messages.ts';

/** A command that Thea sent as it died may reach the robot after the first halts. */
const SHORTEST_HALTING_MS = 1000;
/** How long it goes on trying once Thea has gone. */
const OUTLIVE_MS = 30_000;
const GOODBYE_MS = 1000;

let reaching: Promise<{ orders: Orders } & Awaited<ReturnType<Reach['reach']>>> | undefined;
let silenceMs = 0;
let guarding = false;
let heardAt = 0;
let firing: AbortController | undefined;

function tell(message: FromKeeper): void {
  if (process.connected) process.send!(message, () => {});
}

async function connect(orders: Orders): NonNullable<typeof reaching> {
  const reached = await ((await import(orders.reach)) as Reach).reach(orders);
  if (!reached.drivers.length) throw new Error('there is no driver that it can reach');
  return { ...reached, orders };
}

async function fire(): Promise<void> {
  firing?.abort();
  const own = (firing = new AbortController());
  await reaching
    ?.then(({ drivers, orders }) => insist(drivers, orders.config, own.signal, SHORTEST_HALTING_MS))
    .catch(() => {});
  own.abort();
}

function listen(): void {
  if (!guarding || firing || performance.now() - heardAt < silenceMs) return;
  void fire();
  tell({ type: 'fired' });
}

process.title = 'thea-keeper';
// A service manager signals every process of a unit. This one leaves when Thea has.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGTSTP']) process.on(signal, () => {});
// A factory's stray error must not end the one thing that can still stop the robot.
process.on('uncaughtException', () => {});

process.on('message', (message: ToKeeper) => {
  heardAt = performance.now();
  if (message.type === 'orders') {
    ({ silenceMs } = message);
    // After whatever is waiting in the pipe has been read, in case it was this process that stalled.
    setInterval(() => setImmediate(listen), silenceMs / 20);
    (reaching = connect(message.orders)).then(
      () => tell({ type: 'ready' }),
      (error: unknown) => tell({ type: 'ready', problem: messageOf(error) }),
    );
  } else if (message.type === 'guard') {
    guarding = true;
    if (firing?.signal.aborted) firing = undefined;
    tell({ type: 'guarding', id: message.id });
  } else if (message.type === 'rest') {
    guarding = false;
    firing?.abort();
    firing = undefined;
  }
});

async function leave(): Promise<never> {
  // Messages that came while this file was loading are handed over first.
  await sleep(0);
  if (guarding) await Promise.race([fire(), sleep(OUTLIVE_MS)]);
  await Promise.race([reaching?.then((reached) => reached.close()).catch(() => {}), sleep(GOODBYE_MS)]);
  process.exit();
}

if (process.connected) process.once('disconnect', () => void leave());
else void leave();
