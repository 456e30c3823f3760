/**
 * A robot's controller, which keeps its own record. It runs in the test, and Thea in another process. It goes on moving
 * when its caller dies, and coasts after a halt.
 */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { robotOf } from '../rest/robot.ts';

const COAST_MS = 120;

export async function startController(quirks: object = {}) {
  const robot = {
    x: 0,
    speed: 0,
    movedAt: 0,
    record: [] as { at: number; command: string; body: any }[],
    /** What the next halts do in place of `halts`. */
    next: [] as any[],
    /** `waits` answers at rest, `hasty` at once. `deaf` ends the call and not the motion. Anything else is the answer. */
    halts: 'waits' as any,
    watchdogMs: Infinity,
    /** What a drive that was cut short answers. */
    cutShort: { success: false, reason: 'It was stopped.' } as any,
    jitter: 0,
    /** A generated robot, which then does the moving, the halting and the sensing. */
    generated: undefined as ReturnType<typeof robotOf> | undefined,
    /** How long a drive is planned before it sets off. A halt does not end that. */
    planMs: 0,
    wall: 100,
    verdicts: [] as any[],
    judgeMs: 0,
    ...quirks,
  };
  let [wanted, cruise, endsAt, fedAt, tickedAt, awayUntil, readings] = [0, 0, Infinity, 0, Date.now(), 0, 0];
  let endCall: ((answer: unknown) => void) | undefined;

  function brake(answer: unknown) {
    wanted = 0;
    endCall?.(answer);
  }
  function tick() {
    if (robot.generated) return void ({ speed: robot.speed, movedAt: robot.movedAt } = robot.generated.record());
    const now = Date.now();
    const ms = now - tickedAt;
    tickedAt = now;
    robot.x += (robot.speed * ms) / 1000;
    if (robot.speed) robot.movedAt = now;
    if (wanted && now >= endsAt) brake({ success: true, arrived: true });
    if (wanted && now - fedAt > robot.watchdogMs) brake(robot.cutShort);
    robot.speed = wanted || Math.max(0, robot.speed - (cruise * ms) / COAST_MS);
  }
  const atRest = async () => {
    while (robot.speed) await sleep(5);
  };
  function setOff({ speed_m_s = 0.2, seconds = 600 }) {
    robot.speed = wanted = cruise = speed_m_s;
    [endsAt, fedAt] = [Date.now() + seconds * 1000, Date.now()];
  }

  const commands: Record<string, (body: any) => unknown> = {
    async drive(body) {
      if (robot.planMs) await sleep(robot.planMs);
      setOff(body);
      return new Promise((resolve) => (endCall = resolve));
    },
    roll: async (body) => (setOff(body), await sleep(40), { success: true, run_id: 'roll' }),
    async halt() {
      const how = robot.next.length ? robot.next.shift() : robot.halts;
      if (how === 'throws') throw new Error('the bus is down');
      if (how === 'hangs') return new Promise(() => {});
      if (how === 'pauses') setTimeout(() => setOff({}), 1500).unref();
      if (how === 'deaf') endCall?.(robot.cutShort);
      else if (['waits', 'hasty', 'pauses'].includes(how)) brake(robot.cutShort);
      else return how;
      if (how === 'waits') await atRest();
      return { success: true };
    },
    heartbeat: () => ((fedAt = Date.now()), { success: true }),
    positions: () => ({ x: robot.x + robot.jitter * Math.sin(++readings * 2.4), lift: 0.5 }),
    clearance: () => {
      const open = { backward_m: 5, left_m: 5, right_m: 5 };
      return {
        forward_m: Math.max(0, robot.wall - robot.x),
        ...open,
        travel_direction: robot.speed ? 'forward' : null,
      };
    },
    verdict: async () => (await sleep(robot.judgeMs), robot.verdicts.shift() ?? { status: 'process', evidence: [] }),
  };

  const { generated } = robot;
  const halted = new AbortController();
  if (generated)
    Object.assign(commands, {
      drive: () => generated.move(halted.signal).then(() => ({ success: true })),
      halt: () => (generated.halt(), halted.abort(), { success: true }),
      positions: () => generated.positions(),
    });

  const server = createServer(async (request, response) => {
    if (Date.now() < awayUntil) return void request.socket.destroy();
    try {
      const [command, body] = [request.url!.slice(1), await json(request)];
      tick();
      if (command !== 'positions') robot.record.push({ at: Date.now(), command, body });
      response.end(JSON.stringify(await commands[command]!(body)));
    } catch (error: any) {
      response.writeHead(500).end(error.message);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const timer = setInterval(tick, 5);
  return Object.assign(robot, {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** When each of these commands came. */
    times: (command: string) => robot.record.filter((each) => each.command === command).map(({ at }) => at),
    away: (ms: number) => ((awayUntil = Date.now() + ms), server.closeAllConnections()),
    close() {
      clearInterval(timer);
      robot.speed = 0;
      server.close().closeAllConnections();
    },
  });
}
