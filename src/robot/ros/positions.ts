/** The positions of the base and of every joint that has been heard of, each with the time of its measurement. */
import type { RosConfig } from '../../config/ros-config.ts';
import type { Positions } from '../../protocols/index.ts';
import { type Joints, type Odometry, yawOf } from './messages.ts';
import type { Sample, Sensor } from './sensor.ts';

const MAX_AXES = 1000;
/** Beside a position that is filled in, a velocity counts only when it is this many times its limit. Many are noisy or stale. */
const BESIDE_POSITION = 10;

/** A velocity is averaged over about this long, so that its noise is no motion. */
const SMOOTHING_SEC = 0.2;

interface Axis {
  value: number;
  at: number;
  /** Under this, in units a second, it stands still. */
  rate: number;
  /** For a velocity: its recent mean. */
  mean?: number;
}

/**
 * Some drivers fill in only the position, and some only the velocity. So each velocity is added up into a position of
 * its own, and both must rest.
 */
export class RosPositions {
  readonly #axes = new Map<string, Axis>();
  readonly #filledIn = new Set<string>();
  readonly #sensors: Pick<Sensor<unknown>, 'problem'>[];
  readonly #still: RosConfig['still'];
  baseMoves = false;

  constructor({ still }: RosConfig, odometry?: Sensor<Odometry>, joints?: Sensor<Joints>) {
    this.#sensors = [odometry, joints].filter((sensor) => sensor !== undefined);
    this.#still = still;
    if (odometry) odometry.onSample = (sample) => this.#hearBase(sample);
    if (joints) joints.onSample = (sample) => this.#hearJoints(sample);
  }

  read(): Positions {
    const stale = this.#sensors.find((sensor) => sensor.problem)?.problem;
    if (stale) throw new Error(stale);
    return Object.fromEntries(Array.from(this.#axes, ([name, { value }]) => [name, value]));
  }

  measuredAt(name: string): number | undefined {
    return this.#axes.get(name)?.at;
  }

  rateOf(name: string): number | undefined {
    return this.#axes.get(name)?.rate;
  }

  #hearJoints({ value: { name, position, velocity }, at }: Sample<Joints>): void {
    const limit = this.#still.joint_rad_s;
    for (const [index, joint] of name.entries()) {
      const [place, speed] = [position[index], velocity[index]];
      if (place) this.#filledIn.add(joint);
      if (place != null || speed == null) this.#set(joint, { value: place ?? NaN, at, rate: limit / 4 });
      if (speed != null) this.#addUp(joint, speed, at, limit * (this.#filledIn.has(joint) ? BESIDE_POSITION : 1));
      else this.#axes.delete(byVelocity(joint));
    }
  }

  #hearBase({ value: { twist, pose }, at }: Sample<Odometry>): void {
    const { linear_m_s, angular_rad_s } = this.#still;
    const { linear, angular } = twist.twist;
    const { position, orientation } = pose.pose;
    this.baseMoves = Math.hypot(linear.x, linear.y) > linear_m_s || Math.abs(angular.z) > angular_rad_s;
    for (const axis of ['x', 'y'] as const) {
      this.#set(`base.${axis}`, { value: position[axis], at, rate: linear_m_s / 4 });
      this.#addUp(`base.${axis}`, linear[axis], at, linear_m_s);
    }
    // A gyro's bias makes the heading drift at rest.
    this.#set('base.yaw', { value: yawOf(orientation), at, rate: angular_rad_s / 2 });
    this.#addUp('base.yaw', angular.z, at, angular_rad_s);
  }

  /** A velocity under its limit adds nothing, so that it cannot pass for a sign of life. */
  #addUp(name: string, speed: number, at: number, limit: number): void {
    const before: Axis = this.#axes.get(byVelocity(name)) ?? { value: 0, at, rate: limit };
    const sec = Math.max(0, at - before.at) / 1000;
    const { mean = 0 } = before;
    const smoothed = mean + (speed - mean) * Math.min(1, sec / SMOOTHING_SEC);
    const moves = Math.abs(speed) > limit && Math.abs(smoothed) > limit;
    const axis = { value: before.value + (moves ? speed * sec : 0), at, rate: limit / 4, mean: smoothed };
    this.#set(byVelocity(name), axis);
  }

  #set(name: string, axis: Axis): void {
    if (this.#axes.has(name) || this.#axes.size < MAX_AXES) this.#axes.set(name, axis);
  }
}

const byVelocity = (name: string): string => `${name} (by velocity)`;
