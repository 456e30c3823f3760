/** The Tools that the connection has besides the robot's, and what a client is told when it connects. */
import { createRequire } from 'node:module';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import type * as mcp from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import { redactor } from '../../../config/secrets.ts';
import type { Tool } from '../../../protocols/index.ts';
import { type Harness, sessionOf } from '../../../runtime/harness.ts';

interface OwnTool {
  description: string;
  input: z.ZodObject;
  reads?: true;
}

const { version } = createRequire(import.meta.url)('../../../../package.json') as { version: string };
const words = z.string().regex(/\S/).max(100_000);
const none = z.object({});

export const OWN_TOOLS = {
  thea_observe: {
    description: "Look: the robot's fresh Observation, Scene Graph and pictures. Call it before your first motion.",
    input: none,
    reads: true,
  },
  thea_finish: {
    description:
      'Give the robot back when you have driven it yourself. With a goal, the evaluator checks that it holds.',
    input: z.strictObject({
      goal: words.optional().describe("What should hold now, such as the user's own instruction."),
      report: words.default('Done.').describe('What you did.'),
    }),
  },
  thea_run_task: {
    description: "Hand a whole job to Thea's own model. It returns when the job has ended, or has a question for you.",
    input: z.strictObject({
      instruction: words,
      goal: words.optional().describe('What must hold at the end. The evaluator checks it.'),
    }),
  },
  thea_answer: {
    description: 'Answer the question that thea_run_task returned, and wait for that job again.',
    input: z.strictObject({ text: words }),
  },
  thea_status: { description: 'Whether the robot is free, moving, held or latched.', input: none, reads: true },
  thea_stop: {
    description: 'Halt the robot now, cancel every Task, and hold it. Only a person can end the hold.',
    input: none,
  },
} satisfies Record<string, OwnTool>;

export const INSTRUCTIONS = `These Tools drive a robot. Call one at a time, and read its answer before the next: each holds the result and a fresh Observation.
A separate evaluator judges each motion that has a post-condition, so trust its verdict over your own expectation.
After a failure or "superseded", decide again from the Observation in that answer. Some calls wait until a person approves them.
When the job is done, call thea_finish with its goal, and tell your user the outcome that it returns.`;

/** `how` comes before the robot's own prompt and profile. */
export function serverFor(harness: Harness, how: string): Server {
  const { parts, config } = sessionOf(harness);
  const own = config.context.system_prompt;
  const all = [how, typeof own === 'object' ? own.replace : own, parts.systemPrompt, parts.embodimentProfile];
  const instructions = redactor(config)(all.filter(Boolean).join('\n\n'));
  return new Server({ name: 'thea', version }, { capabilities: { tools: {}, logging: {} }, instructions });
}

export const listed = ({ name, description, inputSchema, effect }: Tool): mcp.Tool => ({
  name,
  description,
  inputSchema: inputSchema as mcp.Tool['inputSchema'],
  annotations: { readOnlyHint: effect === 'read' },
});

export const listedOwn = ([name, { description, input, reads }]: [string, OwnTool]): mcp.Tool => ({
  name,
  description,
  inputSchema: z.toJSONSchema(input, { io: 'input' }) as mcp.Tool['inputSchema'],
  annotations: { readOnlyHint: reads === true },
});
