/** ROS with its halt and nothing else, so that no camera or laser can keep a stop from going out. */
import { sleep } from '../../actors/timing.ts';
import type { Config, Reached } from '../../protocols/index.ts';
import { haltDeadlineMs } from '../halt-deadline.ts';
import { proveBrake } from './brake.ts';
import { RosDriver } from './driver.ts';
import { Link } from './link.ts';
import { JOINTS, ODOMETRY } from './messages.ts';
import { RosPositions } from './positions.ts';
import { Sensor } from './sensor.ts';

export async function reachRos(config: Config, learn: boolean): Promise<Reached> {
  const ros = { ...config.robot.ros!, heartbeat: undefined };
  if (learn && ros.cmd_vel) ros.cmd_vel_stamped = (await proveBrake(ros, false)) ?? ros.cmd_vel_stamped;
  const link = new Link(ros);
  const odometry = ros.odometry ? new Sensor(link, ros, ros.odometry, ODOMETRY) : undefined;
  const joints = ros.joint_states ? new Sensor(link, ros, ros.joint_states, JOINTS) : undefined;
  const driver = new RosDriver(link, ros, new RosPositions(ros, odometry, joints), haltDeadlineMs(config));
  link.start();
  const deadline = performance.now() + ros.startup_timeout_sec * 1000;
  while (link.down && performance.now() < deadline) await sleep(20);
  const { down } = link;
  if (down) await link.close().then(() => Promise.reject(new Error(down)));
  return { drivers: [driver], close: () => link.close() };
}
