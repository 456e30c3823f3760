import type { Arguments, JsonSchema, SceneObject, SceneSnapshot } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import type { Ids } from './object-names.ts';
import { formsOf, isPointSchema } from './point-schema.ts';

const REF = /^([\p{L}\p{N}_-]+)_\d+$/u;
const TAKES_A_THING = /(^|_)(refs?|targets?|objects?|destination|container)$/i;
const MAX_LISTED = 50;

/**
 * Why a motion must not have these arguments: one reads as a ref, and the Scene Graph has no such ref. A word such as
 * `pose_2` is a ref only in an argument that takes one, or if the graph has others of that stem.
 */
export function unknownRef(schema: JsonSchema, input: Arguments, { objects }: SceneSnapshot): string | undefined {
  const known = objects.map(({ ref }) => ref);
  const stems = new Set(known.map((ref) => REF.exec(ref)?.[1]));
  for (const [key, value] of Object.entries(input)) {
    const declared = isMapping(schema.properties) ? JSON.stringify(schema.properties[key] ?? {}) : '';
    const forms = Object.values(formsOf(schema, key)).flat();
    // A text in the place of a point is a ref.
    const orPoint = forms.some(isPointSchema) && !forms.some((form) => 'enum' in form || 'const' in form);
    if (!orPoint && /"(enum|const|\$ref)":/.test(declared)) continue;
    const takesRef = orPoint || TAKES_A_THING.test(key) || /\brefs?\b/.test(declared);
    const stray = [value].flat().find((word) => {
      const stem = typeof word === 'string' && REF.exec(word)?.[1];
      return stem && (takesRef || stems.has(stem)) && !known.includes(word as string);
    });
    if (stray === undefined) continue;
    const listed = `${known.slice(0, MAX_LISTED).join(', ') || 'none'}${known.length > MAX_LISTED ? ', …' : ''}`;
    return `The Scene Graph has no ref "${stray as string}". Its refs are: ${listed}.`;
  }
  return undefined;
}

/** Why a motion must not have these arguments: one names an object that has been seen not to be in its place. */
export function missingRef(input: Arguments, scene: SceneSnapshot | undefined, ids: Ids): string | undefined {
  const named = Object.values(input).flat();
  const objects = scene?.objects ?? [];
  const present = objects.flatMap((object) => (object.missing ? [] : [object.ref, ids.get(object.ref)]));
  const isNamed = ({ ref }: SceneObject): boolean =>
    named.includes(ref) || (ids.has(ref) && named.includes(ids.get(ref)) && !present.includes(ids.get(ref)));
  const { ref, on, inside } = objects.find((object) => object.missing && isNamed(object)) ?? {};
  const place = inside ? ` in ${inside}` : on ? ` on ${on}` : '';
  return ref && `${ref} is not there now: it has gone from its place${place}. Look for it elsewhere.`;
}
