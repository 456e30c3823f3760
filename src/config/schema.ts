import { z } from 'zod';
import { count, names, seconds, section, text } from './config-fields.ts';
import { lerobotSchema } from './lerobot-config.ts';
import { compaction, llm, prices } from './llm-config.ts';
import { rosSchema } from './ros-config.ts';
import { rules } from './rules-config.ts';
import { haltTool, scalar, servers } from './server-config.ts';
import { simulationSchema } from './simulation-config.ts';
import { workspaceSchema } from './workspace-config.ts';

export { PROVIDERS } from './llm-config.ts';

const safety = section({
  base_clearance_margin_m: z.number().min(0).default(0.05).describe('Space that the base always leaves.'),
  stopping_distance_m: z
    .number()
    .min(0)
    .default(0)
    .describe('Added to the margin, for a base that cannot stop at once.'),
  base_tools: z
    .record(text, z.enum(['move', 'navigate']))
    .default({})
    .describe('Other Tools that get the filter of `move_base` or `navigate_to`.'),
  workspace: workspaceSchema
    .optional()
    .describe('Binds every step of an arm of the kit. Its defaults bind without it.'),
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
  task: z.boolean().default(false).describe('After each report, judge whether the instruction has been carried out.'),
  required_tools: names.default([]).describe('Tools that must be evaluated.'),
  segment_tools: names.default([]).describe('Evaluated Tools that go on after a `process` verdict.'),
  max_segments: count.optional().describe("Segments of one call: the Tool's own number, else 8."),
  post_conditions: z.record(text, text).default({}).describe('By Tool name. `{argument}` is filled in.'),
  timeout_sec: seconds.default(120).describe('The deadline of one attempt at a verdict.'),
  llm: z.strictObject(llm).optional().describe('The model that judges, with the keys of `llm`. Else the main one.'),
});

const rate = z.number().positive();

const robot = section({
  id: scalar.pipe(text).optional().describe('Sessions and processes with one id share one driver, latch and journal.'),
  heartbeat_sec: seconds.default(0.5).describe("How often the driver's heartbeat is called."),
  still: section({
    rate_per_sec: rate.default(0.001).describe('A drift that is slower, in its own unit, is no motion.'),
    rates: z.record(text, rate).default({}).describe('The same, by name, for positions in another unit.'),
    for_sec: seconds.default(0.2).describe('All must stand still for at least this long.'),
  }).describe("Overrides for the proof of rest. Thea learns each sensor's period, tick and noise by itself."),
  keeper: z
    .union([z.boolean(), seconds.min(0.5)])
    .optional()
    .describe(
      "The seconds of Thea's silence after which the keeper halts the robot, `true` for 1, or `false` for no keeper. Unset, it is on for ROS and MCP over HTTP.",
    ),
  require_verified: z.boolean().default(false).describe('Robot mode refuses files that `thea verify` has not passed.'),
  ros: rosSchema.optional().describe('A ROS 2 robot, through rosbridge.'),
  lerobot: lerobotSchema.optional().describe('An SO-100 or SO-101 arm, through LeRobot.'),
  mcp: z
    .strictObject({
      server: text.describe('The entry of `servers` that is the robot.'),
      observe: text.optional().describe('Its Tool that gives the Observation.'),
      evidence: text.optional().describe('Its Tool that gives the evidence of a `run_id`.'),
      evaluate: text.optional().describe('Its Tool that gives verdicts, in place of a model.'),
      clearance: text.optional().describe('Its Tool that gives the four distances.'),
      detections: text.optional().describe('Its Tool that feeds the Scene Graph.'),
      heartbeat: text.optional().describe('Its Tool that is called while Thea lives.'),
      halt: haltTool
        .optional()
        .describe('Its Tool that ends running Tools and stops the robot: a name, or `{tool, arguments}`.'),
      positions: text.optional().describe('Its Tool that gives `{name: number}`, by which a halt is confirmed.'),
      reset: text.optional().describe('For studies: its Tool that sets up the scene of a `task` and a `seed`.'),
      score: text.optional().describe('For studies: its Tool that gives `{success}`.'),
    })
    .optional()
    .describe('A robot behind an MCP server. These Tools are hidden from the model. The kit needs only `server`.'),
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
  rules,
  budget: section({
    time_sec: seconds.optional().describe('Of one Task.'),
    tokens: count.optional().describe('Of one Task, in and out.'),
    motions: z.number().int().min(0).optional().describe('Segments of `motion` Tools in one Task.'),
  }),
  approval: section({
    tools: z
      .union([z.literal('motion'), names])
      .default([])
      .describe('Tools that a person must confirm, or `motion`, alone or in the list, for all that move.'),
    timeout_sec: seconds.default(120).describe('When a request for approval expires.'),
  }),
  extra_arguments: z
    .enum(['refuse', 'allow'])
    .default('refuse')
    .describe('For an argument that a JSON Schema neither lists nor forbids.'),
  unknown_refs: z
    .enum(['refuse', 'allow'])
    .default('refuse')
    .describe('For an MCP motion that is given a ref which the Scene Graph lacks.'),
  effects: z
    .enum(['all', 'read_only', 'dry_run'])
    .default('all')
    .describe('`read_only` refuses motions. `dry_run` checks them, and then refuses them.'),
});

/** Other top-level sections are a deployment's own, and are kept. */
export const configSchema = z.looseObject({
  llm: section({ ...llm, prices }),
  context: section({
    system_prompt: z
      .union([text, z.strictObject({ replace: text.describe("Stands in place of Thea's own system prompt.") })])
      .optional()
      .describe("Text that follows Thea's own system prompt, or `{replace: TEXT}`."),
    compaction,
  }),
  safety,
  evaluation,
  servers,
  paths: section({ base_dir: text.optional().describe('Other paths are relative to it, then to the working folder.') }),
  skills: section({ dir: text.optional().describe('Holds `<name>/SKILL.md`.') }),
  routines: section({
    dir: text.optional().describe('Holds `<name>.yaml`. For a command, `routines` beside this file.'),
  }),
  embodiment_profile_file: z.string().trim().optional().describe('The Embodiment Profile, in Markdown.'),
  memory: section({ dir: text.optional().describe('Holds `MEMORY.md` and `tool_experience/`.') }),
  state: section({
    dir: text.optional().describe('Journals, sessions and run logs. Without it a library writes nothing.'),
    frames_hz: z
      .number()
      .min(0)
      .max(200)
      .optional()
      .describe('Camera frames a second that a run log keeps during motions, up to `safety.poll_hz`.'),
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
