/** `robot.lerobot` is a server of the Python kit, which Thea starts with that section as its argument. */
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseConfig } from '../../config/parse-config.ts';
import { resolvePath } from '../../files/text-file.ts';
import { type Config, ConfigError, messageOf, type Part, type Reached } from '../../protocols/index.ts';
import { reachServer } from '../mcp/driver.ts';
import { openServer } from '../mcp/open.ts';

const PROGRAM = fileURLToPath(new URL('../../../python/lerobot_arm.py', import.meta.url));
const NAME = 'robot.lerobot';
const LABEL = 'the LeRobot arm';
/** What follows this is meant for the user. What precedes it was printed by libraries. */
const MARK = 'thea_robot: ';
/** torch, and then each checkpoint, must load. */
const STARTUP_SEC = 180;
/** They say where the calibration, checkpoints and datasets are, and how to reach the Hub. */
const INHERITED =
  /^(HF_\w+|XDG_CACHE_HOME|TORCH_HOME|PYTORCH_\w+|(HTTPS?|WSS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE)$/i;

export function openArm(config: Config): Promise<Part> {
  return openServer(asServer(config), 0, LABEL).catch((error: unknown) => {
    const problems = error instanceof ConfigError ? error.problems : [{ path: [], message: messageOf(error) }];
    const located = problems.map(({ path, message }) => ({
      path: path[0] === 'robot' || path[0] === 'safety' ? path : ['robot', 'lerobot'],
      message: ownWords(message),
    }));
    throw new ConfigError(located, { cause: error });
  });
}

export function reachArm(given: Config): Promise<Reached> {
  const config = asServer(given, { only_halt: true });
  return reachServer(config.servers[0]!, config, LABEL).catch((error: unknown) => {
    throw new Error(ownWords(messageOf(error)), { cause: error });
  });
}

const ownWords = (message: string): string =>
  message.includes(MARK) ? message.split(MARK)[1]!.split('\n')[0]! : message;

function asServer(config: Config, more: object = {}): Config {
  const { python, calibration_dir, urdf, extend, policies, dataset, ...arm } = config.robot.lerobot!;
  const located = (path: string): string => resolvePath(path, config.paths.base_dir);
  const settings = {
    ...arm,
    ...more,
    wrist_cameras: arm.wrist_cameras ?? Object.keys(arm.cameras).filter((name) => /wrist/i.test(name)),
    extend: extend && located(extend),
    calibration_dir: calibration_dir && located(calibration_dir),
    urdf: urdf && located(urdf),
    dataset: dataset && { ...dataset, root: dataset.root && located(dataset.root) },
    policies: Object.fromEntries(
      Object.entries(policies).map(([name, { path, ...policy }]) => [
        name,
        { ...policy, path: path && existsSync(located(path)) ? located(path) : path },
      ]),
    ),
  };
  const keys = Object.values(policies).map(({ api_key_env }) => api_key_env);
  const { servers } = parseConfig({
    servers: [
      {
        name: NAME,
        command: python.includes('/') ? located(python) : python,
        args: [PROGRAM, JSON.stringify(settings)],
        inherit_env: Object.keys(process.env).filter((name) => INHERITED.test(name) || keys.includes(name)),
        startup_timeout_sec: STARTUP_SEC,
      },
    ],
  });
  return { ...config, servers: [...servers, ...config.servers], robot: { ...config.robot, mcp: { server: NAME } } };
}
