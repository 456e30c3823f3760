/** Finds the points among a Tool's arguments. Its JSON Schema says where they are, by their shape. */
import type { JsonSchema } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import { isPoint, type Point, readPoint } from '../../text/point-text.ts';
import { branchesOf } from './stray-arguments.ts';

const MAX_DEPTH = 32;
const FIELDS = ['camera', 'u', 'v'];

export const isPointSchema = ({ required }: JsonSchema): boolean =>
  Array.isArray(required) && required.length === FIELDS.length && FIELDS.every((field) => required.includes(field));

/** Whether a point may be anywhere among the arguments. */
export function takesPoints(root: JsonSchema): boolean {
  const found = branchesOf([root], root);
  for (const { properties, patternProperties, additionalProperties, prefixItems, items } of found) {
    const members = [properties, patternProperties].filter(isMapping).flatMap(Object.values);
    for (const inner of branchesOf([members, additionalProperties, prefixItems, items].flat(), root)) found.add(inner);
  }
  return [...found].some(isPointSchema);
}

/** The schemas that one argument may fit, and those that its items may fit if it is a list. */
export function formsOf(root: JsonSchema, key: string): { own: JsonSchema[]; items: JsonSchema[] } {
  const own = membersOf(root, [...branchesOf([root], root)], key);
  return { own, items: itemsOf(root, own, 0) };
}

/** A copy with each point replaced. A text such as `front:223,101` is a point where the schema takes one. */
export function replacePoints<T>(root: JsonSchema, input: T, replace: (point: Point) => Point): T {
  const visit = (value: unknown, schemas: JsonSchema[], depth: number): unknown => {
    if (!schemas.length || depth > MAX_DEPTH) return value;
    const point = schemas.some(isPointSchema) && (typeof value === 'string' ? readPoint(value) : value);
    if (isPoint(point)) return replace(point);
    if (Array.isArray(value)) return value.map((item, at) => visit(item, itemsOf(root, schemas, at), depth + 1));
    if (!isMapping(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, visit(item, membersOf(root, schemas, key), depth + 1)]),
    );
  };
  return visit(input, [...branchesOf([root], root)], 0) as T;
}

export function pointsIn(root: JsonSchema, input: unknown): Point[] {
  const points: Point[] = [];
  replacePoints(root, input, (point) => (points.push(point), point));
  return points;
}

function itemsOf(root: JsonSchema, lists: JsonSchema[], at: number): JsonSchema[] {
  const given = lists.map(({ prefixItems, items }) => [prefixItems, items].find(Array.isArray)?.[at] ?? items);
  return [...branchesOf(given, root)];
}

function membersOf(root: JsonSchema, objects: JsonSchema[], key: string): JsonSchema[] {
  const given = objects.flatMap(({ properties, patternProperties, additionalProperties }) =>
    isMapping(properties) && Object.hasOwn(properties, key)
      ? [properties[key]]
      : [additionalProperties, ...Object.values(isMapping(patternProperties) ? patternProperties : {})],
  );
  return [...branchesOf(given, root)];
}
