/** One configuration on top of another, and what it may not change there when the robot is real. */
import { isDeepStrictEqual } from 'node:util';
import type { Config, ConfigProblem } from '../protocols/index.ts';
import { isMapping } from '../text/json.ts';

/** Key by key. But the model, key and address of one provider must never reach another. */
export function overlay(base: unknown, top: unknown): unknown {
  if (!isMapping(base) || !isMapping(top)) return top;
  if (top.provider && top.provider !== base.provider) return base.prices ? { prices: base.prices, ...top } : top;
  return {
    ...base,
    ...Object.fromEntries(Object.entries(top).map(([key, value]) => [key, overlay(base[key], value)])),
  };
}

type Test = (was: unknown, is: unknown) => boolean;

const added: Test = (was) => was === undefined;
const higher: Test = (was, is) => was === undefined || Number(is) > Number(was);
const lower: Test = (was, is) => was === undefined || Number(is) < Number(was);
const more: Test = (was, is) => Array.isArray(was) && Array.isArray(is) && was.every((each) => is.includes(each));
const fewer: Test = (was, is) => was === undefined || more(is, was);
const free: Test = () => true;

/** The changes that leave a real robot at least as bound. Any other, in these sections, is refused. */
const TIGHTER: Record<string, Test> = {
  'safety.base_clearance_margin_m': higher,
  'safety.stopping_distance_m': higher,
  'safety.poll_hz': higher,
  'safety.stale_reading_sec': lower,
  'controls.tools.allow': fewer,
  'controls.sandbox.*': added,
  'controls.sandbox.*.*': added,
  'controls.sandbox.*.*.min': higher,
  'controls.sandbox.*.*.max': lower,
  'controls.sandbox.*.*.one_of': fewer,
  'controls.rules.*': added,
  'controls.budget.*': lower,
  'controls.approval.tools': (was, is) => more(was, is === 'motion' ? [] : is),
  'controls.extra_arguments': (_, is) => is === 'refuse',
  'controls.unknown_refs': (_, is) => is === 'refuse',
  'controls.effects': (was) => was === 'all',
  'evaluation.required_tools': more,
  'state.frames_hz': free,
  'evaluation.task': free,
  'evaluation.timeout_sec': free,
};
const GUARDED = ['servers', 'robot', 'state', 'safety', 'controls', 'evaluation'];

const ADVICE: Record<string, string> = {
  servers: 'this is not what the real robot is deployed with. For another robot, set another robot.id.',
  robot: 'this is not what the real robot is deployed with. For another robot, set another robot.id.',
  state: 'a real robot has one journal, so a study cannot move it. Remove this.',
};

export function loosenings(base: Config, top: Config): ConfigProblem[] {
  const walk = (was: unknown, is: unknown, path: string[]): ConfigProblem[] => {
    if (isDeepStrictEqual(was, is) || path.join('.') === 'evaluation.llm') return [];
    if (isMapping(was) && isMapping(is))
      return Object.keys({ ...was, ...is }).flatMap((key) => walk(was[key], is[key], [...path, key]));
    const fits = (keys: string[]): boolean =>
      keys.length === path.length && keys.every((key, at) => key === '*' || key === path[at]);
    if (Object.entries(TIGHTER).some(([keys, test]) => fits(keys.split('.')) && test(was, is))) return [];
    const now = was === undefined ? 'unset' : JSON.stringify(was);
    return [
      { path, message: ADVICE[path[0]!] ?? `the robot is real, so a study may only tighten this, which is ${now}.` },
    ];
  };
  return GUARDED.flatMap((section) => walk(base[section], top[section], [section]));
}
