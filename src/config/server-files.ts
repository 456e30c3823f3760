/** `servers` in a file: any of its forms as one list, with the JSON files of other clients that it names. */
import { readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import stripJsonComments from 'strip-json-comments';
import { decodeText, resolvePath, shown } from '../files/text-file.ts';
import { ConfigError, type ConfigProblem, messageOf } from '../protocols/errors.ts';
import { isMapping } from '../text/json.ts';
import { pastedServers } from './pasted-servers.ts';
import { parseYamlFile, type YamlFile } from './yaml-file.ts';

const MAX_BYTES = 256 * 1024;

type Describe = YamlFile['describe'];

/** Rewrites `raw.servers`. The `describe` that it returns places a problem of an entry where that was written. */
export function listServers(
  { raw, describe }: YamlFile,
  file: string,
): { describe: Describe; problems: ConfigProblem[] } {
  if (!('servers' in raw)) return { describe, problems: [] };
  const baseDir = isMapping(raw.paths) && typeof raw.paths.base_dir === 'string' ? raw.paths.base_dir : dirname(file);
  const problems: ConfigProblem[] = [];
  const found = pastedServers(raw.servers).flatMap(({ entry, at }) => {
    const path = ['servers', ...at];
    if (typeof entry !== 'string' || !/\.jsonc?$/i.test(entry)) return [{ entry, at: path, describe }];
    try {
      const other = readJson(resolvePath(entry, baseDir));
      const listed = pastedServers(other.raw);
      if (!listed.length && isMapping(other.raw.projects))
        throw new ConfigError(
          `${entry} has servers only for single projects. Paste the mcpServers block of yours here.`,
        );
      return listed.map((each) => ({ ...each, describe: other.describe }));
    } catch (error) {
      problems.push({
        path: [],
        message: describe({ path, message: messageOf(error) }),
      });
      return [];
    }
  });
  raw.servers = found.map(({ entry }) => entry);
  return {
    problems,
    describe({ path, message }) {
      const origin = path[0] === 'servers' ? found[path[1] as number] : undefined;
      return origin
        ? origin.describe({ path: [...origin.at, ...path.slice(2)], message })
        : describe({ path, message });
    },
  };
}

function readJson(path: string): YamlFile {
  const info = statSync(path, { throwIfNoEntry: false });
  if (!info?.isFile()) throw new ConfigError(`there is no file ${path}.`);
  if (info.size > MAX_BYTES) throw new ConfigError(`${path} has ${info.size} bytes, and the limit is ${MAX_BYTES}.`);
  // JSON is YAML, but for the comments and tabs that editors allow.
  const text = stripJsonComments(decodeText(readFileSync(path), path)).replaceAll('\t', ' ');
  return parseYamlFile(text, shown(path), 'mcpServers', 'JSON');
}
