import type { Config, KeeperPlan } from '../../protocols/index.ts';
import { built, KeeperProcess } from '../../robot/keeper/client.ts';
import type { KeeperSetup } from '../../robot/keeper/messages.ts';
import { canHalt, narrow, TRANSPORTS } from './openers.ts';

/** For whatever another process can halt, unless `robot.keeper` is false. */
export function keeperFor(given: Config): KeeperPlan | undefined {
  const reachable = narrow(given, 'keeper');
  if (given.robot.keeper === false || !canHalt(reachable)) return undefined;
  // It is told of no model and no key.
  const told = ['safety', 'paths', ...TRANSPORTS.flatMap(({ sections }) => sections)];
  const config = Object.fromEntries(told.map((section) => [section, reachable[section]])) as Config;
  return planOf(config);
}

export function planOf(config: Config, factory?: string): KeeperPlan {
  const orders: KeeperSetup = { reach: built('runtime/open-robot.js').href, config, factory };
  return { key: JSON.stringify(orders), open: (on) => new KeeperProcess(orders, on) };
}
