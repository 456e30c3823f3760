/** The bodies of the HTTP API. `/openapi.json` is made from them. */
import { z } from '@hono/zod-openapi';
import { IMAGE_TYPES } from '../../store/run-log/encode.ts';

const words = z.string().max(100_000).regex(/\S/, 'it must not be empty');
const loose = (description: string): z.ZodAny => z.any().openapi({ type: 'object', description });

const images = z
  .array(
    z.strictObject({
      name: z.string().max(100).optional(),
      mime_type: z.enum(Object.values(IMAGE_TYPES)),
      data: z.base64().min(1),
    }),
  )
  .max(10)
  .optional();

export const newTask = z
  .strictObject({ instruction: words, goal: words.optional().describe('What must hold at the end.'), images })
  .openapi('NewTask');

export const command = z
  .discriminatedUnion('type', [
    z.object({ type: z.enum(['cancel', 'pause', 'step', 'continue']) }),
    z.strictObject({ type: z.literal('replan'), text: words, images }),
    z.strictObject({ type: z.literal('answer'), id: z.string().optional(), text: words.nullable() }),
    z.strictObject({ type: z.literal('approval'), id: z.string(), approved: z.boolean() }),
  ])
  .openapi('Command');

const outcome = z
  .looseObject({
    task_status: z.enum(['completed', 'aborted']),
    outcome: z.enum(['achieved', 'not_achieved', 'unverified']).optional(),
    termination_reason: z.string(),
    final_text: z.string(),
    error: z.string().optional(),
  })
  .openapi('Outcome');

export const task = z
  .object({
    id: z.string(),
    user: z.string(),
    instruction: z.string(),
    goal: z.string().nullable(),
    created: z.string(),
    status: z.enum(['queued', 'running', 'completed', 'aborted']),
    place: z.number().nullable().describe("In the queue, for a user's next Task."),
    outcome: z.union([outcome, z.null()]),
  })
  .openapi('Task');

export const taskWithView = task.extend({
  view: z.object({
    turns: z.number(),
    steps: z.array(
      loose(
        'A Turn with its call and its result, or an event that a person is shown. The `status` of a result is success, failure or unconfirmed, and its `success` is false only for a failure.',
      ),
    ),
    earlier_steps: z.number(),
    paused: z.boolean().describe('It waits for a person to continue.'),
    asking: loose('The question or the request for approval that is open.').nullable(),
    halt: loose('The latest halt, until the robot moves again.').nullable(),
  }),
});

const status = z.enum(['free', 'moving', 'halting', 'held', 'faulted']);
const proof = z.enum(['sensors', 'driver', 'none']).describe('What stands behind the latest halt.');

export const robot = z
  .object({
    id: z.string(),
    status,
    proof,
    warning: z.string().nullable().describe('Why it may not move.'),
    elsewhere: z.boolean().describe('Another Thea process has it.'),
    running: z.number(),
    queued: z.number(),
  })
  .openapi('Robot');
export type RobotReport = z.output<typeof robot>;

export const reply = z
  .object({
    outcome: z.enum(['done', 'refused', 'no_task', 'not_held', 'halting', 'latched']),
    message: z.string(),
    robot: status,
    proof,
  })
  .openapi('Reply');

export const refusal = z.object({ error: z.object({ code: z.string(), message: z.string() }) }).openapi('Refusal');
