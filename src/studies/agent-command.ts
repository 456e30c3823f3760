/** The command of `--agent`, which may hold keys: what a study keeps of it. */
import { digest } from './plan.ts';

/** In place of a command: the study waits for whoever connects. */
export const WAIT = 'wait';
/** For an agent to read its last answer, and to end by itself. */
export const AGENT_LEAVES_MS = 10_000;

const NAME = '(?:key|token|secret|password)';
/** `A_KEY=value`, `--api-key=value` and `--api-key value`. */
const SECRET = new RegExp(String.raw`(?:${NAME}\w*=|-${NAME}\s+)['"]?([^\s'";&|]+)`, 'gi');

export const secretsOfCommand = (command: string): string[] =>
  Array.from(command.matchAll(SECRET), ([, value]) => value!);

/** Its program, and a digest that tells it from other commands. */
export function agentOf(command: string): string {
  if (command === WAIT) return command;
  return `${/^[\w./~-]+(?!\S)/.exec(command.trim())?.[0] ?? 'a command'}, ${digest(command)}`;
}
