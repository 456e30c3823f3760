/** The `when` of a `forbid` entry, in CEL. The library is loaded only for rules that have one. */
import { messageOf } from '../../protocols/errors.ts';
import type { Arguments } from '../../protocols/index.ts';
import { type CallInScene, type Ids, spellingsFor } from '../tools/object-names.ts';

/** Whether it is true of the call as it was written, or as it is sent. Throws if it cannot be worked out. */
export type Condition = (call: CallInScene, ids: Ids) => boolean;

export const firstLineOf = (error: unknown): string => messageOf(error).split('\n')[0]!.replace(/\.$/, '');

/** Throws for text that could never give true or false. */
export async function conditionOf(text: string): Promise<Condition> {
  const { Environment } = await import('@marcbachmann/cel-js');
  const language = new Environment().registerVariable('args', 'map').registerVariable('scene', 'map');
  const { valid, type, error } = language.check(text);
  if (!valid) throw error;
  if (type !== 'bool' && type !== 'dyn') throw new TypeError(`it gives ${type}, and not true or false`);
  const evaluate = language.parse(text);
  const isTrue = ({ args, scene }: CallInScene): boolean => {
    const by_ref = Object.fromEntries(scene?.objects.map((object) => [object.ref, object]) ?? []);
    const given = JSON.parse(JSON.stringify({ args, scene: scene && { ...scene, by_ref } })) as Arguments;
    const value: unknown = evaluate(given);
    if (typeof value !== 'boolean') throw new TypeError('it gave neither true nor false');
    return value;
  };
  // An optional argument has null for its default. `has` must not find that, and `==` must be able to read it.
  const holds = (call: CallInScene): boolean => {
    try {
      return isTrue({ ...call, args: withoutNulls(call.args) });
    } catch {
      return isTrue(call);
    }
  };
  return (call, ids) => spellingsFor(text, call, ids).some(holds);
}

const withoutNulls = (args: Arguments): Arguments =>
  JSON.parse(JSON.stringify(args), function (this: unknown, _, value: unknown) {
    return value === null && !Array.isArray(this) ? undefined : value;
  }) as Arguments;
