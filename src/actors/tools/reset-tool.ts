import { z } from 'zod';
import { failureIn } from '../../protocols/failure-shapes.ts';
import type { HarnessParts, Tool } from '../../protocols/index.ts';
import { defineTool } from './define-tool.ts';

export const RESET_TOOL = 'trial_reset';

export const RESET_INPUT = z.strictObject({ task: z.string(), seed: z.int(), policy: z.string().optional() });

/** A trial's reset as a motion, so that it has the lease, the journal, the limits and the halt of any other. */
export function resetTool({ trial, driver }: HarnessParts): Tool {
  return defineTool({
    name: RESET_TOOL,
    description: 'Resets the scene for an episode of a study.',
    input: RESET_INPUT,
    effect: 'motion',
    byHand: true,
    halt: driver && (() => driver.halt()),
    async run(start, { signal }) {
      const reason = failureIn(await trial!.reset!(start, { signal }), 'command');
      return reason ? { success: false, reason } : { success: true, reset: start.task };
    },
  });
}
