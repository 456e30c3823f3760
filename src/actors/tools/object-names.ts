/** An object has two names: its ref, which the model writes, and its detector's id, which the robot is sent. */
import type { Arguments, Observation, SceneSnapshot } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import { isPoint } from '../../text/point-text.ts';

/** The id behind each ref that has one. */
export type Ids = ReadonlyMap<string, string>;

export interface CallInScene {
  args: Arguments;
  scene: SceneSnapshot | undefined;
  tip?: Observation['tip'];
}

/** A method of a text, such as `startsWith`. The macros of a list read no text. */
const READS_TEXT = /\.(?!(?:all|exists|exists_one|filter|map)\()\w+\(/;

/** A copy with each text replaced, in lists and nested values too. A point's camera and label name no object. */
export function replaceTexts<T>(value: T, replace: (text: string) => string): T {
  if (typeof value === 'string') return replace(value) as T;
  if (Array.isArray(value)) return value.map((item) => replaceTexts(item, replace)) as T;
  if (!isMapping(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const kept = isPoint(value) ? ['camera', 'label'] : [];
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, kept.includes(key) ? item : replaceTexts(item, replace)]),
  ) as T;
}

const ACTED_ON = /(^|_)(target|object|obj|item|thing)(_|$)/i;
const A_PLACE = /(^|_)(source|src|from|origin|surface|support|location|container|destination|to|on|in)(_|$)/i;

/** Of the objects that a call names, the one that it acts on, and not where that is from or goes to. */
export function objectOf<T extends { ref: string; size?: readonly number[] | null }>(
  args: Arguments,
  objects: readonly T[],
): T | undefined {
  const rankOf = (key: string): number => (A_PLACE.test(key) ? 2 : ACTED_ON.test(key) ? 0 : 1);
  const volumeOf = ({ size }: T): number => size?.reduce((product, side) => product * side) ?? 0;
  return Object.entries(args)
    .flatMap(([key, value]) =>
      objects.filter(({ ref }) => ref === value).map((object) => ({ object, rank: rankOf(key) })),
    )
    .sort((a, b) => a.rank - b.rank || volumeOf(a.object) - volumeOf(b.object))[0]?.object;
}

function refOf(word: string, ids: Ids): string | undefined {
  return ids.has(word) ? word : [...ids].find(([, id]) => id === word)?.[0];
}

/** The ids of the objects that the arguments name, in either way, and of those that share a name with one of them. */
export function idsNamedIn(args: Arguments, ids: Ids): Ids {
  const words = new Set<string>();
  replaceTexts(args, (word) => (words.add(word).add(ids.get(word) ?? word), word));
  return new Map([...ids].filter(([ref, id]) => words.has(ref) || words.has(id)));
}

/** The names by which an allow-list may admit a value. A ref that is also another object's id could mean that object. */
export function namesOf(value: unknown, ids: Ids): unknown[] {
  const id = typeof value === 'string' ? ids.get(value) : undefined;
  if (id === undefined) return [value];
  return [...ids.values()].includes(value as string) ? [id] : [value, id];
}

/**
 * The ways in which a condition must read a call. An object that the condition quotes by one name has that name, so
 * that `!=` raises no false alarm. Any other is read once by its ref and once by its id.
 */
export function spellingsFor(condition: string, call: CallInScene, ids: Ids): CallInScene[] {
  if (!ids.size) return [call];
  const all = [...ids].flat();
  const quoted = (name: string): boolean => condition.includes(`'${name}'`) || condition.includes(`"${name}"`);
  const spelt = (side: 0 | 1): CallInScene => {
    const names = [...ids].map((pair): [string, string] => {
      const used = pair.filter(quoted);
      const clear = used.length === 1 && all.filter((name) => name === used[0]).length === 1;
      return [pair[0], clear ? used[0]! : pair[side]];
    });
    return renamed(call, ids, new Map(names));
  };
  return [spelt(0), spelt(1), ...(READS_TEXT.test(condition) ? [call] : [])];
}

/** The scene is renamed with the arguments, so that `scene.by_ref[args.target]` stays the same object. */
function renamed({ args, scene, tip }: CallInScene, ids: Ids, names: ReadonlyMap<string, string>): CallInScene {
  const taken = new Set(names.values());
  const nameOf = <Ref extends string | null | undefined>(ref: Ref): Ref =>
    (ref && (names.get(ref) ?? (taken.has(ref) ? `(${ref})` : ref))) as Ref;
  const place = <Place extends { on?: string; inside?: string }>(at: Place): Place => ({
    ...at,
    on: nameOf(at.on),
    inside: nameOf(at.inside),
  });
  return {
    tip,
    args: replaceTexts(args, (word) => names.get(refOf(word, ids) ?? word) ?? word),
    scene: scene && {
      objects: scene.objects.map((object) => ({
        ...place(object),
        ref: nameOf(object.ref),
        contents: object.contents && object.contents.map(nameOf),
        earlier: object.earlier?.map(place),
      })),
      robot: scene.robot && { ...scene.robot, holding: nameOf(scene.robot.holding) },
    },
  };
}
