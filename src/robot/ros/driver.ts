import { sleep, within } from '../../actors/timing.ts';
import type { RosConfig } from '../../config/ros-config.ts';
import { type Driver, INSIDE, type Witness } from '../../protocols/driver-parts.ts';
import type { Positions } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import { brakeOf } from './brake.ts';
import type { Link, Message, Request } from './link.ts';
import type { RosPositions } from './positions.ts';

const ROUND_MS = 50;
/** GoalStatus: accepted, executing, canceling. */
const UNFINISHED = [1, 2, 3];
export const NO_SUCH_SERVER = /does not exist|not available|unavailable|not found/i;

/** The goals of one action, whoever sent them: a process that died may have left one running. */
class Goals {
  readonly #link: Link;
  readonly #action: string;
  #unfinished = false;
  #asking?: Request;
  #clearedAt = -Infinity;
  #complaint = 'has not answered the cancel';

  constructor(link: Link, action: string) {
    this.#link = link;
    this.#action = action;
    link.subscribe(`${action}/_action/status`, 'action_msgs/msg/GoalStatusArray', ({ status_list }) => {
      this.#unfinished = Array.isArray(status_list) && status_list.some(isUnfinished);
    });
  }

  /** A request with no goal id cancels them all. */
  cancel(timeoutSec: number): void {
    if (this.#asking) return;
    const askedAt = performance.now();
    const service = `${this.#action}/_action/cancel_goal`;
    const asking = (this.#asking = this.#link.callService(service, 'action_msgs/srv/CancelGoal', {}, timeoutSec));
    void asking.ended.then((ending) => {
      if (this.#asking === asking) this.#asking = undefined;
      if ('lost' in ending) return;
      if ('error' in ending) {
        this.#complaint = `could not be cancelled (${ending.error})`;
        if (!NO_SUCH_SERVER.test(ending.error)) return;
        // Its server has gone, and its goals with it.
        this.#unfinished = false;
      } else {
        const { return_code, goals_canceling } = isMapping(ending.values) ? ending.values : ({} as Message);
        this.#complaint = return_code === 1 ? 'refuses to cancel its goal' : 'has a goal that has not ended';
        if (return_code === 1 || (Array.isArray(goals_canceling) && goals_canceling.length)) return;
      }
      this.#clearedAt = askedAt;
    });
  }

  doubt(since: number): string | undefined {
    if (this.#unfinished) return `action ${this.#action} has a goal that has not ended`;
    return this.#clearedAt >= since ? undefined : `action ${this.#action} ${this.#complaint}`;
  }

  rest(): void {
    this.#asking?.forget();
    this.#asking = undefined;
    this.#complaint = 'has not answered the cancel';
  }
}

function isUnfinished(goal: unknown): boolean {
  return isMapping(goal) && UNFINISHED.includes(goal.status as number);
}

/** A halt is cancel plus zero velocity, again and again, until every goal has ended. The positions then show the rest. */
export class RosDriver implements Driver {
  readonly [INSIDE]: Driver[typeof INSIDE];
  readonly heartbeat?: () => void;
  readonly #link: Link;
  readonly #positions: RosPositions;
  readonly #goals: Goals[];
  readonly #brakes: (() => void)[];
  readonly #deadlineMs: number;
  #doubt = '';
  /** Oldest first. Each counts only what was seen after it was called, so a repeat holds up no earlier one. */
  readonly #waiting = new Set<{ since: number; confirm: () => void }>();
  #stopping = false;

  constructor(link: Link, config: RosConfig, positions: RosPositions, deadlineMs: number) {
    this.#link = link;
    this.#positions = positions;
    this.#deadlineMs = deadlineMs;
    const actions = Object.values(config.tools).flatMap(({ action, effect }) => (effect === 'motion' && action) || []);
    this.#goals = [...new Set([...actions, ...config.halt.cancel])].map((action) => new Goals(link, action));
    const stops = [
      ...config.halt.publish,
      ...(config.cmd_vel ? [brakeOf(config.cmd_vel, config.cmd_vel_stamped)] : []),
    ];
    this.#brakes = stops.map(({ topic, type, message }) => link.publisher(topic, type).bind(undefined, message));
    const witness: Witness = {
      label: 'robot.ros',
      positions: () => positions.read(),
      measuredAt: (name) => positions.measuredAt(name),
      rateOf: (name) => positions.rateOf(name),
      leastMs: config.still.for_sec * 1000,
    };
    this[INSIDE] = { witnesses: [witness] };
    if (!config.heartbeat) return;
    const beat = link.publisher(config.heartbeat, 'std_msgs/msg/Empty');
    this.heartbeat = () => beat({});
  }

  positions(): Positions {
    return this.#positions.read();
  }

  /** Calls that overlap share one loop, so none is left braking a motion that starts after a confirmed halt. */
  async halt(): Promise<void> {
    const waiter = { since: performance.now(), confirm: () => {} };
    const confirmed = new Promise<void>((resolve) => (waiter.confirm = resolve));
    this.#waiting.add(waiter);
    if (!this.#stopping) void this.#stop();
    try {
      await within(this.#deadlineMs, null, () => confirmed);
    } catch {
      throw new Error(`ROS did not stop: ${this.#doubt}`);
    } finally {
      this.#waiting.delete(waiter);
    }
  }

  async #stop(): Promise<void> {
    this.#stopping = true;
    while (this.#waiting.size) {
      const latest = [...this.#waiting].at(-1)!.since;
      for (const brake of this.#brakes) brake();
      for (const goals of this.#goals) if (goals.doubt(latest)) goals.cancel(this.#deadlineMs / 1000);
      await sleep(ROUND_MS);
      for (const waiter of this.#waiting) {
        const doubt = this.#link.down ?? this.#goals.map((goals) => goals.doubt(waiter.since)).find(Boolean);
        if (doubt) {
          this.#doubt = doubt;
          break;
        }
        // A goal may have sent its last command after the latest brake.
        for (const brake of this.#brakes) brake();
        this.#waiting.delete(waiter);
        waiter.confirm();
      }
    }
    for (const goals of this.#goals) goals.rest();
    this.#stopping = false;
  }
}
