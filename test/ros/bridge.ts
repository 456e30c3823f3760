/**
 * A rosbridge with a pretend Nav2 base behind it. It checks every message against the ROS definitions, and it has the
 * real bridge's awkward ways: inf is null, a cancel before the goal is accepted is lost, and a goal outlives its client.
 * A message of the wrong type is dropped without a word. Its base keeps its last velocity after a cancel, until it is sent zero.
 */
import assert from 'node:assert';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { type WebSocket, WebSocketServer } from 'ws';
import { PIXEL } from '../support/pixel.ts';

const TICK_MS = 20;
const XYZ = { x: 0, y: 0, z: 0 };
const TIME = { sec: 0, nanosec: 0 };
const HEADER = { stamp: TIME, frame_id: '' };
const TWIST = { linear: XYZ, angular: XYZ };
/** The fields that a client may send, with a value of each one's type. */
const FIELDS: Record<string, object> = {
  'geometry_msgs/msg/Twist': TWIST,
  'geometry_msgs/msg/TwistStamped': { header: HEADER, twist: TWIST },
  'std_msgs/msg/Empty': {},
  'std_msgs/msg/String': { data: '' },
  'std_srvs/srv/SetBool': { data: false },
  'action_msgs/srv/CancelGoal': { goal_info: { goal_id: {}, stamp: TIME } },
  'nav2_msgs/action/DriveOnHeading': { target: XYZ, speed: 0, time_allowance: TIME },
  'nav2_msgs/action/NavigateToPose': {
    pose: { header: HEADER, pose: { position: XYZ, orientation: { ...XYZ, w: 0 } } },
    behavior_tree: '',
  },
};
const ACTIONS = ['/navigate_to_pose', '/drive_on_heading', '/follow_path'];
const TYPES: Record<string, string> = {
  '/odom': 'nav_msgs/msg/Odometry',
  '/scan': 'sensor_msgs/msg/LaserScan',
  '/joint_states': 'sensor_msgs/msg/JointState',
  '/camera/image_raw/compressed': 'sensor_msgs/msg/CompressedImage',
  '/cmd_vel': 'geometry_msgs/msg/Twist',
  '/cmd_vel_stamped': 'geometry_msgs/msg/TwistStamped',
  '/heartbeat': 'std_msgs/msg/Empty',
  '/execution_event': 'std_msgs/msg/String',
  '/lamp': 'std_srvs/srv/SetBool',
  '/navigate_to_pose': 'nav2_msgs/action/NavigateToPose',
  '/drive_on_heading': 'nav2_msgs/action/DriveOnHeading',
  ...Object.fromEntries(ACTIONS.map((name) => [`${name}/_action/status`, 'action_msgs/msg/GoalStatusArray'])),
  ...Object.fromEntries(ACTIONS.map((name) => [`${name}/_action/cancel_goal`, 'action_msgs/srv/CancelGoal'])),
};

function checkFields(value: any, fields: any, path: string) {
  if (typeof value !== typeof fields || value === null)
    throw new Error(`${path} requires a ${typeof fields} for field`);
  if (typeof fields === 'object')
    for (const [key, item] of Object.entries(value)) {
      if (!(key in fields)) throw new Error(`Message type ${path} does not have a field ${key}`);
      checkFields(item, fields[key], `${path}.${key}`);
    }
}

