/** A robot's limits are recorded with the file that set them. That file may change them, and any other may only add. */
import { existsSync } from 'node:fs';
import { parse } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { workspaceSchema } from '../../config/workspace-config.ts';
import type { Config } from '../../protocols/index.ts';
import type { KnownRobot, RobotLimits } from '../../store/robots/robot-map.ts';
import { joinWorkspaces, workspaceBeyond, type WorkspaceLimits } from './workspaces.ts';

type Bound = RobotLimits['sandbox'][string][string];

const NONE: RobotLimits = { rules: {}, sandbox: {}, approval: [] };

/** As the map stores them, so that the two compare equal. */
export const limitsOf = ({ controls: { rules, sandbox, approval }, safety: { workspace } }: Config): RobotLimits =>
  JSON.parse(JSON.stringify({ rules, sandbox, approval: [approval.tools].flat(), workspace })) as RobotLimits;

const isEmpty = (limits: RobotLimits): boolean => isDeepStrictEqual(limits, NONE);

const ifAny = (workspace: WorkspaceLimits): Pick<RobotLimits, 'workspace'> =>
  Object.keys(workspace).length ? { workspace } : {};

function tighter(a: Bound = {}, b: Bound = {}): Bound {
  const either = <T>(x: T | undefined, y: T | undefined, both: (x: T, y: T) => T): T | undefined =>
    x === undefined || y === undefined ? (x ?? y) : both(x, y);
  const one_of = either(a.one_of, b.one_of, (x, y) => x.filter((value) => y.includes(value)));
  const bound = { min: either(a.min, b.min, Math.max), max: either(a.max, b.max, Math.min), one_of };
  return Object.fromEntries(Object.entries(bound).filter(([, value]) => value !== undefined));
}

function joinBy<T>(a: Record<string, T> = {}, b: Record<string, T> = {}, join: (a?: T, b?: T) => T): Record<string, T> {
  return Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, join(a[key], b[key])]));
}

/** Every limit of both. Of two rules with one name, the first keeps the name, and so its state. */
function joined(first: RobotLimits, second: RobotLimits, label = 'too'): RobotLimits {
  return {
    rules: { ...first.rules, ...beyond(first, second, label).rules },
    sandbox: joinBy(first.sandbox, second.sandbox, (a, b) => joinBy(a, b, tighter)),
    approval: [...new Set([...first.approval, ...second.approval])],
    ...ifAny(joinWorkspaces(first.workspace, second.workspace, label)),
  };
}

/** What `own` adds to `others`. */
function beyond(others: RobotLimits, own: RobotLimits, label = 'too'): RobotLimits {
  const rules = Object.entries(own.rules).flatMap(([name, rule]) => {
    if (!Object.hasOwn(others.rules, name)) return [[name, rule] as const];
    const renamed = `${name}_${label}`;
    return [name, renamed].some((each) => isDeepStrictEqual(others.rules[each], rule))
      ? []
      : [[renamed, rule] as const];
  });
  const sandbox = Object.entries(own.sandbox).flatMap(([tool, bounds]) => {
    const theirs = others.sandbox[tool] ?? {};
    const added = Object.entries(bounds).filter(
      ([path, bound]) => !isDeepStrictEqual(tighter(theirs[path], bound), theirs[path]),
    );
    return added.length ? [[tool, Object.fromEntries(added)] as const] : [];
  });
  const approval = own.approval.filter((tool) => !others.approval.includes(tool));
  const workspace = ifAny(workspaceBeyond(others.workspace, own.workspace, label));
  return { rules: Object.fromEntries(rules), sandbox: Object.fromEntries(sandbox), approval, ...workspace };
}

const labelOf = (file: string | undefined): string => (file ? parse(file).name.replaceAll(/\W/g, '_') : 'too');

const recordedBeside = ({ limits }: KnownRobot, file: string | undefined): [string, RobotLimits][] =>
  Object.entries(limits).filter(([each]) => each !== file);

const sumOf = (recorded: [string, RobotLimits][]): RobotLimits =>
  recorded.reduce((sum, [file, limits]) => joined(sum, limits, labelOf(file)), NONE);

/** The other files whose limits bind more than this configuration does. */
export const filesThatBind = (robot: KnownRobot, config: Config, file?: string): string[] =>
  recordedBeside(robot, file).flatMap(([each, limits]) => (isEmpty(beyond(limitsOf(config), limits)) ? [] : [each]));

/** The configuration, under the limits that other files have set on its robot. */
export function bind(robot: KnownRobot, config: Config, file?: string): Config {
  const recorded = recordedBeside(robot, file);
  if (!recorded.length) return config;
  const others = sumOf(recorded);
  const { rules, sandbox, approval } = joined(others, limitsOf(config), labelOf(file));
  // A file with no workspace has the default one, which another file's lower floor must not loosen.
  const own = config.safety.workspace ?? workspaceSchema.parse({});
  const workspace = others.workspace && { ...own, ...joinWorkspaces(others.workspace, own, labelOf(file)) };
  return {
    ...config,
    safety: workspace ? { ...config.safety, workspace } : config.safety,
    controls: { ...config.controls, rules, sandbox, approval: { ...config.controls.approval, tools: approval } },
  };
}

/** Records what this file adds. It takes over the same limits from a file that is gone, as after a move. */
export function record(robot: KnownRobot, config: Config, file: string): void {
  const own = limitsOf(config);
  for (const [other, limits] of recordedBeside(robot, file))
    if (!existsSync(other)) robot.limits[other] = beyond(own, limits);
  robot.limits[file] = beyond(sumOf(recordedBeside(robot, file)), own, labelOf(file));
  for (const [each, limits] of Object.entries(robot.limits)) if (isEmpty(limits)) delete robot.limits[each];
}
