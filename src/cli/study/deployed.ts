/** A suite on top of the configuration that its real robot is deployed with. */
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fromHome, resolvePath, shown } from '../../files/text-file.ts';
import { type Config, ConfigError, isMapping, parseConfig } from '../../protocols/index.ts';
import { namesRealParts } from '../../runtime/parts/openers.ts';
import { loosenings, overlay } from '../../studies/overlay.ts';
import { SECTIONS } from '../../studies/suite.ts';
import type { ConfigFile } from '../config-file.ts';
import { findConfig } from '../settings-files.ts';
import { loadSettings, readSettings, type Settings } from '../settings.ts';

const PATHS = ['skills.dir', 'memory.dir', 'embodiment_profile_file', 'llm.replay_path', 'evaluation.llm.replay_path'];

/** The two files may be in different folders. */
function anchored<T extends Record<string, unknown>>(sections: T, dir: string): T {
  const copy = structuredClone(sections);
  for (const keys of PATHS.map((path) => path.split('.'))) {
    const last = keys.pop()!;
    const parent = keys.reduce<unknown>((value, key) => isMapping(value) && value[key], copy);
    if (isMapping(parent) && typeof parent[last] === 'string' && parent[last])
      parent[last] = resolvePath(parent[last], dir);
  }
  return copy;
}

/** Where its hardware is reached. */
const addressesOf = ({ servers, robot }: Config): string[] =>
  [
    ...servers.map(({ url, command, args }) => url ?? JSON.stringify([command, args])),
    robot.ros?.url,
    robot.lerobot?.port,
  ].filter((address) => address !== undefined);

const shareRobot = (a: Config, b: Config): boolean => addressesOf(a).some((each) => addressesOf(b).includes(each));

function deploymentFile(file: string, { deployment }: Config): string | undefined {
  const beside = resolve(dirname(file), fromHome(typeof deployment === 'string' ? deployment : 'config.yaml'));
  if (deployment && !existsSync(beside))
    throw new ConfigError([{ path: ['deployment'], message: `there is no file ${shown(beside)}.` }]);
  return existsSync(beside) ? beside : findConfig(undefined, undefined);
}

/** For a suite that says it is simulated, and yet reaches what a deployment does. */
export async function warningOfSharing(file: string, suite: Config): Promise<string | undefined> {
  const config = deploymentFile(file, suite);
  const { settings } = config ? await readSettings({ config }) : {};
  if (!settings || !shareRobot(suite, settings.config)) return undefined;
  return `Warning: ${shown(config!)} reaches the same robot. With \`simulated: true\`, its limits, rules and hold do not apply, and \`thea stop\` does not reach this study.`;
}

async function settingsFor(file: string, suite: Config, env?: string): Promise<Settings> {
  const load = (config: string): Promise<Settings> => loadSettings({ config, env, claim: true });
  const settings = await load(deploymentFile(file, suite) ?? file);
  if (suite.deployment || (suite.robot.id ?? settings.robotId) === settings.robotId) return settings;
  if (!shareRobot(suite, settings.config)) return load(file);
  const message = `${shown(settings.configFile!)} reaches the same robot as "${settings.robotId}". Under another id it would have none of its limits, rules or hold. Remove this.`;
  throw new ConfigError([{ path: ['robot', 'id'], message }]);
}

export async function deploy(
  file: string,
  { config: suite, written }: ConfigFile,
  { baseDir, env }: { baseDir: string; env?: string },
): Promise<{ settings: Settings; deployed: Config; factory?: string }> {
  const factory = (suite.harness_factory as string | undefined) ?? process.env.LARK_HARNESS_FACTORY;
  const settings = await settingsFor(file, suite, env);
  const { config, configFile } = settings;
  const ownDir = resolve(dirname(configFile!), fromHome(config.paths.base_dir ?? '.'));
  const sections = Object.entries(written).filter(([key, value]) => SECTIONS.includes(key) && value !== null);
  const top = anchored(Object.fromEntries(sections), baseDir);
  const dir = configFile === resolve(file) ? config.state.dir : resolve(baseDir, fromHome(suite.state.dir ?? '.'));
  if (suite.state.dir) top.state = { ...suite.state, dir };
  const attached = namesRealParts(config);
  // A file that attaches no robot still has the limits and the journal of this one.
  const { safety, controls, state, robot } = config;
  const base =
    attached || factory || suite.deployment
      ? anchored(config, ownDir)
      : parseConfig({ safety, controls, state, robot });
  const paths = { base_dir: attached && !suite.harness_factory ? ownDir : baseDir };
  const deployed = parseConfig({ ...(overlay(base, top) as Config), paths });
  const {
    servers,
    robot: { mcp, ros, lerobot },
  } = deployed;
  const bound = attached
    ? base
    : { ...base, servers, robot: { ...base.robot, mcp, ros, lerobot }, evaluation: deployed.evaluation };
  const problems = loosenings(bound, deployed);
  if (problems.length)
    throw new ConfigError(
      problems.map(({ path, message }) => ({ path, message: `${message} (${shown(configFile!)} is its deployment.)` })),
    );
  return { settings, deployed, factory };
}
