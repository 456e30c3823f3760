/** A suite on top of the configuration that its real robot is deployed with. */
import { existsSync, realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { ConfigFile } from '../config/config-file.ts';
import { parseConfig } from '../config/parse-config.ts';
import { findConfig } from '../config/settings-files.ts';
import { fromHome, resolvePath, shown } from '../files/text-file.ts';
import { type Config, ConfigError } from '../protocols/index.ts';
import { addressesOf, identify } from '../runtime/identity/identify.ts';
import { namesRealParts } from '../runtime/parts/openers.ts';
import { loadSettings, readSettings, type Settings } from '../runtime/settings.ts';
import { isMapping } from '../text/json.ts';
import { loosenings, overlay } from './overlay.ts';
import { SECTIONS } from './suite.ts';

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

async function shareRobot(a: Config, b: Config): Promise<boolean> {
  const [ofA, ofB] = await Promise.all(
    [a, b].map((config) => addressesOf(config, config.harness_factory as string | undefined)),
  );
  return ofA!.all.some(({ key }) => ofB!.all.some((each) => each.key === key));
}

function deploymentFile(file: string, { deployment }: Config): string | undefined {
  const beside = resolve(dirname(file), fromHome(typeof deployment === 'string' ? deployment : 'config.yaml'));
  if (deployment && !existsSync(beside))
    throw new ConfigError([{ path: ['deployment'], message: `there is no file ${shown(beside)}.` }]);
  return existsSync(beside) ? beside : findConfig(undefined, undefined);
}

/** A suite that says it is simulated may not reach what the deployment beside it does, even if that has never run. */
export async function refuseSharing(file: string, suite: Config): Promise<void> {
  const config = deploymentFile(file, suite);
  const { settings } = config ? await readSettings({ config }) : {};
  if (!settings || !(await shareRobot(suite, settings.config))) return;
  const message = `${shown(config!)} reaches the same robot as a real one. Remove this, or give the simulator an address of its own.`;
  throw new ConfigError([{ path: ['simulated'], message }]);
}

async function settingsFor(file: string, suite: Config, env?: string): Promise<Settings> {
  const load = (config: string): Promise<Settings> =>
    config === file
      ? loadSettings({ config, env, claim: 'robot', harnessFactory: suite.harness_factory as string | undefined })
      : loadSettings({ config, env, claim: 'limits' });
  const settings = await load(deploymentFile(file, suite) ?? file);
  if (suite.deployment || (suite.robot.id ?? settings.robotId) === settings.robotId) return settings;
  if (!(await shareRobot(suite, settings.config))) return load(file);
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
  // The suite may name hardware that its deployment does not, and which other files have set limits on.
  // Where it is new, it is the deployment's robot, which the suite names.
  const own = configFile === resolve(file) ? realpathSync(file) : undefined;
  const found =
    attached && !suite.harness_factory
      ? undefined
      : await identify(deployed, { file: own, factory, usualDir: !suite.state.dir, claim: 'robot' });
  if (found?.doubt) throw new ConfigError(found.doubt.message);
  return { settings, deployed: found?.config ?? deployed, factory };
}
