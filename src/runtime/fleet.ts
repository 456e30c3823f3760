/** The robots of this process. */
import { waitFor } from 'xstate';
import { Robot } from '../actors/hardware-driver/robot.ts';
import type { Rule } from '../actors/rules/rule.ts';
import { type Access, type Config, ConfigError, type Driver, type HarnessParts, INSIDE } from '../protocols/index.ts';
import { driverChart } from './wire-driver.ts';

/** How long a closing session stays to repeat a halt that failed. */
const LAST_TRIES_MS = 3000;

interface Shared {
  robot: Robot;
  users: number;
}

const named = new Map<string, Shared>();
const open = new Set<Robot>();

export interface RobotUse {
  robot: Robot;
  leave(): Promise<void>;
}

export const openRobots = (): Robot[] => [...open];

/**
 * Sessions with one `robot.id` get the same Robot. With no id, the robot is private. Unless it is to be driven, it has no
 * journal and no keeper, and sends no heartbeat, which would hide the silence of the Thea that moves it.
 */
export function useRobot(config: Config, parts: HarnessParts, rules: Rule[], access: Access): RobotUse {
  const drives = access === 'drive';
  const id = drives ? config.robot.id : undefined;
  const driver: Driver | undefined = parts.driver;
  const openStore = drives ? parts.journal : undefined;
  const known = id === undefined ? undefined : named.get(id);
  if (known && openStore && !known.robot.durable)
    throw new ConfigError(
      `The robot "${id}" is open in this process with no journal. Give state.dir to every harness of it.`,
    );
  const shared = known ?? { robot: new Robot(driverChart, config, openStore?.(config)), users: 0 };
  const { robot } = shared;
  const unbind = robot.rules.attach(rules);
  if (id !== undefined) named.set(id, shared);
  open.add(robot);
  robot.hardware.muted ||= !drives;
  const detach = driver && robot.hardware.attach(driver);
  const plan = drives ? driver?.[INSIDE]?.keeper : undefined;
  const dismiss = plan && robot.keepers.use(plan);
  shared.users++;
  if (!known) robot.start();
  return {
    robot,
    async leave() {
      await robot.borrowed;
      const last = (): boolean => driver !== undefined && robot.hardware.attachments === 1;
      const stranded = last() && robot.actor.getSnapshot().context.holder;
      const status = await (stranded ? robot.stop('its driver was closed') : robot.settled());
      if (last() && robot.insisting) {
        const timeout = Math.min(LAST_TRIES_MS, config.safety.halt_timeout_sec * 1000);
        await waitFor(robot.actor, () => !robot.insisting, { timeout }).catch(() => {});
      }
      detach?.();
      unbind();
      await dismiss?.();
      if (--shared.users > 0) return;
      open.delete(robot);
      // With no journal, only this object remembers a latch or a hold.
      if (id !== undefined && !robot.durable && (status === 'faulted' || status === 'held')) return;
      if (id !== undefined) named.delete(id);
      await robot.close();
    },
  };
}
