/** The defaults that a JSON Schema gives for what a call has left out. */
import type { Arguments, JsonSchema } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import { copy } from './copy.ts';

const MAX_DEPTH = 32;

interface Default {
  path: string[];
  value: unknown;
}

/**
 * A copy of the arguments with their defaults, if the schema `accepts` it. A default that breaks its own schema, such as
 * Python's `speed: float = None`, is left out.
 */
export function withDefaults(schema: JsonSchema, input: Arguments, accepts: (input: Arguments) => boolean): Arguments {
  const defaults = defaultsIn(schema, input, [schema], []);
  if (!defaults.length) return input;
  const filled = defaults.reduce(withDefault, input);
  if (accepts(filled)) return filled;
  return defaults.reduce((kept, each) => {
    const tried = withDefault(kept, each);
    return accepts(tried) ? tried : kept;
  }, input);
}

function withDefault(input: Arguments, { path, value }: Default): Arguments {
  const filled = copy(input);
  const parent = path.slice(0, -1).reduce<unknown>((at, step) => (at as Arguments | undefined)?.[step], filled);
  if (isMapping(parent)) parent[path.at(-1)!] = copy(value);
  return filled;
}

function defaultsIn(root: JsonSchema, value: unknown, given: unknown[], path: string[]): Default[] {
  if (typeof value !== 'object' || value === null || path.length > MAX_DEPTH) return [];
  const schemas = schemasFor(root, value, given);
  if (Array.isArray(value))
    return value.flatMap((item, at) => {
      const own = schemas.map(({ prefixItems, items }) => [prefixItems, items].find(Array.isArray)?.[at] ?? items);
      return defaultsIn(root, item, own, [...path, String(at)]);
    });
  const listed = schemas.map(({ properties }) => properties).filter(isMapping);
  const keys = new Set([...Object.keys(value), ...listed.flatMap(Object.keys)]);
  keys.delete('__proto__');
  return [...keys].flatMap((key) => {
    const own = listed.filter((properties) => Object.hasOwn(properties, key)).map((properties) => properties[key]);
    const inner = own.length ? own : schemas.map(({ additionalProperties }) => additionalProperties);
    const at = [...path, key];
    if (Object.hasOwn(value, key)) return defaultsIn(root, (value as Arguments)[key], inner, at);
    const found = schemasFor(root, undefined, own).find((schema) => schema.default !== undefined);
    return found ? [{ path: at, value: found.default }, ...defaultsIn(root, found.default, own, at)] : [];
  });
}

/** The schemas that surely apply to a value. Of a choice, that is the one branch which the value can take. */
function schemasFor(root: JsonSchema, value: unknown, given: unknown[]): JsonSchema[] {
  const found = new Set(given.filter(isMapping));
  for (const schema of found) {
    const choices = value === undefined ? [] : [schema.anyOf, schema.oneOf].filter(Array.isArray);
    const taken = choices.map((branches) => branches.filter((branch) => mayTake(root, value, branch)));
    const more = [targetOf(schema, root), schema.allOf, ...taken.filter((branches) => branches.length === 1)];
    for (const each of more.flat()) if (isMapping(each)) found.add(each);
  }
  return [...found];
}

function mayTake(root: JsonSchema, value: unknown, branch: unknown): boolean {
  return schemasFor(root, undefined, [branch]).every(({ type, required, properties }) => {
    if (type !== undefined && ![type].flat().includes(Array.isArray(value) ? 'array' : 'object')) return false;
    if (!isMapping(value)) return true;
    if (Array.isArray(required) && !required.every((key) => Object.hasOwn(value, key))) return false;
    return Object.entries(isMapping(properties) ? properties : {}).every(([key, schema]) => {
      const allowed = isMapping(schema) && ('const' in schema ? [schema.const] : schema.enum);
      return !Object.hasOwn(value, key) || !Array.isArray(allowed) || allowed.includes(value[key]);
    });
  });
}

/** What a schema's `$ref` points to, within the same document. */
export function targetOf({ $ref }: JsonSchema, root: JsonSchema): unknown {
  const steps = typeof $ref === 'string' && $ref.startsWith('#') ? $ref.split('/').slice(1) : undefined;
  return steps?.reduce<unknown>((at, step) => (at as JsonSchema | undefined)?.[step], root);
}
