/** The steps of `run_steps`, a routine's file, and the `$name` by which a step takes an input. */
import { z } from 'zod';
import { MAX_RETRIES, MAX_STEPS, type Routine } from '../../protocols/routine.ts';
import { isMapping } from '../../text/json.ts';

export const ROUTINE_VERSION = 1;
const INPUT = /^\$([a-z_]\w*)$/i;

export const routineName = z
  .string()
  .regex(/^[a-z][\w-]{0,63}$/i, 'a name has up to 64 letters, digits, - and _, and begins with a letter');

export const stepsSchema = z
  .array(
    z.strictObject({
      tool: z.string(),
      arguments: z.record(z.string(), z.unknown()).optional(),
      retries: z.int().min(0).max(MAX_RETRIES).optional(),
    }),
  )
  .min(1)
  .max(MAX_STEPS);

const input = z.strictObject({
  description: z.string().max(500).optional(),
  default: z.unknown().optional(),
  find: z.strictObject({ label: z.string().min(1), looks: z.record(z.string(), z.unknown()).optional() }).optional(),
});

export const routineSchema = z
  .strictObject({
    version: z.literal(ROUTINE_VERSION, `this Thea reads version ${ROUTINE_VERSION}`),
    description: z.string().trim().min(1).max(1000),
    inputs: z
      .record(
        z.string().regex(/^[a-z]\w{0,63}$/i),
        input.nullable().transform((given) => given ?? {}),
      )
      .default({}),
    steps: stepsSchema,
  })
  .superRefine(({ inputs, steps }, context) => {
    for (const [at, step] of steps.entries())
      for (const word of wordsIn(step.arguments))
        if (INPUT.test(word) && !Object.hasOwn(inputs, word.slice(1)))
          context.addIssue({
            code: 'custom',
            path: ['steps', at, 'arguments'],
            message: `${word} is not among the inputs. For that very text, write $${word}`,
          });
  });

/** A copy in which each text, at any depth, is what `replace` makes of it. */
export function replaceWords<T>(value: T, replace: (word: string) => unknown): T {
  if (typeof value === 'string') return replace(value) as T;
  if (Array.isArray(value)) return value.map((item) => replaceWords(item, replace)) as T;
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, replaceWords(item, replace)])) as T;
}

export function wordsIn(value: unknown): string[] {
  const words = new Set<string>();
  replaceWords(value, (word) => words.add(word));
  return [...words];
}

export const inputNamed = (word: string): string | undefined => INPUT.exec(word)?.[1];
export const escaped = (word: string): string => (/^\$+[a-z_]\w*$/i.test(word) ? `$${word}` : word);
export const unescaped = (word: string): string => (/^\$\$+[a-z_]\w*$/i.test(word) ? word.slice(1) : word);

export const requiredInputs = ({ inputs }: Routine): string[] =>
  Object.keys(inputs).filter((name) => inputs[name]!.default === undefined && !inputs[name]!.find);
