import { readVisuals } from '../../actors/observation-poller/visuals.ts';
import { type Instruction, messageOf, type Said } from '../../protocols/index.ts';

const MAX_INSTRUCTION_CHARS = 100_000;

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
