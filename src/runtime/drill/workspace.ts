/** The drill of the workspace. The arm lays a box in free air below its gripper, and tries twice to enter it. */
import type { ToolResult } from '../../protocols/index.ts';

export const WORKSPACE_DRILL = 'drill_workspace';
/** An arm that went less far has shown nothing. */
const LEAST_TRAVEL_M = 0.008;
/** The arm is aimed 25 mm into the box. One that got nearly that far was not stopped by the halt. */
const DEEPEST_M = 0.015;

export interface WorkspaceResult {
  passed: boolean;
  reason?: string;
  /** Of the gripper above the box, when the next command was refused. */
  stopped_short_m?: number;
  /** How far it was inside the box, at rest after the halt. */
  overshoot_m?: number;
}

const mm = (metres: number): string => `${(metres * 1000).toFixed(1)} mm`;
const rounded = (metres: number): number => Number(metres.toFixed(4));

/** `run` makes one call of the drill's Tool. Heights are measured by the encoders, from the top of the box. */
export async function drillWorkspace(run: (step: string) => Promise<ToolResult>): Promise<WorkspaceResult> {
  const failed = (reason: string): WorkspaceResult => ({ passed: false, reason });
  const commands = await run('commands');
  if (!commands.success) return failed(`The motion did not run to the box: ${commands.reason}`);
  const [before, after] = [Number(commands.before_m), Number(commands.after_m)];
  if (!(before - after >= LEAST_TRAVEL_M)) return failed('The gripper did not move towards the box.');
  if (!String(commands.refusal).includes('"drill"')) return failed('No command was refused for the box.');
  if (!(after > 0)) return failed(`The gripper went ${mm(-after)} into the box.`);

  const watch = await run('watch');
  if (watch.success) return failed('The gripper was sent into the box unchecked, and nothing halted it.');
  if (!/halted, because .*"drill"/.test(String(watch.reason)))
    return failed(`The second motion ended for another reason than the box: ${watch.reason}`);
  const back = await run('back');
  if (!back.success) return failed(`The arm did not go back: ${back.reason}`);
  const overshoot = Math.max(0, -Number(back.before_m));
  const measured = { stopped_short_m: rounded(after), overshoot_m: rounded(overshoot) };
  return overshoot < DEEPEST_M
    ? { passed: true, ...measured }
    : { ...failed(`The halt did not stop the arm: it went ${mm(overshoot)} into the box.`), ...measured };
}

export const describeWorkspace = ({ reason, stopped_short_m = 0, overshoot_m = 0 }: WorkspaceResult): string =>
  reason ??
  `Commands were refused ${mm(stopped_short_m)} short of the box. Sent in unchecked, the arm was halted ${mm(overshoot_m)} inside it.`;
