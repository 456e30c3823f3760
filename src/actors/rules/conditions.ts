/** The `when` of a `forbid` entry, in CEL. The library is loaded only for rules that have one. */
import { messageOf } from '../../protocols/errors.ts';
import type { Arguments, SceneSnapshot } from '../../protocols/index.ts';

/** Throws if it cannot be worked out. */
export type Condition = (args: Arguments, scene: SceneSnapshot | undefined) => boolean;

export const firstLineOf = (error: unknown): string => messageOf(error).split('\n')[0]!.replace(/\.$/, '');

/** Throws for text that could never give true or false. */
export async function conditionOf(text: string): Promise<Condition> {
  const { Environment } = await import('@marcbachmann/cel-js');
  const language = new Environment().registerVariable('args', 'map').registerVariable('scene', 'map');
  const { valid, type, error } = language.check(text);
  if (!valid) throw error;
  if (type !== 'bool' && type !== 'dyn') throw new TypeError(`it gives ${type}, and not true or false`);
  const evaluate = language.parse(text);
  return (args, snapshot) => {
    const by_ref = Object.fromEntries(snapshot?.objects.map((object) => [object.ref, object]) ?? []);
    const given = JSON.parse(JSON.stringify({ args, scene: snapshot && { ...snapshot, by_ref } })) as Arguments;
    const value: unknown = evaluate(given);
    if (typeof value !== 'boolean') throw new TypeError('it gave neither true nor false');
    return value;
  };
}
