/** Zero velocity. rosbridge drops a message of the wrong type with a line in its own log, and tells no client. */
import { sleep, within } from '../../actors/timing.ts';
import type { RosConfig } from '../../config/ros-config.ts';
import { isMapping } from '../../text/json.ts';
import type { Message } from './link.ts';
import { WatchedSocket } from './socket.ts';

const ZERO = { x: 0, y: 0, z: 0 };
const ROUND_MS = 50;
const ROUNDS_PER_TYPE = 15;

export function brakeOf(topic: string, stamped: boolean): RosConfig['halt']['publish'][number] {
  const twist = { linear: ZERO, angular: ZERO };
  // With no header, rosbridge stamps it by the robot's own clock.
  return { topic, type: `geometry_msgs/msg/Twist${stamped ? 'Stamped' : ''}`, message: stamped ? { twist } : twist };
}

/**
 * Whether `cmd_vel` is stamped. Nothing, if no message came back on it. The subscription names no type, so it succeeds
 * only for a topic that the robot has, and with the robot's type. A zero that comes back on it has thus got through.
 * A base that someone else is driving is only listened to.
 */
export async function proveBrake(config: RosConfig, driven: boolean): Promise<boolean | undefined> {
  const topic = config.cmd_vel!;
  const timeoutMs = config.link_timeout_sec * 1000;
  const socket = new WatchedSocket(config.url, timeoutMs);
  let stamped: boolean | undefined;
  socket.on('error', () => {});
  socket.on('message', (heard) => {
    const { op, msg } = heard as Message;
    if (op === 'publish' && isMapping(msg) && (msg.twist || msg.linear)) stamped = 'twist' in msg;
  });
  try {
    await within(
      timeoutMs,
      null,
      () => new Promise((resolve, reject) => socket.once('open', resolve).once('close', reject)),
    );
    socket.send({ op: 'subscribe', topic });
    for (const guess of [config.cmd_vel_stamped, !config.cmd_vel_stamped]) {
      const { type, message } = brakeOf(topic, guess);
      if (!driven) socket.send({ op: 'advertise', id: type, topic, type });
      for (let round = 0; round < ROUNDS_PER_TYPE && stamped === undefined; round++) {
        if (!driven) socket.send({ op: 'publish', topic, msg: message });
        await sleep(ROUND_MS);
      }
      if (stamped !== undefined) break;
    }
  } catch {
    // The link has its own message for a bridge that is not there.
  }
  socket.close();
  return stamped;
}
