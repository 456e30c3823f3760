import { z } from 'zod';
import { text } from './config-fields.ts';

export const forbid = z
  .array(
    z.union([
      text,
      z.strictObject({
        tool: text.describe('Its name.'),
        when: text
          .optional()
          .describe('A CEL expression over `args` and `scene`. One that cannot be worked out forbids.'),
      }),
    ]),
  )
  .default([])
  .describe('Tools that may not start in this state: a name, or `{tool, when}`.');

const on = z.record(text, z.union([text, z.strictObject({ target: text.describe('The next state.') })])).default({});

const rule = z.strictObject({
  says: text.describe('The rule in one sentence, which the model is told.'),
  initial: text.optional().describe('Its first state. It is needed if there are several.'),
  on: on.describe('By event: the next state, from any state.'),
  states: z
    .record(
      z.string().regex(/^[^.#]+$/, "a state's name may hold no . or #"),
      z.strictObject({ forbid, on: on.describe('By event, such as `stow_arm.success`: the next state.') }).nullable(),
    )
    .describe('By name.'),
});

export const rules = z.record(text, rule).default({}).describe('By name: a statechart that forbids Tools.');
