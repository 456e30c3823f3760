/** Every kind of robot that a configuration can name. A new one is a folder, and a line here. */
import type { Config, Simulator, Transport } from '../../protocols/index.ts';
import { lerobot } from '../../robot/lerobot/transport.ts';
import { mcp } from '../../robot/mcp/transport.ts';
import { ros } from '../../robot/ros/transport.ts';
import { benchmark, world } from '../../sim/simulators.ts';

const OPENERS: readonly (Transport | Simulator)[] = [mcp, ros, lerobot, benchmark, world];

export const TRANSPORTS = OPENERS.filter((opener) => opener.real);

export const namesRealParts = (config: Config): boolean => TRANSPORTS.some((each) => each.named(config));

export const canHalt = (config: Config): boolean => TRANSPORTS.some((each) => each.halts(config));

export const narrow = (config: Config, to: keyof Transport['narrow']): Config =>
  TRANSPORTS.reduce((narrowed, each) => each.narrow[to](narrowed), config);

export const openSimulator: Simulator['open'] = (config, options) =>
  OPENERS.filter((opener) => !opener.real)
    .find((each) => each.named(config))!
    .open(config, options);
