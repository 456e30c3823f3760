import { z } from 'zod';
import { EFFECTS, names, seconds, text } from './config-fields.ts';

export const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);

export const haltTool = z.union([
  text,
  z.strictObject({
    tool: text.describe('Its name.'),
    arguments: z.record(text, z.json()).default({}).describe('What it is called with.'),
    success: scalar.optional().describe('When its answer means that it worked, in CEL over `answer`.'),
  }),
]);

const server = z.strictObject({
  name: text.default('unnamed').describe('Names the server in messages and in `robot.mcp.server`.'),
  transport: z.enum(['stdio', 'http', 'sse']).optional().describe('`http` when `url` is set, else `stdio`.'),
  command: text.optional().describe('For stdio: the program, or a whole command line.'),
  args: z.array(scalar).default([]).describe('Its arguments.'),
  cwd: text.optional().describe('Its working folder.'),
  env: z
    .record(text, scalar)
    .default({})
    .describe('Added to a small default environment that holds no API key. `${NAME}` is filled in.'),
  inherit_env: z.union([z.boolean(), names]).default(false).describe('`true` for every variable, or their names.'),
  url: text.optional().describe('For streamable HTTP, or the older SSE.'),
  headers: z
    .record(text, scalar)
    .optional()
    .describe('Sent with each request, such as `Authorization: Bearer ${ARM_TOKEN}`. `${NAME}` is filled in.'),
  certificate: text
    .optional()
    .describe("For an `https` url: a PEM file with the server's self-signed certificate, or its issuer's."),
  prefix: text
    .regex(/^[\w-]{1,32}$/, 'it may hold only letters, digits, _ and -, and at most 32')
    .optional()
    .describe('Put before the name of each Tool and picture. The other keys here take its own names.'),
  hide: names.optional().describe('Its Tools that the model is not given.'),
  effects: z
    .record(text, z.enum(EFFECTS))
    .default({})
    .describe('By Tool name. Else `read` with `readOnlyHint`, else `motion`.'),
  success: z
    .record(text, scalar)
    .optional()
    .describe('By Tool name: when its answer means that it worked, in CEL, such as `answer.code == 0`.'),
  halt: haltTool.optional().describe('Its Tool that stops its motions: a name, or `{tool, arguments, success}`.'),
  positions: text.optional().describe('Its Tool that gives `{name: number}`, by which that halt is confirmed.'),
  heartbeat: text.optional().describe('Its Tool that is called while Thea lives.'),
  observe: text.optional().describe('Its Tool that gives its share of the Observation.'),
  evaluate: text.optional().describe('Its Tool that gives verdicts, in place of a model.'),
  simulated: z.boolean().default(false).describe('It moves nothing real, so simulation mode may run its motions.'),
  read_only: z.boolean().default(false).describe('Its motions are refused, and it is never halted.'),
  startup_timeout_sec: seconds.default(15).describe('To start and list its Tools.'),
  call_timeout_sec: seconds.default(300).describe('The deadline of one call.'),
  timeout_argument_margin_sec: z.number().min(0).default(60).describe('Added to a `timeout_sec` argument.'),
});

export const servers = z.array(server).default([]);

export const INSTEAD_OF_FAILURES =
  "there is no such key. Remove it. For each Tool whose answers only look like failures, write success: { TOOL: 'true' }, or a condition over `answer`.";
