/** `thea mcp --rulebook`: the rulebook for a coding agent. It runs no gate, writes no file and opens no robot. */
import { once } from 'node:events';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { z } from 'zod';
import { redactor } from '../config/secrets.ts';
import { messageOf } from '../protocols/index.ts';
import { findAtlas } from '../rulebook/atlas.ts';
import { draftAtlas } from '../rulebook/draft.ts';
import { portOf } from '../rulebook/port.ts';
import { missingPrograms } from '../rulebook/programs.ts';
import type { SettingsOptions } from '../runtime/settings.ts';
import { findFailures } from './failures.ts';
import { asData, replayFile } from './replay.ts';

const MAX_LISTED = 50;

export async function serveRulebook(options: SettingsOptions, version: string): Promise<void> {
  const instructions =
    'Call thea_port before you change a file. To prove the change, run `thea verify --changed` in a shell.';
  const server = new McpServer({ name: 'thea-rulebook', version }, { instructions });
  const offer = <Input extends z.ZodObject>(
    name: string,
    description: string,
    input: Input,
    answer: (given: z.output<Input>) => Promise<object>,
  ): void =>
    void server.registerTool(
      name,
      { description, inputSchema: input as z.ZodObject, annotations: { readOnlyHint: true, openWorldHint: false } },
      async (given) => {
        const said = await answer(given as z.output<Input>).then(
          (value) => ({ text: JSON.stringify(value), isError: false }),
          (error: unknown) => ({ text: messageOf(error), isError: true }),
        );
        return { content: [{ type: 'text', text: redactor()(said.text) }], isError: said.isError };
      },
    );
  const path = z.string().describe('From the folder in which this server was started.');

  offer(
    'thea_port',
    'The routes, the gates with their last results, and the lessons of a file or a folder.',
    z.strictObject({ path }),
    async (given) => {
      const port = await portOf(await findAtlas('.'), given.path);
      return { ...port, unrouted: port.unrouted.slice(0, MAX_LISTED), unrouted_count: port.unrouted.length };
    },
  );
  offer(
    'thea_failures',
    "The most frequent failures in the robot's run logs, and whether a saved case guards each.",
    z.strictObject({ folder: path.optional() }),
    async ({ folder }) => {
      const { failures, unreadable, ...rest } = await findFailures(folder, options);
      return {
        ...rest,
        shapes: failures.length,
        failures: failures.slice(0, MAX_LISTED),
        unreadable: unreadable.length,
      };
    },
  );
  offer(
    'thea_replay',
    'Replays a run log or a saved case under the present configuration, and gives the first difference.',
    z.strictObject({ path }),
    async (given) => asData(await replayFile(given.path, options, { inert: true })),
  );
  offer('thea_doctor', 'The gates whose program is missing.', z.strictObject({}), async () => ({
    missing_programs: await missingPrograms(await findAtlas('.')),
  }));
  offer('thea_atlas_draft', 'The text that `thea atlas init` would write here.', z.strictObject({}), () =>
    draftAtlas(process.cwd()),
  );

  await server.connect(new StdioServerTransport());
  await once(process.stdin, 'end');
  await server.close();
}
