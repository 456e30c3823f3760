import { execFileSync, spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished } from 'vitest';
import { folder } from '../cli/launch.ts';
import { until } from '../mcp/servers.ts';

export const PYTHON = process.env.LEROBOT_PYTHON!;

export const python = (script: string, ...args: string[]) =>
  execFileSync(PYTHON, [`test/lerobot/${script}.py`, ...args], { encoding: 'utf8', stdio: 'pipe' });

/** Starts table.py, and writes a config.yaml for it. Whatever the test does, a raised arm must keep its torque. */
export async function table(start: 'raised' | 'resting' | 'seam' = 'raised') {
  const site = folder();
  const child = spawn(PYTHON, ['test/lerobot/table.py', site.dir, start], {
    env: { ...process.env, MUJOCO_GL: 'osmesa', LP_NUM_THREADS: '0' },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const record: any[] = [];
  createInterface(child.stdout).on('line', (line) => record.push(JSON.parse(line)));
  const noted = (what: string, since = 0) => record.filter((entry) => entry.what === what && entry.at >= since);
  const now = () => record.findLast((entry) => entry.what === 'state');
  const self = { mayFall: false };
  onTestFinished(() => {
    child.kill('SIGKILL');
    const lost = noted('state').filter(({ powered, degrees }) => powered < 6 && degrees.shoulder_lift > -90);
    if (!self.mayFall) expect(lost.slice(0, 1)).toEqual([]);
  });
  const { camera, urdf } = await until(() => now() && noted('ready')[0]);

  function configure(arm: object = {}, more: any = {}) {
    const lerobot = {
      type: 'so101_follower',
      port: join(site.dir, 'port'),
      id: 'mine',
      python: PYTHON,
      calibration_dir: site.dir,
      ...arm,
    };
    const config = { ...more, robot: { ...more.robot, lerobot } };
    site.write('config.yaml', JSON.stringify(config));
    return config;
  }
  configure();
  const front = { type: 'zmq', server_address: '127.0.0.1', port: camera, width: 128, height: 96, fps: 30 };
  return Object.assign(self, site, {
    urdf,
    cameras: { front },
    configure,
    noted,
    now,
    /** See table.py. */
    suffer: (mishap: object) => child.stdin.write(`${JSON.stringify(mishap)}\n`),
    /** Resolves to the states of the next so many milliseconds. */
    async watch(ms: number) {
      const from = now().at;
      await until(() => now().at > from + ms);
      return noted('state', from);
    },
  });
}
