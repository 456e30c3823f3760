/** `thea call`: a Task whose one decision is the person's. */
import { postConditionOf } from '../../actors/tools/plan.ts';
import { runInTerminal } from '../../channels/terminal/launch.ts';
import type { Config, EventOf, Tool } from '../../protocols/index.ts';
import { ConfigError, messageOf, nearest } from '../../protocols/index.ts';
import { createModel } from '../../runtime/assemble.ts';
import { sessionOf } from '../../runtime/harness.ts';
import type { Session } from '../../runtime/session.ts';
import { showArguments } from '../../text/plain-text.ts';
import type { LaunchFlags } from '../launch-options.ts';
import { readToolArguments } from '../tool-arguments.ts';
import { setUp } from './set-up.ts';

/** Resolves to the exit code. */
export async function runCall(name: string, pairs: string[], flags: LaunchFlags): Promise<number> {
  const { settings, options, locate } = await setUp(flags, { moves: true });
  const { llm, evaluation, paths } = settings.config;
  // The configured model decides nothing here, but it is the judge where there is no other.
  const noModel = await createModel(llm, { baseDir: paths.base_dir }).then(() => undefined, messageOf);
  const standIn = await createModel(options.config.llm);
  const config: Config = { ...options.config, ...(!noModel && { llm }), evaluation: { ...evaluation, task: false } };
  let result: EventOf<'tool_result'> | undefined;
  let cutShort = false;

  const code = await runInTerminal({ ...options, config, realTime: flags.inspect }, flags, async (harness) => {
    const session = sessionOf(harness);
    const tool = toolNamed(name, [...session.tools]);
    const input = await readToolArguments(tool, pairs, session.config);
    if (noModel && !session.parts.evaluator && session.model.name === standIn.name)
      goWithoutModel(session, tool, noModel);
    const decisions = [{ tool_calls: [{ name, input }] }];
    session.model = { call: () => decisions.shift() ?? { text: 'That was the one call.' } };
    session.byHand = true;
    harness.onEvent((event) => {
      if (event.type === 'tool_result') result = event;
      if (event.type === 'halt') cutShort = true;
    });
    return `${name} ${showArguments(input)}`.trim();
  }).catch(locate);
  // A motion that reported only its start, and was then halted, has not succeeded.
  return code === 0 && (!result?.success || cutShort) ? 3 : code;
}

function toolNamed(name: string, tools: Tool[]): Tool {
  const names = tools.map((tool) => tool.name);
  if (names.includes(name)) return tools[names.indexOf(name)]!;
  throw new ConfigError(
    `No Tool is named "${name}". Did you mean ${nearest(name, names)}? There are: ${names.join(', ')}.`,
  );
}

function goWithoutModel(session: Session, tool: Tool, why: string): void {
  const problem = `${tool.name} has a post-condition, which only a model could judge here. ${why}`;
  if (postConditionOf(tool, session.config) && !session.parts.judge) throw new ConfigError(problem);
  session.judges.fallback = { evaluate: () => Promise.reject(new Error(problem)) };
}
