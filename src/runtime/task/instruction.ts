import { z } from 'zod';
import { readVisuals } from '../../actors/observation-poller/visuals.ts';
import { firstIssue, type Instruction, messageOf, type Said, type TaskOptions } from '../../protocols/index.ts';

const MAX_INSTRUCTION_CHARS = 100_000;
const RUN_OPTIONS = ['images', 'goal', 'maxTurns', 'failureBudget', 'userId', 'signal'];

const having = (method: string): z.ZodOptional<z.ZodType> =>
  z
    .custom((value) => typeof (value as Record<string, unknown>)?.[method] === 'function', `it needs ${method}()`)
    .optional();
const count = z.int().positive().optional();
const times = z.int().min(0).optional();
/** Timers overflow past 2^31 ms, and some deadlines are four of these. */
const ms = z
  .number()
  .positive()
  .max(2 ** 29)
  .optional();

const optionsSchema = z.strictObject({
  decider: having('decide'),
  judge: having('evaluate'),
  signal: having('addEventListener'),
  tools: z.array(having('run').unwrap()).optional(),
  // It becomes part of a file's name.
  id: z
    .string()
    .regex(/^[\w-]{1,64}$/, 'use up to 64 letters, digits, - and _')
    .optional(),
  limits: z
    .strictObject({
      maxTurns: count,
      failureBudget: count,
      modelRetries: times,
      goalRounds: times,
      modelTimeoutMs: ms,
      hookTimeoutMs: ms,
      senseTimeoutMs: ms,
      judgeTimeoutMs: ms,
      approvalTimeoutMs: ms,
      leaseTimeoutMs: ms,
    })
    .optional(),
});

/** Throws for options that no Task should start with. A limit that is `undefined` keeps its default. */
export function readOptions<T extends Omit<TaskOptions, 'instruction'>>(options: T): T {
  const { error } = optionsSchema.safeParse(options);
  if (error) throw new TypeError(`The Task's options are not valid: ${firstIssue(error)}.`);
  const limits = Object.entries(options.limits ?? {}).filter(([, value]) => value !== undefined);
  return { ...options, limits: Object.fromEntries(limits) };
}

/** `run` and `runStream` would drop any other, such as a decider, and so hand the Task to the model. */
export function readRunOptions<T extends object>(options: T): T {
  const stray = Object.entries(options).find(([key, value]) => value !== undefined && !RUN_OPTIONS.includes(key))?.[0];
  if (stray === undefined) return options;
  const advice = stray in optionsSchema.shape ? 'Use startTask' : `They take ${RUN_OPTIONS.join(', ')}`;
  throw new TypeError(`run and runStream have no option "${stray}". ${advice}.`);
}

/** Throws for an instruction that no Task should start on, and returns a clean copy of any other. */
export function readInstruction<T extends Instruction>(instruction: T): T {
  const { text, goal, maxTurns, failureBudget } = instruction;
  if (typeof text !== 'string' || !text.trim()) throw new TypeError('The instruction must be text that is not empty.');
  if (text.length > MAX_INSTRUCTION_CHARS)
    throw new RangeError(`The instruction has ${text.length} characters. The limit is ${MAX_INSTRUCTION_CHARS}.`);
  if (goal !== undefined && !(typeof goal === 'string' && goal.trim() && goal.length <= MAX_INSTRUCTION_CHARS))
    throw new TypeError(`A goal must be text that is not empty, of at most ${MAX_INSTRUCTION_CHARS} characters.`);
  for (const [name, budget] of Object.entries({ maxTurns, failureBudget }))
    if (budget !== undefined && !(Number.isInteger(budget) && budget > 0))
      throw new RangeError(`${name} must be a whole number above 0, not ${budget}.`);
  return { ...instruction, images: readVisuals(instruction.images) };
}

/** A message that is sent straight to an actor has not been checked, and a chart's action must not throw. */
export function readSaid({ text, images }: Said): Said {
  try {
    return readInstruction({ text, images });
  } catch (error) {
    return { text: `[From the harness] The user sent a message that could not be read. ${messageOf(error)}` };
  }
}
