/** Everything that a person can tell Thea, on any channel, and what they are told back. */
import { z } from 'zod';
import { nearest } from '../text/nearest.ts';
import { firstIssue } from './errors.ts';
import type { Visual } from './observation.ts';
import type { Proof, RobotStatus } from './robot.ts';

const command = <const Type extends string, Shape extends z.ZodRawShape = {}>(type: Type, shape = {} as Shape) =>
  z.object({ type: z.literal(type), userId: z.custom<string>().optional(), ...shape });
const said = { text: z.string(), images: z.custom<Visual[]>().optional() };

const toTask = [
  command('cancel'),
  command('replan', said),
  // `text: null` dismisses the question, which ends the Task. With no `id`, it is for the open question.
  command('answer', { id: z.string().optional(), text: z.string().nullable().catch(null) }),
  command('approval', { id: z.string(), approved: z.boolean().catch(false) }),
  command('pause'),
  command('step'),
  command('continue'),
] as const;

const commandSchema = z.discriminatedUnion('type', [
  ...toTask,
  command('instruction', {
    ...said,
    goal: z.string().optional(),
    maxTurns: z.number().optional(),
    failureBudget: z.number().optional(),
  }),
  command('stop', { reason: z.string().optional() }),
  command('resume'),
  command('reset'),
  command('close'),
]);

export type Command = z.output<typeof commandSchema>;
/** What a running Task takes. */
export type TaskCommand = z.output<(typeof toTask)[number]>;
/** What the root actor takes. */
export type SessionCommand = Exclude<Command, { type: 'reset' }>;

export const TASK_COMMANDS: readonly string[] = toTask.map(({ shape }) => shape.type.value);

export interface Reply {
  /** `done`: it was carried out, or handed to the Task, whose events say the rest. */
  outcome: 'done' | 'refused' | 'no_task' | 'not_held' | 'halting' | 'latched';
  /** The same, for a person. It is empty when events or notices will say it. */
  message: string;
  robot: RobotStatus;
  /** What stands behind the latest halt. */
  proof: Proof;
}

/** Throws a TypeError for anything but a command. No mistake in its other fields keeps a stop or a cancel back. */
export function parseCommand(input: unknown): Command {
  const { type } = (input ?? {}) as { type?: unknown };
  if (type === 'stop' || type === 'cancel') return input as Command;
  const { data, error } = commandSchema.safeParse(input);
  if (data) return data;
  const types = commandSchema.options.map(({ shape }): string => shape.type.value);
  if (types.includes(type as string)) throw new TypeError(`The ${type as string} is not valid: ${firstIssue(error)}.`);
  throw new TypeError(`There is no command ${JSON.stringify(type)}. The nearest is "${nearest(String(type), types)}".`);
}
