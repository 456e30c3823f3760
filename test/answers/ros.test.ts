import { expect, test } from 'vitest';
import { rosSchema } from '../../src/config/ros-config.ts';
import { readAnswer } from '../../src/robot/ros/results.ts';
import { configured, refusalOf } from '../mcp/servers.ts';
import { example } from '../ros/example.ts';
import { standIn } from '../ros/stand-in.ts';
import { call, runTask } from '../support/rig.ts';

const action = (type: string) => ({ action: '/a', type });
const service = (type?: string) => ({ service: '/s', type });
const WAYPOINTS = action('nav2_msgs/action/FollowWaypoints');
const NAVIGATE = action('nav2_msgs/action/NavigateToPose');
const TRAJECTORY = action('control_msgs/action/FollowJointTrajectory');
const OWN = service('acme/srv/Move');

test.each<[object, unknown, string, string?]>([
  [WAYPOINTS, { missed_waypoints: [0, 1, 2] }, 'failure', '[0,1,2]'],
  [WAYPOINTS, { missed_waypoints: [{ index: 1, error_code: 601 }], error_code: 0 }, 'failure', '[1]'],
  [WAYPOINTS, { missed_waypoints: [{ waypoint_index: 4, waypoint_status: 2 }] }, 'failure', '[4]'],
  [WAYPOINTS, { missed_waypoints: [], error_code: 0, error_msg: '' }, 'success'],
  [action('nav2_msgs/NavigateThroughPoses'), { waypoint_statuses: [{ waypoint_status: 1 }] }, 'success'],
  [action('nav2_msgs/NavigateThroughPoses'), { waypoint_statuses: [{ waypoint_status: 2 }] }, 'failure'],
  [NAVIGATE, { error_code: 105, error_msg: 'Failed to make progress' }, 'success'],
  [NAVIGATE, { result: {} }, 'success'],
  [action('nav2_msgs/action/DockRobot'), { success: false, error_code: 906 }, 'failure', '906'],
  [service('moveit_msgs/srv/GetPositionIK'), { error_code: { val: -31 } }, 'failure', 'NO_IK_SOLUTION'],
  [{ ...service(), effect: 'read' }, { error_code: { val: -31 } }, 'failure'],
  [service(), { error_code: { val: 1 } }, 'success'],
  [service('moveit_msgs/srv/GetMotionPlan'), { motion_plan_response: { error_code: { val: 99999 } } }, 'failure'],
  [action('moveit_msgs/action/MoveGroup'), { error_code: { val: 1 } }, 'success'],
  [action('moveit_msgs/action/MoveGroup'), { error_code: { val: 0 } }, 'failure'],
  [TRAJECTORY, { error_code: 0, error_string: 'Goal successfully reached!' }, 'success'],
  [TRAJECTORY, { error_code: -5, error_string: 'elbow' }, 'failure', 'elbow'],
  [action('acme/action/Lift'), { height: 0.4 }, 'success'],
  [action('acme/action/Lift'), { error_code: 7 }, 'unconfirmed'],
  [action('acme/action/Lift'), { error_code: { val: -31 } }, 'unconfirmed'],
  [action('acme/action/Lift'), { success: false }, 'failure'],
  [service('std_srvs/srv/Trigger'), { success: true, message: 'homed' }, 'success'],
  [service('std_srvs/srv/Empty'), {}, 'success'],
  [OWN, { ret: 9, message: '' }, 'unconfirmed'],
  [OWN, { state: 3 }, 'unconfirmed'],
  [{ ...OWN, effect: 'read' }, { state: 3 }, 'success'],
  [{ ...OWN, success: 'answer.state == 3' }, { state: 3 }, 'success'],
  [{ ...OWN, success: 'answer.state == 3' }, { state: 2 }, 'failure', 'answer.state == 3'],
  [{ ...OWN, success: 'answer.state == 3' }, { success: true }, 'unconfirmed'],
])('case A4: %j that answers %j is: %s', async (tool, answer, status, words) => {
  const { tools } = rosSchema.parse({ url: 'ws://127.0.0.1', tools: { it: { description: 'It.', ...tool } } });
  const why = words && { why: expect.stringContaining(words) };
  expect(await readAnswer(tools.it!, answer)).toMatchObject({ status, ...why });
});

function navigating(url: string, success?: string) {
  const config = example(url);
  config.robot.ros.tools.navigate_to.success = success;
  return { ...config, evaluation: {} };
}

test.each([
  [undefined, 4, { error_code: 105, error_msg: 'Failed to make progress' }, 'success'],
  [undefined, 4, { missed_waypoints: [0] }, 'failure'],
  ['answer.error_code == 0', 4, { error_code: 105 }, 'failure'],
  ['answer.error_code == 0', 4, {}, 'unconfirmed'],
  ['answer.error_code == 0', 6, { error_code: 0 }, 'failure'],
])('case A4: through a bridge, with the condition %s, status %i and %j', async (success, ended, values, status) => {
  const { url, robot } = await standIn();
  robot.nextGoal = { status: ended, values, result: true };
  const { harness } = await configured(navigating(url, success), [call('navigate_to', { x: 1, y: 0 })]);
  expect((await runTask(harness)).of('tool_result')).toMatchObject([{ status, result: { result: values } }]);
});

test('case A4: a bad condition is an error at the start', async () => {
  const { url } = await standIn();
  expect(await refusalOf(navigating(url, 'answer.'))).toMatch(/navigate_to\.success.*not a CEL condition/);
});
