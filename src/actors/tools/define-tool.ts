import { z } from 'zod';
import { EFFECTS } from '../../config/config-fields.ts';
import { ConfigError, messageOf } from '../../protocols/errors.ts';
import type { Awaitable } from '../../protocols/observation.ts';
import type { Arguments, Effect, JsonSchema, Tool, ToolContext, ToolResult, ToolTraits } from '../../protocols/tool.ts';
import { isMapping } from '../../text/json.ts';
import { nearest } from '../../text/nearest.ts';
import { jsonSchemaValidator } from './json-schema.ts';

export interface ToolOptions<Input> extends ToolTraits {
  name: string;
  description: string;
  /** A zod object or a JSON Schema. With neither, the Tool takes no arguments. */
  input?: z.ZodType<Input> | JsonSchema;
  /** `motion` unless you say otherwise. */
  effect?: Effect;
  run: (input: Input, context: ToolContext) => Awaitable<ToolResult>;
}

const NO_ARGUMENTS = z.object({});
const OPTIONS = [
  'name',
  'description',
  'input',
  'effect',
  'run',
  'postCondition',
  'segmented',
  'maxSegments',
  'restsOnReturn',
  'knownRefsOnly',
  'base',
  'timeoutMs',
  'halt',
  'byHand',
  'onVerdict',
];

/** Makes a Tool. Its arguments are checked before any hook or `run` sees them. */
export function defineTool<Input = Arguments>(options: ToolOptions<Input>): Tool {
  const { input = NO_ARGUMENTS, effect = 'motion', run, ...traits } = options;
  const fail = (problem: string): never => {
    throw new ConfigError(`Tool "${traits.name}" ${problem}.`);
  };
  if (typeof traits.name !== 'string' || !traits.name.trim()) fail('needs a name');
  // A factory is not type-checked, and a misspelt `postCondition` would leave a motion unjudged.
  const unknown = Object.keys(traits).find((key) => !OPTIONS.includes(key));
  if (unknown) fail(`has no option \`${unknown}\`. The nearest is \`${nearest(unknown, OPTIONS)}\``);
  if (typeof run !== 'function') fail('needs a `run` function');
  if (!EFFECTS.includes(effect)) fail(`has effect "${effect}": use read, message or motion`);
  if (!isMapping(input)) fail('has an `input` that is neither a zod object nor a JSON Schema');
  let inputSchema = input as JsonSchema;
  if (isZod(input)) {
    try {
      const { $schema: _, ...schema } = z.toJSONSchema(input, { io: 'input', unrepresentable: 'any' });
      inputSchema = schema;
    } catch (error) {
      fail(`has an \`input\` that cannot be shown to a model: ${messageOf(error)}`);
    }
  }
  if (inputSchema.type !== undefined && inputSchema.type !== 'object')
    fail('needs an `input` that describes an object');
  return {
    ...traits,
    description: traits.description ?? '',
    effect,
    inputSchema: { type: 'object', ...inputSchema },
    validate: isZod(input) ? zodValidator(input, inputSchema) : jsonSchemaValidator(inputSchema),
    run: run as Tool['run'],
  };
}

function isZod(input: unknown): input is z.ZodType {
  return isMapping(input) && typeof input.safeParseAsync === 'function';
}

function zodValidator(schema: z.ZodType, shown: JsonSchema): Tool['validate'] {
  return async (input) => {
    const parsed = await schema.safeParseAsync(input);
    if (!parsed.success) {
      const issues = parsed.error.issues.slice(0, 5);
      return {
        problem: issues.map(({ path, message }) => `${path.join('.') || 'the arguments'}: ${message}`).join('; '),
      };
    }
    const value = parsed.data as Arguments;
    const dropped = droppedKeys(input, value, shown);
    return dropped.length ? { problem: `this Tool takes no argument named ${dropped.join(' or ')}` } : { value };
  };
}

/** zod drops keys that it does not know. The model meant something by them, such as a lower speed. */
function droppedKeys(given: unknown, kept: unknown, shown: unknown, path = ''): string[] {
  const { items, properties } = isMapping(shown) ? shown : {};
  if (Array.isArray(given) && Array.isArray(kept))
    return given.flatMap((item, at) => droppedKeys(item, kept[at], items, `${path}${at}.`));
  if (!isMapping(given) || !isMapping(kept)) return [];
  const declared = isMapping(properties) ? properties : {};
  return Object.keys(given).flatMap((key) => {
    if (Object.hasOwn(kept, key)) return droppedKeys(given[key], kept[key], declared[key], `${path}${key}.`);
    return Object.hasOwn(declared, key) ? [] : [path + key];
  });
}
