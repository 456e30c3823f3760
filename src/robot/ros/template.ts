/** The `message` of a ROS Tool: a goal or request whose values may be `$argument` or `quaternion($argument)`. */
import { sideOf } from '../../actors/safety/base-safety.ts';
import type { RosToolConfig } from '../../config/ros-config.ts';
import type { Arguments } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';

const PLACEHOLDER = /^(?:\$(\w+)|quaternion\(\s*\$(\w+)\s*\))$/;
/** A relative move as an offset, for a Tool that takes `direction` and `distance_m`. */
const OFFSETS = ['dx_m', 'dy_m'];
const FIXED_FRAME = /(^|\/)(map|odom|world|earth)$/;

function mapPlaceholders(template: unknown, fill: (name: string, asQuaternion: boolean) => unknown): unknown {
  if (Array.isArray(template)) return template.map((item) => mapPlaceholders(item, fill));
  if (isMapping(template))
    return Object.fromEntries(Object.entries(template).map(([key, item]) => [key, mapPlaceholders(item, fill)]));
  const [found, plain, yaw] = (typeof template === 'string' && PLACEHOLDER.exec(template)) || [];
  return found ? fill(plain ?? yaw!, yaw !== undefined) : template;
}

/** An argument that reaches no field would be ignored, and it might be a speed limit. */
export function templateProblems({ message, arguments: declared }: RosToolConfig): string[] {
  if (!message) return [];
  const used = new Set<string>();
  mapPlaceholders(message, (name) => {
    const derived = OFFSETS.includes(name) && !Object.hasOwn(declared, name);
    for (const each of derived ? ['direction', 'distance_m'] : [name]) used.add(each);
  });
  const names = Object.keys(declared);
  return [
    ...[...used].filter((name) => !names.includes(name)).map((name) => `needs an argument "${name}". Declare it.`),
    ...names
      .filter((name) => !used.has(name))
      .map((name) => `never uses the argument "${name}". Write $${name} in it.`),
  ];
}

/** Throws for arguments that it cannot turn into a message. */
export function fillTemplate({ message, arguments: declared }: RosToolConfig, input: Arguments): Arguments {
  const defaults = Object.fromEntries(Object.entries(declared).map(([name, schema]) => [name, schema.default]));
  const values = { ...defaults, ...input };
  if (!message) return withZeroStamps(values) as Arguments;
  const filled = mapPlaceholders(message, (name, asQuaternion) => {
    const value = Object.hasOwn(values, name) ? values[name] : offset(name, values);
    if (!asQuaternion) return value;
    if (typeof value !== 'number') throw new TypeError(`${name} must be an angle in radians`);
    return { x: 0, y: 0, z: Math.sin(value / 2), w: Math.cos(value / 2) };
  });
  return withZeroStamps(filled) as Arguments;
}

/**
 * Some bridges fill a missing stamp with wall time, for which a simulated robot has no transform. Zero means "the
 * latest", so it is only for a frame that stands still: a goal in `base_link` would move along with the base.
 */
function withZeroStamps(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withZeroStamps);
  if (!isMapping(value)) return value;
  const fields = Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withZeroStamps(item)]));
  const { header } = fields;
  if (isMapping(header) && typeof header.frame_id === 'string' && FIXED_FRAME.test(header.frame_id))
    fields.header = { stamp: { sec: 0, nanosec: 0 }, ...header };
  return fields;
}

function offset(name: string, values: Arguments): number {
  const side = sideOf(values);
  const { distance_m } = values;
  if (!side || typeof distance_m !== 'number') throw new TypeError('a move needs a side and a distance_m');
  const [positive, negative] = name === 'dx_m' ? ['forward', 'backward'] : ['left', 'right'];
  return side === positive ? distance_m : side === negative ? -distance_m : 0;
}
