/** `run_steps`, and each saved routine as a Tool. Such a call only opens its steps, which later Turns then run. */
import { z } from 'zod';
import type { Arguments, Tool } from '../../protocols/index.ts';
import { begun, type Routine, RUN_STEPS } from '../../protocols/routine.ts';
import { defineTool } from '../tools/define-tool.ts';
import { escaped, replaceWords, requiredInputs, routineName, stepsSchema } from './schema.ts';

/** What a call opens. */
export interface Opened {
  routine: Routine;
  values: Arguments;
  /** It is from a file, so its objects may have moved since. */
  saved: boolean;
  proposedAs?: string;
}

export interface RoutineTool extends Tool {
  opens: (input: Arguments) => Opened;
}

export const opensSteps = (tool: Tool | undefined): tool is RoutineTool => tool !== undefined && 'opens' in tool;

const plan = z.object({
  steps: stepsSchema,
  propose_as: routineName.optional().describe('Offers the user to keep these steps as a routine of this name.'),
});

export const runSteps: RoutineTool = {
  // Not `read`, which an agent's client may take for a call that needs no approval.
  ...defineTool({
    name: RUN_STEPS,
    description:
      'Run several Tool Calls in order, without waiting for you between them. Prefer it whenever you know the next calls. ' +
      'It stops at the first that fails, after its `retries`, and you get the record. Points are on the pictures that you see now.',
    input: plan,
    effect: 'message',
    run: ({ steps }) => begun(steps.length),
  }),
  opens(input) {
    const { steps, propose_as } = input as z.output<typeof plan>;
    const literal = steps.map((step) => ({ ...step, arguments: replaceWords(step.arguments, escaped) }));
    const routine = { name: RUN_STEPS, description: '', inputs: {}, steps: literal };
    return { routine, values: {}, saved: false, proposedAs: propose_as };
  },
};

export function routineTool(routine: Routine): RoutineTool {
  const { name, description, inputs, steps } = routine;
  const required = requiredInputs(routine);
  const shape = Object.entries(inputs).map(([key, { description: words = '', find, default: usual }]) => {
    const unless = find ? `the ${find.label} is looked for` : usual !== undefined && JSON.stringify(usual);
    const value = z.unknown().describe(`${words}${unless ? ` If left out: ${unless}.` : ''}`.trim());
    return [key, required.includes(key) ? value.refine((given) => given != null, 'it is required') : value.optional()];
  });
  return {
    ...defineTool({
      name,
      description: `A saved routine: ${description} Its steps: ${steps.map(({ tool }) => tool).join(', ')}.`,
      input: z.object(Object.fromEntries(shape)),
      effect: 'message',
      run: () => begun(steps.length),
    }),
    opens: (values) => ({ routine, values, saved: true }),
  };
}
