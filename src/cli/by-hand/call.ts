/** `thea call`: a Task whose one decision is the person's. */
import { singleCall } from '../../actors/deciders/single-call.ts';
import { runInTerminal } from '../../channels/terminal/launch.ts';
import { type Config, ConfigError, statusOf, type Tool, type ToolResult } from '../../protocols/index.ts';
import { sessionOf } from '../../runtime/harness.ts';
import { nearest } from '../../text/nearest.ts';
import { showArguments } from '../../text/plain-text.ts';
import type { LaunchFlags } from '../launch-options.ts';
import { readToolArguments } from '../tool-arguments.ts';
import { setUp } from './set-up.ts';

/** Resolves to the exit code. */
export async function runCall(name: string, pairs: string[], flags: LaunchFlags): Promise<number> {
  const { settings, options, locate } = await setUp(flags, { moves: true });
  const { llm, evaluation } = settings.config;
  // The configured model decides nothing here, but it is the judge where there is no other.
  const config: Config = { ...options.config, llm, evaluation };
  let result: ToolResult | undefined;
  let cutShort = false;

  const code = await runInTerminal({ ...options, config, realTime: flags.inspect }, flags, async (harness) => {
    const session = sessionOf(harness);
    const tool = toolNamed(name, [...session.tools]);
    const input = await readToolArguments(tool, pairs, session.config);
    harness.onEvent((event) => {
      if (event.type === 'tool_result' || event.type === 'routine_ended') result = event.result;
      if (event.type === 'halt') cutShort = true;
    });
    return { instruction: `${name} ${showArguments(input)}`.trim(), decider: singleCall(name, input) };
  }).catch(locate);
  // A motion that reported only its start, and was then halted, has not succeeded.
  return code === 0 && (!result || statusOf(result) !== 'success' || cutShort) ? 3 : code;
}

function toolNamed(name: string, tools: Tool[]): Tool {
  const names = tools.map((tool) => tool.name);
  if (names.includes(name)) return tools[names.indexOf(name)]!;
  throw new ConfigError(
    `No Tool is named "${name}". Did you mean ${nearest(name, names)}? There are: ${names.join(', ')}.`,
  );
}
