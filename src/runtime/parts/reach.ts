/** Connections that serve only to halt. Each transport loads only the client that it needs. */
import type { Config, Reached } from '../../protocols/index.ts';
import type { Reach } from '../../robot/keeper/messages.ts';
import { TRANSPORTS } from './openers.ts';

export const reachEach = (config: Config, learn: boolean): Promise<Reached>[] =>
  TRANSPORTS.flatMap((each) => each.reach(config, learn));

export const reach: Reach['reach'] = async ({ config }) => {
  const parts = await Promise.all(reachEach(config, false));
  return {
    drivers: parts.flatMap(({ drivers }) => drivers),
    close: () => Promise.all(parts.map((part) => part.close())),
  };
};
