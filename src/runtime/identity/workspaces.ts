/** The workspaces that several files have set on one robot. */
import { isDeepStrictEqual } from 'node:util';
import type { Workspace } from '../../config/workspace-config.ts';

/** A key that is absent binds nothing. */
export type WorkspaceLimits = Partial<Workspace>;

/** What `own` adds to `others`. A box whose name is taken gets the label after it. */
export function workspaceBeyond(
  others: WorkspaceLimits = {},
  own: WorkspaceLimits = {},
  label: string,
): WorkspaceLimits {
  const { floor_m = -Infinity, max_speed_m_per_sec = Infinity, keep_out: theirs = {} } = own;
  const keep_out: Workspace['keep_out'] = {};
  for (const [given, box] of Object.entries(theirs)) {
    if (Object.values(others.keep_out ?? {}).some((other) => isDeepStrictEqual(other, box))) continue;
    let name = given;
    const isTaken = (): boolean => Object.hasOwn({ ...others.keep_out, ...keep_out }, name);
    for (let count = 1; isTaken(); count++)
      name = `${given.slice(0, 30)}_${label.slice(0, 25)}${count > 1 ? count : ''}`;
    keep_out[name] = box;
  }
  return {
    ...(floor_m > (others.floor_m ?? -Infinity) && { floor_m }),
    ...(max_speed_m_per_sec < (others.max_speed_m_per_sec ?? Infinity) && { max_speed_m_per_sec }),
    ...(Object.keys(keep_out).length > 0 && { keep_out }),
  };
}

/** Every limit of both. */
export function joinWorkspaces(
  first: WorkspaceLimits = {},
  second: WorkspaceLimits = {},
  label: string,
): WorkspaceLimits {
  const added = workspaceBeyond(first, second, label);
  return { ...first, ...added, ...(added.keep_out && { keep_out: { ...first.keep_out, ...added.keep_out } }) };
}
