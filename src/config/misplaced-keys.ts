/** Keys of ours that stand where the schema takes any key, so that their settings would be dropped without a word. */
import { z } from 'zod';
import type { ConfigProblem } from '../protocols/errors.ts';
import { isMapping } from '../text/json.ts';
import { configSchema } from './schema.ts';

/** Stands in a path for an item of a list, or for a name that the user chooses. */
const ANY = '*';
/** The mappings whose names nothing else checks. */
const FREE_NAMES = ['servers.*.env', 'servers.*.headers', 'controls.tools.users', 'robot.still.rates'];
/** Our sections that a deployment's own section cannot hold by chance. */
const LIMITS = /^(controls|safety|safety\.workspace|controls\.(rules|sandbox|approval|budget|tools))$/;
/** Of a server, and also likely names of a variable or a header. */
const COMMON_NAMES = ['name', 'url'];

type Path = ConfigProblem['path'];

/** Where the schema has a key. */
interface Place {
  path: string[];
  schema: z.ZodType;
}

/** `own` are the top-level keys that this kind of file adds to the configuration's. */
export function misplacedKeys(raw: Record<string, unknown>, own: readonly string[]): ConfigProblem[] {
  const places = placesIn(configSchema, []);
  let section: string | undefined;
  const outside = Object.entries(raw).flatMap(([key, value]) => {
    if (Object.hasOwn(configSchema.shape, key)) section = key;
    if (section === key || own.includes(key) || value === null) return [];
    const found = places.filter((place) => isMeantFor(place, key, raw, section));
    const place = found.find(({ path }) => path[0] === section) ?? found[0];
    return place ? [problemAt([key], place)] : limitsInside(value, [key], places);
  });
  return [...outside, ...FREE_NAMES.flatMap((free) => amongNames(raw, free.split('.'), places))];
}

function problemAt(path: Path, place: Place): ConfigProblem {
  const parent = place.path.slice(0, -1).join('.');
  if (!parent) return { path, message: 'this is a section of its own. Remove its indentation.' };
  const what = place.path.at(-1) === ANY ? 'reads as an entry' : 'is a key';
  return { path, message: `this ${what} of "${parent}". Indent it under that or, if it is your own, rename it.` };
}

/** For a top-level key that follows `section`. */
function isMeantFor({ path, schema }: Place, key: string, raw: Record<string, unknown>, section?: string): boolean {
  const value = raw[key];
  const follows = path[0] === section;
  if (path.at(-1) === ANY) {
    const isRule = path.join('.') === 'controls.rules.*' && isMapping(value) && 'states' in value;
    return (
      isMapping(value) &&
      ((follows && (section === 'controls' || isWritten(raw, path.slice(0, -1)))) || isRule) &&
      fits(schema, value) &&
      resembles(schema, value)
    );
  }
  // The keys of an entry include words as common as `name` and `max`.
  const telling = !path.includes(ANY) || key.includes('_') || key === 'simulated';
  return path.at(-1) === key && (follows || telling) && resembles(schema, value);
}

/** But for a limit, an entry is taken to have slipped only out of a mapping that the file has, even an empty one. */
function isWritten(value: unknown, [step, ...rest]: string[]): boolean {
  if (step === undefined || typeof value !== 'object' || value === null) return step === undefined;
  return Object.entries(value).some(([key, item]) => (step === ANY || key === step) && isWritten(item, rest));
}

function limitsInside(value: unknown, path: Path, places: Place[]): ConfigProblem[] {
  if (!isMapping(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => {
    const named = places.filter((place) => place.path.at(-1) === key && LIMITS.test(place.path.join('.')));
    const place = named.find(({ schema }) => fits(schema, item) && resembles(schema, item));
    return place ? [problemAt([...path, key], place)] : limitsInside(item, [...path, key], places);
  });
}

/** Keys that have slipped into the mapping at `free`, from the level above it. */
function amongNames(value: unknown, free: string[], places: Place[], path: Path = []): ConfigProblem[] {
  const step = free[path.length];
  if (step === ANY)
    return Array.isArray(value) ? value.flatMap((item, at) => amongNames(item, free, places, [...path, at])) : [];
  if (!isMapping(value)) return [];
  if (step !== undefined) return amongNames(value[step], free, places, [...path, step]);
  return Object.entries(value).flatMap(([key, item]) => {
    const meant = [...free.slice(0, -1), key].join('.');
    const place = places.find((each) => each.path.join('.') === meant);
    return place && !COMMON_NAMES.includes(key) && fits(place.schema, item) ? [problemAt([...path, key], place)] : [];
  });
}

const fits = (schema: z.ZodType, value: unknown): boolean => schema.safeParse(value).success;

/** Whether a value has the form that the schema asks for, though perhaps with mistakes. */
function resembles(schema: unknown, value: unknown): boolean {
  return formsOf(schema).some((form) => {
    if (form instanceof z.ZodRecord)
      return isMapping(value) && Object.values(value).some((item) => resembles(form.valueType, item));
    if (!(form instanceof z.ZodObject)) return !isMapping(value);
    const keys = isMapping(value) ? Object.keys(value) : [];
    return keys.length > 0 && keys.filter((key) => Object.hasOwn(form.shape, key)).length * 2 >= keys.length;
  });
}

function placesIn(schema: unknown, path: string[]): Place[] {
  return formsOf(schema).flatMap((form) => {
    if (form instanceof z.ZodArray) return placesIn(form.element, [...path, ANY]);
    const named = form instanceof z.ZodRecord ? { [ANY]: form.valueType } : {};
    const children = (form instanceof z.ZodObject ? form.shape : named) as Record<string, z.ZodType>;
    return Object.entries(children).flatMap(([key, child]) => {
      // These take any value, such as a ROS message, so nothing can be told from a fit.
      if (formsOf(child).some((each) => each instanceof z.ZodLazy || each instanceof z.ZodUnknown)) return [];
      return [{ path: [...path, key], schema: child }, ...placesIn(child, [...path, key])];
    });
  });
}

/** A schema without its wrappers, and each option of a union. */
function formsOf(schema: unknown): unknown[] {
  if (schema instanceof z.ZodUnion) return schema.options.flatMap(formsOf);
  if (schema instanceof z.ZodPipe) return formsOf(schema.in);
  const { innerType } = (schema as z.ZodType).def as { innerType?: unknown };
  return innerType ? formsOf(innerType) : [schema];
}
