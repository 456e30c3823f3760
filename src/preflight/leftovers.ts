/** What is set and has no effect, most of it from the Python Thea. */
import type { Launch } from '../channels/launch.ts';
import { CHANNELS } from '../channels/openers.ts';
import { THEIR_SECTION, unstartedServers } from '../config/pasted-servers.ts';
import { type Config, configSchema } from '../config/schema.ts';
import { TRANSPORTS } from '../runtime/parts/openers.ts';

const PICTURES = 'Pictures come only from cameras, Tools and messages, never from a path or a URL that a model wrote.';

const IGNORED: Record<string, string> = {
  THEA_VENV: 'This Thea runs on Node.js. Give a Python server the python of its venv as its `command`.',
  THEA_MCP_CALL_TIMEOUT_SEC: 'Set call_timeout_sec in each entry of `servers`.',
  THEA_MCP_TIMEOUT_ARGUMENT_MARGIN_SEC: 'Set timeout_argument_margin_sec in each entry of `servers`.',
  LARK_IMAGE_ALLOWED_ROOT: PICTURES,
  LARK_ALLOW_REMOTE_IMAGES: PICTURES,
  LARK_IMAGE_ALLOWED_HOSTS: PICTURES,
  LARK_IMAGE_MAX_PIXELS: 'LARK_IMAGE_MAX_BYTES limits a picture, and it is scaled down for the model.',
  LARK_HTTP_CONNECT_RETRIES: 'LARK_HTTP_RETRIES covers failed connections too.',
};

export function leftovers(env: NodeJS.ProcessEnv, config: Config | undefined, { mode, factory }: Launch): string[] {
  const notes = Object.entries(IGNORED)
    .filter(([name]) => env[name])
    .map(([name, instead]) => `${name} is ignored. ${instead}`);
  const read = [
    ...Object.keys(configSchema.shape),
    ...[...TRANSPORTS, ...Object.values(CHANNELS)].flatMap(({ sections = [] }) => sections),
  ];
  const own = Object.keys(config ?? {}).filter((section) => !read.includes(section) && !THEIR_SECTION.test(section));
  if (config && !factory) notes.push(...unstartedServers(config));
  if (own.length && !factory) notes.push(`Only a harness factory would read these sections: ${own.join(', ')}.`);
  if (mode === 'simulation' && (config?.robot.mcp || config?.robot.ros))
    notes.push('A simulation leaves robot.mcp, its server and robot.ros alone, so that the real robot cannot move.');
  return notes;
}
