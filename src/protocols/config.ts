import { z } from 'zod';
import { count, EFFECTS, names, seconds, section, text } from './config-fields.ts';
import { rosSchema } from './ros-config.ts';
import { simulationSchema } from './simulation-config.ts';

export const PROVIDERS = [
  'anthropic',
  'openai',
  'openrouter',
  'mimo',
  'qwen',
  'deepseek',
  'ollama',
  'mock',
  'planner',
] as const;

const llm = {
  provider: text
    .toLowerCase()
    .overwrite((name) => (name === 'xiaomi' || name === 'xiaomi_mimo' ? 'mimo' : name))
    .pipe(z.enum(PROVIDERS))
    .optional()
    .describe(`One of ${PROVIDERS.join(', ')}.`),
  model: z
    .string()
    .trim()
    .optional()
    .describe('The model id. Else `<PROVIDER>_MODEL`, else the default of the provider.'),
  api_key_env: z.string().trim().optional().describe('The variable that holds the key.'),
  api_key: z.string().trim().optional().describe('The key itself. Prefer the environment.'),
  base_url: z.string().trim().optional().describe('Else `<PROVIDER>_BASE_URL`, else the address of the provider.'),
  api: z
    .enum(['chat', 'responses'])
    .optional()
    .describe('For `openai`: `responses`, or `chat` when `base_url` is set.'),
  max_tokens: count.default(4096).describe('The cap on one response.'),
  temperature: z.number().min(0).max(2).optional().describe('Sent only when set.'),
  reasoning_effort: z.string().trim().optional().describe('Sent only when set.'),
  service_tier: z.string().trim().optional().describe('Sent only when set.'),
  collapse_tool_history: z.boolean().optional().describe('Send past Tool Calls and results as plain text.'),
  images: z
    .boolean()
    .optional()
    .describe('`false` for a model that reads only text: it is told that pictures were left out.'),
  replay_path: z.string().trim().optional().describe('For `mock`: one decision a line. Else `LLM_REPLAY`.'),
  timeout_sec: seconds.default(180).describe('The deadline of one attempt.'),
  max_retries: z.number().int().min(0).max(20).default(2).describe('Further attempts at one decision.'),
};

const compaction = section({
  enabled: z.boolean().optional().describe('On, except for the `mock` provider.'),
  context_window: count.default(200_000).describe('The window of the model, in tokens.'),
  reserve_tokens: z.number().int().min(0).default(16_384).describe('Compaction starts this far below the window.'),
  keep_recent_turns: z.number().int().min(0).default(4).describe('Whole Turns kept as they are.'),
  keep_recent_tokens: z.number().int().min(0).default(20_000).describe('The size of what is kept.'),
  tool_result_max_chars: count.default(2000).describe('Of each result, as the summariser reads it.'),
  reasoning_max_chars: count.default(2000).describe('Of each response, as the summariser reads it.'),
  max_input_chars: count.default(400_000).describe('Of one summary round.'),
  max_summary_rounds: count.default(8).describe('Of one compaction.'),
});

const safety = section({
  base_clearance_margin_m: z.number().min(0).default(0.05).describe('Space that the base always leaves.'),
  stopping_distance_m: z.number().min(0).default(0).describe('Added to the margin while the base moves.'),
  base_tools: z
    .record(text, z.enum(['move', 'navigate']))
    .default({})
    .describe('Other Tools that get the filter of `move_base` or `navigate_to`.'),
  resting_tools: names
    .default([])
    .describe('Tools after whose return the robot never moves, so that an early end of their call needs no halt.'),
  poll_hz: z.number().min(0).max(200).default(10).describe('Readings a second during a motion. 0 turns the watch off.'),
  stale_reading_sec: seconds.default(1).describe('A moving base is halted when clearance takes longer to read.'),
  halt_timeout_sec: seconds.default(5).describe('A halt that is not confirmed by then latches the robot.'),
  tool_timeout_sec: seconds.default(300).describe('The deadline of one segment.'),
  hook_timeout_sec: seconds.default(10).describe('For hooks, argument checks, Memory reads and journal writes.'),
  observation_timeout_sec: seconds.default(15).describe('For each sensor, and for the evidence of a segment.'),
  lease_timeout_sec: seconds.default(600).describe('How long a Task waits for a robot that is in use.'),
});

const evaluation = section({
  required_tools: names.default([]).describe('Tools that must be evaluated.'),
  segment_tools: names.default([]).describe('Evaluated Tools that go on after a `process` verdict.'),
  max_segments: count.optional().describe("Segments of one call: the Tool's own number, else 8."),
  post_conditions: z.record(text, text).default({}).describe('By Tool name. `{argument}` is filled in.'),
  timeout_sec: seconds.default(120).describe('The deadline of one attempt at a verdict.'),
  llm: z.strictObject(llm).optional().describe('The model that judges, with the keys of `llm`. Else the main one.'),
});

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);

const haltTool = z.union([
  text,
  z.strictObject({
    tool: text.describe('Its name.'),
    arguments: z.record(text, z.json()).default({}).describe('What it is called with.'),
  }),
]);

