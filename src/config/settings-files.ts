/** Where `.env` and `config.yaml` are. A stop loads this before all else, so it imports nothing heavy. */
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fromHome, readTextFile, shown } from '../files/text-file.ts';
import { ConfigError } from '../protocols/errors.ts';
import { parseEnvFile } from './env-file.ts';

const MAX_FILE_BYTES = 256 * 1024;
/** Variables of ours, for which empty means unset. To other programs, such as CUDA, empty can mean something. */
const OURS = /^(THEA|LARK|LLM)_|_(API_KEY|MODEL|BASE_URL)$/;

export const readSettingsFile = async (file: string): Promise<string> =>
  readTextFile(file, { maxBytes: MAX_FILE_BYTES });

/** Loads `.env` into `process.env`. The real environment wins. */
export async function loadEnv(named?: string): Promise<{ envFile?: string; problems: string[] }> {
  const { env } = process;
  for (const [name, value] of Object.entries(env)) if (OURS.test(name) && !value?.trim()) delete env[name];
  const envFile = find('.env', named || env.THEA_ENV, '--env or THEA_ENV');
  if (!envFile) return { problems: [] };
  const { values, problems } = parseEnvFile(await readSettingsFile(envFile), shown(envFile), env);
  for (const [name, value] of values) env[name] ||= value;
  return { envFile, problems };
}

/** Call it after `.env` is loaded. */
export function findConfig(flag: string | undefined, envFile: string | undefined): string | undefined {
  const named = flag || process.env.THEA_CONFIG || larkConfig(envFile);
  return find('config.yaml', named, '--config, THEA_CONFIG or LARK_HARNESS_CONFIG');
}

/** A file that is named must exist. Otherwise the working folder's is used, then the one beside `run.sh`. */
function find(usual: string, named: string | undefined, namedBy: string): string | undefined {
  if (!named) return [resolve(usual), resolve(process.env.THEA_CHECKOUT ?? '.', usual)].find(existsSync);
  const file = resolve(fromHome(named));
  if (existsSync(file)) return file;
  throw new ConfigError(`There is no file ${file}. Create it, or correct ${namedBy}.`);
}

/** The original's `.env` names the configuration beside it this way, whatever the working folder is. */
function larkConfig(envFile: string | undefined): string | undefined {
  const named = process.env.LARK_HARNESS_CONFIG;
  return named && envFile && !existsSync(named) ? resolve(dirname(envFile), fromHome(named)) : named;
}
