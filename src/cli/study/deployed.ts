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
import { loadSettings, type Settings } from '../settings.ts';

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

async function settingsFor(file: string, { deployment, robot }: Config, env?: string): Promise<Settings> {
  const load = (config: string): Promise<Settings> => loadSettings({ config, env, claim: true });
  const beside = resolve(dirname(file), fromHome(typeof deployment === 'string' ? deployment : 'config.yaml'));
  if (deployment && !existsSync(beside))
    throw new ConfigError([{ path: ['deployment'], message: `there is no file ${shown(beside)}.` }]);
  const found = existsSync(beside) ? beside : findConfig(undefined, undefined);
  const settings = await load(found ?? file);
  // With another id, that file is another robot's.
  return deployment || robot.id === undefined || robot.id === settings.robotId ? settings : load(file);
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
