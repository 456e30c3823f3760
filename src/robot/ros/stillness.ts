import { Track } from '../../actors/driver/stillness.ts';
import type { Positions, RosConfig } from '../../protocols/index.ts';
import { type Joints, type Odometry, yawOf } from './messages.ts';
import type { Sample, Sensor } from './sensor.ts';

const MAX_JOINTS = 1000;
const NOT_YET = 'has not been seen at rest for long enough';

interface Mover {
  /** The first and the latest reading of its present rest, as far as its own word goes. */
  rest?: { from: number; to: number };
  complaint: string;
  /** Its positions in the latest reading. */
  axes: string[];
}

/**
 * Follows the base and every joint that has been heard of. One is at rest when neither its velocity nor its position
 * shows a motion: some drivers fill in only one of the two, and some report a velocity of 0 whatever happens. One that
 * falls silent is not taken to stand still.
 */
export class Stillness {
  readonly #movers = new Map<string, Mover>();
  readonly #axes = new Map<string, { track: Track; value: number }>();
  readonly #sensors: Pick<Sensor<unknown>, 'problem'>[];
  readonly #still: RosConfig['still'];

  constructor({ still }: RosConfig, odometry?: Sensor<Odometry>, joints?: Sensor<Joints>) {
    this.#sensors = [odometry, joints].filter((sensor) => sensor !== undefined);
    this.#still = still;
    if (odometry) odometry.onSample = (sample) => this.#hearBase(sample);
    if (joints)
      joints.onSample = ({ value: { name, position, velocity }, at }) => {
        for (const [index, joint] of name.entries()) {
          const [place, speed] = [position[index], velocity[index]];
          const blind = place == null && speed == null && `has neither a position nor a velocity on ${joints.topic}`;
          const moves = speed != null && Math.abs(speed) > still.joint_rad_s && `still moves, at ${speed.toFixed(2)}`;
          this.#note(`joint ${joint}`, at, blind || moves, place == null ? {} : { [joint]: place });
        }
      };
  }

  /** Why the robot is not known to have stood still for long enough after `since`. Nothing, once it is. */
  doubt(since: number): string | undefined {
    const stale = this.#stale;
    if (stale) return stale;
    if (!this.#movers.size) return 'neither odometry nor a joint has been heard of';
    const longestSilentFirst = [...this.#movers].toSorted(([, a], [, b]) => (a.rest?.to ?? 0) - (b.rest?.to ?? 0));
    for (const [name, { rest, complaint, axes }] of longestSilentFirst) {
      if (!rest || rest.to - Math.max(rest.from, since) < this.#still.for_sec * 1000) return `${name} ${complaint}`;
      for (const axis of axes) {
        const rate = this.#axes.get(axis)!.track.rate(since);
        if (rate === undefined) return `${name} ${NOT_YET}`;
        if (rate > this.limitOf(axis))
          return `${name} still moves: its position changes by ${rate.toPrecision(2)} a second`;
      }
    }
    return undefined;
  }

  positions(): Positions {
    const stale = this.#stale;
    if (stale) throw new Error(stale);
    return Object.fromEntries(Array.from(this.#axes, ([name, { value }]) => [name, value]));
  }

  limitOf(axis: string): number {
    const { linear_m_s, angular_rad_s, joint_rad_s } = this.#still;
    return axis === 'base.yaw' ? angular_rad_s : axis === 'base.x' || axis === 'base.y' ? linear_m_s : joint_rad_s;
  }

  get baseMoves(): boolean {
    const base = this.#movers.get('the base');
    return base !== undefined && !base.rest;
  }

  get #stale(): string | undefined {
    return this.#sensors.find((sensor) => sensor.problem)?.problem;
  }

  #hearBase({ value: { twist, pose }, at }: Sample<Odometry>): void {
    const { linear, angular } = twist.twist;
    const [speed, turn] = [Math.hypot(linear.x, linear.y), Math.abs(angular.z)];
    const moves = speed > this.#still.linear_m_s || turn > this.#still.angular_rad_s;
    const { x, y } = pose.pose.position;
    // Counted on past a half turn, so that jitter at ±π is no leap.
    const [seen, before = seen] = [yawOf(pose.pose.orientation), this.#axes.get('base.yaw')?.value];
    const yaw = before + Math.atan2(Math.sin(seen - before), Math.cos(seen - before));
    const complaint = moves && `still moves, at ${speed.toFixed(2)} m/s and ${turn.toFixed(2)} rad/s`;
    this.#note('the base', at, complaint, { 'base.x': x, 'base.y': y, 'base.yaw': yaw });
  }

  #note(name: string, at: number, complaint: string | false, positions: Positions): void {
    const known = this.#movers.get(name);
    if (!known && this.#movers.size >= MAX_JOINTS) return;
    for (const [axis, value] of Object.entries(positions)) {
      const track = this.#axes.get(axis)?.track ?? new Track(this.#still.for_sec * 1000);
      track.add(at, value);
      this.#axes.set(axis, { track, value });
    }
    const [rest, axes] = [{ from: known?.rest?.from ?? at, to: at }, Object.keys(positions)];
    this.#movers.set(name, complaint ? { complaint, axes } : { rest, complaint: NOT_YET, axes });
  }
}
