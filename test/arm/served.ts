import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { KIT_PYTHON } from '../kit/arm.ts';
import { scratch } from '../mcp/servers.ts';

export const MUG = {
  box: [
    [0.42, -0.4, 0],
    [0.58, -0.2, 0.2],
  ],
  slow_within_m: 0.1,
};

/** One copy of served.py, and the simulator's own record. */
export function panda(mode?: 'pose' | 'deaf') {
  const file = join(scratch(), 'record');
  const all = (): { tip: number[]; touched: number; sent: number }[] =>
    existsSync(file)
      ? readFileSync(file, 'utf8')
          .split('\n')
          .slice(0, -1)
          .map((line) => JSON.parse(line))
      : [];
  const args = [resolve('test/arm/served.py'), file, ...(mode ? [mode] : [])];
  const entry = { name: 'panda', command: KIT_PYTHON, args, startup_timeout_sec: 50 };
  const config = (workspace?: object, more: object = {}) => ({
    servers: [entry],
    robot: { mcp: { server: 'panda' } },
    safety: { workspace },
    ...more,
  });
  return { entry, config, all, now: () => all().at(-1)! };
}
