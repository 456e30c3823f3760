/** Whether a goal that ended as SUCCEEDED, or a service that answered, did its job. Each package has its own way to say. */
import type { RosConfig, RosToolConfig } from '../../config/ros-config.ts';
import { failureIn, hasOddCode, isPlainYes } from '../../protocols/failure-shapes.ts';
import type { Arguments, ConfigProblem } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import { conditionProblems, statusBy, unmet } from '../success-condition.ts';

export type Reading = { status: 'success' | 'unconfirmed' } | { status: 'failure'; why: string };

const YES: Reading = { status: 'success' };
const no = (why: string): Reading => ({ status: 'failure', why });

const MOVEIT_SUCCESS = 1;
/** Those of moveit_msgs/MoveItErrorCodes that tell a model what to try next. */
const MOVEIT_ERRORS: Record<number, string> = {
  [-1]: 'PLANNING_FAILED',
  [-2]: 'INVALID_MOTION_PLAN',
  [-4]: 'CONTROL_FAILED',
  [-6]: 'TIMED_OUT',
  [-7]: 'PREEMPTED',
  [-10]: 'START_STATE_IN_COLLISION',
  [-12]: 'GOAL_IN_COLLISION',
  [-14]: 'GOAL_CONSTRAINTS_VIOLATED',
  [-15]: 'INVALID_GROUP_NAME',
  [-21]: 'FRAME_TRANSFORM_FAILURE',
  [-31]: 'NO_IK_SOLUTION',
};
/** In nav2_msgs/WaypointStatus, each higher one is a way of having missed it. */
const WAYPOINT_COMPLETED = 1;

export async function readAnswer(entry: RosToolConfig, answer: unknown): Promise<Reading> {
  if (entry.success === undefined) return byType(entry, isMapping(answer) ? answer : {}) ?? byShape(entry, answer);
  const status = await statusBy(entry.success, answer);
  return status === 'failure' ? no(unmet(entry.success, answer)) : { status };
}

export async function badConditions({ tools }: RosConfig): Promise<ConfigProblem[]> {
  const checked = Object.entries(tools).map(([name, { success }]) =>
    conditionProblems(success, ['robot', 'ros', 'tools', name, 'success']),
  );
  return (await Promise.all(checked)).flat();
}

function byType({ type, action }: RosToolConfig, answer: Arguments): Reading | undefined {
  // A service need not give its type, and only MoveIt is known to answer with an `error_code.val`.
  if (type === undefined || type.startsWith('moveit_')) return ofMoveIt(answer);
  if (action && /^(nav2|opennav_docking)_msgs\//.test(type)) return ofNav2(answer);
  if (/^control_msgs\/(action\/)?FollowJointTrajectory$/.test(type) && answer.error_code)
    return no(coded(answer.error_code, answer.error_string));
  return undefined;
}

/** A plan or a sequence has its code one level down, in its response. */
function ofMoveIt(answer: Arguments): Reading | undefined {
  const code = [answer, ...Object.values(answer)].map((each) => isMapping(each) && each.error_code).find(isMapping);
  if (typeof code?.val !== 'number') return undefined;
  if (code.val === MOVEIT_SUCCESS) return YES;
  return no(coded(code.val, MOVEIT_ERRORS[code.val], code.message, code.error_message));
}

/** `error_code` and `error_msg` keep what went wrong on the way, also when a recovery has mended it. */
function ofNav2({ missed_waypoints, waypoint_statuses, success, error_code, error_msg }: Arguments): Reading {
  const listed = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
  const missed = [
    ...listed(missed_waypoints),
    ...listed(waypoint_statuses).filter((each) => isMapping(each) && Number(each.waypoint_status) > WAYPOINT_COMPLETED),
  ].map((each) => (isMapping(each) ? (each.waypoint_index ?? each.index) : each));
  if (missed.length) return no(`it missed the waypoints ${JSON.stringify(missed)}`);
  return success === false ? no(coded(error_code, error_msg)) : YES;
}

/** SUCCEEDED is a yes of its own. A service has only its answer. */
function byShape({ action, effect }: RosToolConfig, answer: unknown): Reading {
  const failure = failureIn(answer, effect === 'motion' ? 'command' : 'question');
  if (failure) return no(failure);
  const yes = action ? !(isMapping(answer) && hasOddCode(answer)) : isPlainYes(answer, 'command');
  return yes || effect !== 'motion' ? YES : { status: 'unconfirmed' };
}

const coded = (code: unknown, ...words: unknown[]): string =>
  [`error_code ${JSON.stringify(code)}`, ...words].filter((each) => typeof each === 'string' && each).join(', ');
