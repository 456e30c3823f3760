import type { ErrorObject, ValidateFunction } from 'ajv';
import type { JsonSchema, Tool } from '../../protocols/index.ts';
import { withDefaults } from './schema-defaults.ts';

/** Checks arguments against a JSON Schema, with no coercion, and fills in its defaults. Ajv is loaded at the first call. */
export function jsonSchemaValidator(schema: JsonSchema): Tool['validate'] {
  let compiled: Promise<ValidateFunction> | undefined;
  return async (input) => {
    const check = await (compiled ??= compile(schema));
    const value = withDefaults(schema, input, check);
    return check(value)
      ? { value }
      : { problem: (check.errors ?? []).filter(tells).slice(0, 5).map(explain).join('; ') };
  };
}

async function compile({ $schema, $id: _id, $async: _async, ...schema }: JsonSchema): Promise<ValidateFunction> {
  const options = {
    strict: false,
    strictNumbers: true,
    allErrors: true,
    validateFormats: false,
    logger: false,
  } as const;
  const draft7 = async (): Promise<ValidateFunction> => new (await import('ajv')).Ajv(options).compile(schema);
  if (typeof $schema === 'string' && $schema.includes('draft-0')) return draft7();
  try {
    return new (await import('ajv/dist/2020.js')).Ajv2020(options).compile(schema);
  } catch {
    // Many generators write draft 7 without saying so.
    return draft7();
  }
}

/** Python's optional arguments are a choice between a value and null. Only the value's own problem helps. */
function tells(error: ErrorObject, _: number, all: ErrorObject[]): boolean {
  const aside = ({ keyword, params }: ErrorObject): boolean => keyword === 'anyOf' || params.type === 'null';
  return !aside(error) || all.every((each) => each.instancePath !== error.instancePath || aside(each));
}

function explain({ instancePath, message, params }: ErrorObject): string {
  const detail: unknown = params.additionalProperty ?? params.allowedValues;
  const where = instancePath.slice(1).replaceAll('/', '.') || 'the arguments';
  return `${where} ${message}${detail === undefined ? '' : `: ${JSON.stringify(detail)}`}`;
}
