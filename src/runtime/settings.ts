/** Reads `.env` and `config.yaml`, the same way for every command. */
import { realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parseConfigFile } from '../config/config-file.ts';
import { type Config, type LlmConfig, PROVIDERS } from '../config/schema.ts';
import { findConfig, loadEnv, readSettingsFile } from '../config/settings-files.ts';
import { stateFolderOf } from '../config/state-folder.ts';
import { shown } from '../files/text-file.ts';
import { ConfigError, type ConfigProblem } from '../protocols/errors.ts';
import { launchedFrom } from '../store/journal/registry.ts';
import type { RobotName } from '../store/robots/robot-map.ts';
import { nearest } from '../text/nearest.ts';
import { DEFAULT_ID, identify, type Identity, type Source } from './identity/identify.ts';

export interface SettingsOptions {
  config?: string;
  env?: string;
  provider?: string;
}

/** `claim` is for a command that runs or holds the robot. A simulation claims nothing. */
type ReadOptions = SettingsOptions &
  Pick<Source, 'claim' | 'settle'> & { harnessFactory?: string; mode?: string; recovering?: boolean };

export interface Settings {
  /** `state.dir` is absolute, and `robot.id`, `llm.provider` and `routines.dir` are set. */
  config: Config;
  /** Absolute. Absent when there is no file, and the defaults apply. */
  configFile?: string;
  envFile?: string;
  stateDir: string;
  robotId: string;
  /** Where the robot's journal is, which is elsewhere if its hardware was first known under another name. */
  journal: RobotName;
  /** Absent in a simulation, and if the map of robots cannot be used. */
  identity?: Identity;
  /** It was mistyped, so `llm.provider` has fallen back to one that nobody asked for. */
  unknownProvider: boolean;
  /** Whether the file has a `robot` section. */
  namesRobot: boolean;
  /** A problem of the configuration as `file:line: key: message`. */
  describe: (problem: ConfigProblem) => string;
}

/** Loads `.env` into `process.env` and reads the configuration. Throws one ConfigError that lists what is wrong. */
export async function loadSettings(options: ReadOptions = {}): Promise<Settings> {
  const { settings, problems } = await readSettings(options);
  if (problems.length || !settings) throw new ConfigError(problems.join('\n'));
  return settings;
}

/** As `loadSettings`, but it goes on past mistakes. There are no settings when the YAML cannot be read at all. */
export async function readSettings(options: ReadOptions): Promise<{ settings?: Settings; problems: string[] }> {
  const { env } = process;
  const problems: string[] = [];
  const noting = async <T>(step: () => T | Promise<T>): Promise<T | undefined> => {
    try {
      return await step();
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      return void problems.push(error.message);
    }
  };

  const { envFile, problems: envProblems = [] } = (await noting(() => loadEnv(options.env))) ?? {};
  problems.push(...envProblems);

  const settings = await noting(async (): Promise<Settings> => {
    const configFile = findConfig(options.config, envFile);
    const file = parseConfigFile(
      configFile ? await readSettingsFile(configFile) : '',
      shown(configFile ?? 'config.yaml'),
    );
    problems.push(...file.problems.map(file.describe));
    const { llm, robot } = file.config;
    const real = configFile && realpathSync(configFile);
    const id = robot.id ?? DEFAULT_ID;
    const chosen = await noting(() => withProvider(llm, options.provider || env.LLM_PROVIDER));
    const named: Config = {
      ...file.config,
      llm: chosen ?? llm,
      robot: { ...robot, id },
      routines: { dir: file.config.routines.dir ?? resolve(dirname(configFile ?? '.'), 'routines') },
      state: { ...file.config.state, dir: stateFolderOf(file.config, real) },
    };
    const factory = options.harnessFactory?.trim() || env.LARK_HARNESS_FACTORY;
    const simulated = (options.mode ?? env.THEA_MODE?.trim().toLowerCase()) === 'simulation';
    // What is left of a file with mistakes may lack some of its limits.
    const claim =
      simulated && !options.settle ? undefined : options.claim && (problems.length ? 'robot' : options.claim);
    const source = { file: real, factory, usualDir: !file.config.state.dir, settle: options.settle };
    const identity =
      simulated && (options.mode ?? options.claim === 'limits')
        ? undefined
        : ((await noting(() => identify(named, { ...source, claim }))) ??
          (await identify(named, source).catch(() => undefined)));
    if (identity?.doubt && !(options.recovering && identity.doubt.held)) problems.push(identity.doubt.message);
    launchedFrom({ config: real, env: envFile, factory, addresses: identity?.addresses.map(({ key }) => key) });
    const config = identity?.config ?? named;
    const [robotId, stateDir] = [config.robot.id!, config.state.dir!];
    const inherited = identity?.notes.join(' ');
    return {
      config,
      configFile,
      envFile,
      stateDir,
      robotId,
      journal: (identity?.robot ?? identity?.doubt?.among[0])?.journal ?? { id: robotId, dir: stateDir },
      identity,
      unknownProvider: !chosen || file.problems.some(({ path }) => path.join('.') === 'llm.provider'),
      namesRobot: file.sections.includes('robot'),
      describe: (problem) =>
        [file.describe(problem), problem.path[0] === 'controls' && inherited].filter(Boolean).join(' '),
    };
  });
  return { settings, problems };
}

/** Gives the problems of a ConfigError their file and line. Any other error is returned as it is. */
export function located(error: unknown, settings: Settings): unknown {
  if (!(error instanceof ConfigError)) return error;
  return new ConfigError(error.problems.map(settings.describe).join('\n'), { cause: error });
}

/** The model, key and address of one provider must never reach another. */
function withProvider(llm: LlmConfig, wanted: string | undefined): LlmConfig {
  const name = wanted?.trim().toLowerCase() ?? llm.provider ?? 'anthropic';
  const provider = PROVIDERS.find((known) => known === name);
  if (!provider)
    throw new ConfigError(
      `--provider or LLM_PROVIDER names "${name}". Did you mean "${nearest(name, PROVIDERS)}"? The providers are ${PROVIDERS.join(', ')}.`,
    );
  if (!llm.provider || provider === llm.provider) return { ...llm, provider };
  const { model: _model, api_key: _key, api_key_env: _variable, base_url: _url, api: _api, ...kept } = llm;
  return { ...kept, provider };
}
