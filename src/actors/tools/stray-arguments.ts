/** JSON Schema lets through any key that it does not forbid. The model meant something by it, such as a lower speed. */
import type { JsonSchema } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import { nearest } from '../../text/nearest.ts';
import { targetOf } from './schema-defaults.ts';

const MAX_DEPTH = 32;

/** Names the first key that the schema neither lists nor makes room for, where it lists properties at all. */
export function strayArgument(
  root: JsonSchema,
  value: unknown,
  given: unknown[] = [root],
  path: string[] = [],
): string | undefined {
  if (typeof value !== 'object' || value === null || path.length > MAX_DEPTH) return undefined;
  const schemas = [...branchesOf(given, root)];
  const listed = schemas.map(({ properties }) => properties).filter(isMapping);
  const open = Array.isArray(value) || !listed.length || schemas.some(makesRoom);
  for (const [key, item] of Object.entries(value)) {
    const own = Array.isArray(value)
      ? schemas.map(({ prefixItems, items }) => [prefixItems, items].find(Array.isArray)?.[Number(key)] ?? items)
      : listed.filter((properties) => Object.hasOwn(properties, key)).map((properties) => properties[key]);
    const named = schemas.some(({ required }) => Array.isArray(required) && required.includes(key));
    if (!own.length && !open && !named) {
      const meant = nearest(key, listed.flatMap(Object.keys));
      return `this Tool takes no argument named ${[...path, key].join('.')}${meant ? ` (the nearest is ${meant})` : ''}`;
    }
    const inner = own.length ? own : schemas.map(({ additionalProperties }) => additionalProperties);
    const found = strayArgument(root, item, inner, [...path, key]);
    if (found) return found;
  }
  return undefined;
}

const makesRoom = (schema: JsonSchema): boolean =>
  Boolean(schema.additionalProperties || schema.unevaluatedProperties || schema.patternProperties);

/** Every schema that may apply to one value. */
export function branchesOf(given: unknown[], root: JsonSchema): Set<JsonSchema> {
  const found = new Set(given.filter(isMapping));
  for (const schema of found) {
    const { allOf, anyOf, oneOf, then, else: otherwise, dependentSchemas } = schema;
    const more = [targetOf(schema, root), allOf, anyOf, oneOf, then, otherwise, Object.values(dependentSchemas ?? {})];
    for (const each of more.flat()) if (isMapping(each)) found.add(each);
  }
  return found;
}