const server = z.strictObject({
  name: text.default('unnamed').describe('Names the server in messages and in `robot.mcp.server`.'),
  transport: z.enum(['stdio', 'http']).optional().describe('`http` when `url` is set, else `stdio`.'),
  command: text.optional().describe('For stdio: the program.'),
  args: z.array(scalar).default([]).describe('Its arguments.'),
  cwd: text.optional().describe('Its working folder.'),
  env: z.record(text, scalar).default({}).describe('Added to a small default environment that holds no API key.'),
  inherit_env: z.union([z.boolean(), names]).default(false).describe('`true` for every variable, or their names.'),
  url: text.optional().describe('For streamable HTTP.'),
  effects: z
    .record(text, z.enum(EFFECTS))
    .default({})
    .describe('By Tool name. Else `read` with `readOnlyHint`, else `motion`.'),
  halt: haltTool.optional().describe('Its Tool that stops its motions: a name, or `{tool, arguments}`.'),
  positions: text.optional().describe('Its Tool that gives `{name: number}`, by which that halt is confirmed.'),
  simulated: z.boolean().default(false).describe('It moves nothing real, so simulation mode may run its motions.'),
  read_only: z.boolean().default(false).describe('Its motions are refused, and it is never halted.'),
  failures: z
    .enum(['usual', 'explicit'])
    .default('usual')
    .describe('With `explicit`, only `isError` and `success: false` fail a call. Its halt is always read with care.'),
  startup_timeout_sec: seconds.default(15).describe('To start and list its Tools.'),
  call_timeout_sec: seconds.default(300).describe('The deadline of one call.'),
  timeout_argument_margin_sec: z.number().min(0).default(60).describe('Added to a `timeout_sec` argument.'),
});

const rate = z.number().positive();

const robot = section({
  id: scalar.pipe(text).optional().describe('Sessions and processes with one id share one driver, latch and journal.'),
  heartbeat_sec: seconds.default(0.5).describe("How often the driver's heartbeat is called."),
  still: section({
    rate_per_sec: rate.default(0.01).describe('A position that changes more slowly, in its own unit, stands still.'),
    rates: z.record(text, rate).default({}).describe('The same, by name, for positions in another unit.'),
    for_sec: seconds.default(0.3).describe('How long all must stand still. A longer time rides out more jitter.'),
  }).describe("What confirms a halt by a driver's `positions`. ROS has `robot.ros.still`."),
  keeper: z
    .union([z.boolean(), seconds.min(0.5)])
    .optional()
    .describe(
      "The seconds of Thea's silence after which the keeper halts the robot, `true` for 1, or `false` for no keeper. Unset, it is on for ROS and MCP over HTTP.",
    ),
  require_verified: z.boolean().default(false).describe('Robot mode refuses files that `thea verify` has not passed.'),
  ros: rosSchema.optional().describe('A ROS 2 robot, through rosbridge.'),
  mcp: z
    .strictObject({
      server: text.describe('The entry of `servers` that is the robot.'),
      observe: text.optional().describe('Its Tool that gives the Observation.'),
      evidence: text.optional().describe('Its Tool that gives the evidence of a `run_id`.'),
      clearance: text.optional().describe('Its Tool that gives the four distances.'),
      detections: text.optional().describe('Its Tool that feeds the Scene Graph.'),
      heartbeat: text.optional().describe('Its Tool that is called while Thea lives.'),
      halt: haltTool
        .optional()
        .describe('Its Tool that ends running Tools and stops the robot: a name, or `{tool, arguments}`.'),
      positions: text.optional().describe('Its Tool that gives `{name: number}`, by which a halt is confirmed.'),
    })
    .optional()
    .describe('A robot behind an MCP server. These Tools are hidden from the model.'),
});

const bound = z
  .strictObject({
    min: z.number().optional().describe('The least value.'),
    max: z.number().optional().describe('The greatest value.'),
    one_of: z
      .array(z.union([z.string(), z.number(), z.boolean()]))
      .optional()
      .describe('The only values.'),
  })
  .refine((limits) => Object.keys(limits).length > 0, 'it needs min, max or one_of');

const controls = section({
  tools: section({
    allow: names.optional().describe('The only Tools that may run.'),
    users: z.record(text, names).default({}).describe('By user id: narrows the list further.'),
  }),
  sandbox: z
    .record(text, z.record(text, bound))
    .default({})
    .describe('By Tool name, then argument (`pose.x` for a nested one): `min`, `max`, `one_of`.'),
  budget: section({
    time_sec: seconds.optional().describe('Of one Task.'),
    tokens: count.optional().describe('Of one Task, in and out.'),
    motions: z.number().int().min(0).optional().describe('Segments of `motion` Tools in one Task.'),
  }),
  approval: section({
    tools: z
      .union([z.literal('motion'), names])
      .default([])
      .describe('Tools that a person must confirm, or `motion` for all that move.'),
    timeout_sec: seconds.default(120).describe('When a request for approval expires.'),
  }),
  extra_arguments: z
    .enum(['refuse', 'allow'])
    .default('refuse')
    .describe('For an argument that a JSON Schema neither lists nor forbids.'),
  effects: z
    .enum(['all', 'read_only', 'dry_run'])
    .default('all')
    .describe('`read_only` refuses motions. `dry_run` checks them, and then refuses them.'),
});

/** Other top-level sections are a deployment's own, and are kept. */
export const configSchema = z.looseObject({
  llm: section(llm),
  context: section({ compaction }),
  safety,
  evaluation,
  servers: z.array(server).default([]),
  paths: section({ base_dir: text.optional().describe('Other paths are relative to it, then to the working folder.') }),
  skills: section({ dir: text.optional().describe('Holds `<name>/SKILL.md`.') }),
  embodiment_profile_file: z.string().trim().optional().describe('The Embodiment Profile, in Markdown.'),
  memory: section({ dir: text.optional().describe('Holds `MEMORY.md` and `tool_experience/`.') }),
  state: section({
    dir: text.optional().describe('Journals, sessions and run logs. Without it a library writes nothing.'),
  }),
  robot,
  controls,
  simulation: simulationSchema.optional(),
});

export type Config = z.output<typeof configSchema>;
/** The parsed YAML. `{}` is valid. */
export type ConfigInput = z.input<typeof configSchema>;
export type LlmConfig = Config['llm'];
export type ServerConfig = Config['servers'][number];