export async function startBridge() {
  const robot = {
    x: 0,
    speed: 0,
    /** Of a goal, in metres a second. */
    cruise: 2,
    /** The wall ahead. */
    wall: 3,
    joints: { name: ['elbow'], position: [0] as number[], velocity: [0] as (number | null)[] },
    /** How fast the joint really turns, whatever its velocity says. */
    creep: 0,
    /** The robot's own record: when the base last moved, and when it was first told to stop. */
    movedAt: 0,
    haltedAt: [] as number[],
    /** Changes a scan before it is sent. */
    spoil: (scan: any) => scan,
    /** As MoveIt does: the action that was called ends at a cancel, and hands its motion on to this one. */
    handsOverTo: undefined as string | undefined,
    lamp: false,
    heartbeats: 0,
    goal: undefined as any,
    goals: [] as any[],
    silent: new Set<string>(),
    /** Topics whose publisher starts after the first subscription, which therefore never hears it. */
    late: new Set<string>(),
    stamp: () => Date.now(),
    ignoresCancel: false,
    ignoresBrake: false,
    lampHangs: false,
    /** What the next goal gets instead of running. */
    nextGoal: undefined as object | undefined,
    /** As on Humble by default: a client's messages wait while its goal runs, or while the lamp hangs. */
    blocking: false,
  };
  const violations: string[] = [];
  const clients = new Map<WebSocket, { topics: Set<string>; advertised: Set<string>; queue: any[]; busy?: boolean }>();
  const send = (socket: WebSocket | undefined, message: object) => socket?.send(JSON.stringify(message));

  function publish(topic: string, msg: object) {
    for (const [socket, { topics }] of clients)
      if (topics.has(topic) && !robot.silent.has(topic)) send(socket, { op: 'publish', topic, msg });
  }
  const tellStatus = (action: string, status: number) =>
    publish(`${action}/_action/status`, { status_list: [{ status }] });

  function finish(status: number) {
    const { socket, id, action } = robot.goal;
    robot.goal = undefined;
    send(socket, { op: 'action_result', id, action, values: { error_code: 0 }, status, result: true });
    tellStatus(action, status);
  }

  function tick() {
    const { goal } = robot;
    if (goal?.cancelled && robot.handsOverTo && goal.action !== robot.handsOverTo) {
      finish(5);
      robot.goal = { action: robot.handsOverTo, x: goal.x };
    } else if (goal?.cancelled && !robot.ignoresCancel) finish(5);
    else if (goal) {
      if (!goal.accepted) tellStatus(goal.action, 2);
      goal.accepted = true;
      robot.speed = Math.sign(goal.x - robot.x) * robot.cruise;
      const values = { distance_remaining: Math.abs(goal.x - robot.x) };
      send(goal.socket, { op: 'action_feedback', id: goal.id, action: goal.action, values });
      if (values.distance_remaining <= (robot.cruise * TICK_MS) / 1000) {
        Object.assign(robot, { x: goal.x, speed: 0 });
        finish(4);
      }
    }
    robot.x += (robot.speed * TICK_MS) / 1000;
    if (robot.speed) robot.movedAt = Date.now();
    robot.joints.position = robot.joints.position.map((angle) => angle + (robot.creep * TICK_MS) / 1000);
    for (const socket of clients.keys()) work(socket);
    const ms = robot.stamp();
    const header = { stamp: { sec: Math.floor(ms / 1000), nanosec: (ms % 1000) * 1e6 }, frame_id: 'odom' };
    const pose = { position: { ...XYZ, x: robot.x }, orientation: { ...XYZ, w: 1 } };
    publish('/odom', { header, pose: { pose }, twist: { twist: { ...TWIST, linear: { ...XYZ, x: robot.speed } } } });
    publish('/joint_states', { header, effort: [], ...robot.joints });
    publish('/camera/image_raw/compressed', { header, format: 'png', data: PIXEL.data });
    // A 270° laser, 0.1 m ahead of the origin, in a corridor 2 m wide.
    const [angle_min, angle_increment] = [-0.75 * Math.PI, Math.PI / 180];
    const ranges = Array.from({ length: 271 }, (_, index) => {
      const angle = angle_min + index * angle_increment;
      const ahead = Math.cos(angle) > 0 ? (robot.wall - robot.x - 0.1) / Math.cos(angle) : Infinity;
      const range = Math.min(ahead, 1 / Math.abs(Math.sin(angle)));
      return range > 12 ? null : range;
    });
    publish('/scan', robot.spoil({ header, angle_min, angle_increment, range_min: 0.05, range_max: 12, ranges }));
  }

  function hear(socket: WebSocket, { op, id, topic, service, action, type, action_type, args, msg }: any) {
    const { topics, advertised } = clients.get(socket)!;
    const name = topic ?? service ?? action;
    if (op === 'unsubscribe') return topics.delete(topic);
    if (op === 'subscribe' && (!(name in TYPES) || robot.late.delete(name))) return;
    if (name.startsWith('/cmd_vel') && op !== 'subscribe') {
      if (op === 'advertise' ? type !== TYPES[name] : !advertised.has(name)) return;
    } else if (op !== 'publish' && op !== 'cancel_action_goal' && (type || op !== 'subscribe'))
      assert.equal(type ?? action_type, TYPES[name], name);
    if (op === 'subscribe') {
      topics.add(topic);
      if (robot.goal?.accepted) tellStatus(robot.goal.action, 2);
    } else if (op === 'advertise') advertised.add(topic);
    else if (op === 'publish') {
      assert(advertised.has(topic), topic);
      checkFields(msg, FIELDS[TYPES[topic]!], topic);
      if (topic === '/heartbeat') robot.heartbeats++;
      else if (topic === '/execution_event')
        robot.goal &&= msg.data === 'stop' && !robot.goal.socket ? undefined : robot.goal;
      else {
        robot.haltedAt.push(Date.now());
        if (!robot.ignoresBrake) robot.speed = (msg.twist ?? msg).linear.x;
        publish(topic, msg);
      }
    } else if (op === 'call_service') {
      checkFields(args, FIELDS[type], type);
      const respond = (values: object) => send(socket, { op: 'service_response', id, service, values, result: true });
      if (service === '/lamp') {
        robot.lamp = args.data;
        clients.get(socket)!.busy = robot.lampHangs;
        return robot.lampHangs || respond({ success: true, message: 'switched' });
      }
      const cancels = robot.goal?.accepted && !robot.goal.cancelled && service.startsWith(robot.goal.action);
      if (cancels) robot.goal.cancelled = true;
      respond({ return_code: 0, goals_canceling: cancels ? [{}] : [] });
    } else if (op === 'send_action_goal') {
      robot.goals.push(args);
      let instead = robot.nextGoal;
      robot.nextGoal = undefined;
      try {
        checkFields(args, FIELDS[action_type], action_type);
      } catch (error: any) {
        instead = { values: error.message, status: 0, result: false };
      }
      if (instead) return send(socket, { op: 'action_result', id, action, ...instead });
      robot.goal = { socket, id, action, x: args.pose?.pose.position.x ?? robot.x + args.target.x };
    } else if (op === 'cancel_action_goal') {
      if (robot.goal?.accepted && robot.goal.id === id) robot.goal.cancelled = true;
    } else throw new Error(`Unknown operation: ${op}`);
  }

  /** Each client has a queue, which is dropped with its connection. */
  function work(socket: WebSocket) {
    const client = clients.get(socket)!;
    const blocked = () => robot.blocking && (robot.goal?.socket === socket || (client.busy && robot.lampHangs));
    while (client.queue.length && !blocked())
      try {
        hear(socket, client.queue.shift());
      } catch (error: any) {
        violations.push(error.message);
      }
  }

  let [mute, awayUntil] = [false, 0];
  const verifyClient = () => Date.now() >= awayUntil;
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0, autoPong: false, verifyClient });
  server.on('connection', (socket) => {
    clients.set(socket, { topics: new Set(), advertised: new Set(), queue: [] });
    socket.on('close', () => clients.delete(socket)).on('error', () => {});
    socket.on('ping', () => mute || socket.pong());
    socket.on('message', (data: Buffer) => {
      if (mute || !clients.has(socket)) return;
      clients.get(socket)!.queue.push(JSON.parse(data.toString()));
      work(socket);
    });
  });
  await once(server, 'listening');
  const timer = setInterval(() => mute || tick(), TICK_MS);
  const drop = () => server.clients.forEach((socket) => socket.terminate());
  return {
    robot,
    url: `ws://127.0.0.1:${(server.address() as AddressInfo).port}`,
    clients,
    violations,
    drop,
    /** The robot goes on, and nobody can connect. */
    away: (ms: number) => ((awayUntil = Date.now() + ms), drop()),
    mute: () => void (mute = true),
    close() {
      clearInterval(timer);
      drop();
      server.close();
    },
  };
}
