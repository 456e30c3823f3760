/** The robot's `reset` and `score`, for studies. */
import { z } from 'zod';
import { RESET_INPUT, RESET_TOOL } from '../../actors/tools/reset-tool.ts';
import type { Arguments, RobotTrial, Tool } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import type { ListedTool } from './listed-tools.ts';
import type { Roles } from './roles.ts';
import type { McpServer } from './server.ts';

export function mcpTrial(
  server: McpServer,
  { reset, score }: Roles,
  toolOf: (listed: ListedTool) => Tool,
): { trial?: RobotTrial; tools: Tool[] } {
  if (!reset && !score) return { tools: [] };
  const trial: RobotTrial = {};
  if (score)
    trial.score = async ({ signal }) => ({
      success: (await server.ask(score.tool, {}, signal, 'score')).scored === true,
    });
  if (!reset) return { trial, tools: [] };

  const listed = server.tool(reset.tool)!;
  const { properties } = listed.inputSchema ?? {};
  const takes = (key: string): boolean => isMapping(properties) && key in properties;
  const taken = (start: Arguments): Arguments =>
    Object.fromEntries(Object.entries(start).filter(([key]) => takes(key)));
  // A policy that was dropped would make two variants the same.
  const lost = (start: Arguments): string | undefined =>
    start.policy !== undefined && !takes('policy') ? `the reset of ${server.label} takes no \`policy\`` : undefined;
  trial.reset = (start, { signal }) =>
    lost(start) ? Promise.reject(new Error(lost(start))) : server.ask(reset.tool, taken(start), signal, 'command');
  const own = toolOf({ ...listed, inputSchema: z.toJSONSchema(RESET_INPUT) });
  const tool: Tool = {
    ...own,
    name: RESET_TOOL,
    effect: 'motion',
    byHand: true,
    knownRefsOnly: false,
    validate: (start) => (lost(start) ? { problem: lost(start)! } : own.validate(start)),
    run: (start, context) => own.run(taken(start), context),
  };
  return { trial, tools: [tool] };
}
