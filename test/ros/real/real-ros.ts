/** Run by ../real.sh, which provides ROS_PYTHON and ROSBRIDGE. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { configured, freePort, onceMoving } from '../../mcp/servers.ts';
import { call, judging, runTask } from '../../support/rig.ts';

export const DRIVE = { action: '/drive', type: 'test_msgs/action/Fibonacci' };
export const drive = (cm: number) => call('navigate_to', { cm });

function start(command: string, env = {}) {
  const child = spawn('sh', ['-c', `exec ${command}`], {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', process.env.ROS_VERBOSE ? 'inherit' : 'ignore'],
  });
  child.stdout!.resume();
  onTestFinished(async () => {
    if (child.kill('SIGKILL')) await once(child, 'exit');
  });
  return child;
}

/** The node and a bridge. `robot` is the node's own latest record. */
export async function realRos(quirks = '') {
  const node = start(`"$ROS_PYTHON" test/ros/real/node.py ${quirks}`);
  const robot: any = {};
  const lines = createInterface({ input: node.stdout! }).on('line', (line) => Object.assign(robot, JSON.parse(line)));
  await once(lines, 'line');
  const port = await freePort();
  const startBridge = () => start(process.env.ROSBRIDGE!, { PORT: port });
  const bridge = startBridge();
  const url = `ws://127.0.0.1:${port}`;
  const ros = {
    url,
    startup_timeout_sec: 60,
    max_age_sec: 3,
    cameras: { front: { topic: '/camera/image_raw' } },
    footprint: { forward_m: 0.2, backward_m: 0.2, left_m: 0.2, right_m: 0.2 },
    lasers: [{ topic: '/scan' }],
    cmd_vel: '/cmd_vel',
    odometry: '/odom',
    joint_states: '/joint_states',
    heartbeat: '/heartbeat',
    tools: {
      navigate_to: {
        description: 'Drive.',
        ...DRIVE,
        arguments: { cm: { type: 'integer' } },
        message: { order: '$cm' },
      },
      misspelt: { description: 'Drive.', ...DRIVE, message: { odrer: 1 } },
      survey: {
        description: 'Look.',
        ...DRIVE,
        action: '/slow',
        effect: 'read',
        timeout_sec: 1,
        message: { order: 1 },
      },
      report: { description: 'Report.', service: '/report', type: 'std_srvs/srv/Trigger', effect: 'read' },
    },
  };
  return { robot, ros, url, bridge, startBridge };
}

export async function onRealRos(responses: any[], quirks = '', own = {}) {
  const { ros: usual, ...real } = await realRos(quirks);
  const ros = { ...usual, ...own };
  const evaluator = judging();
  const evaluation = { post_conditions: { navigate_to: 'The base has moved {cm} cm.' } };
  const config = { robot: { ros }, evaluation, safety: { stale_reading_sec: 3 } };
  const { harness } = await configured(config, responses, { evaluator });
  const cancelled = () => runTask(harness, { on: onceMoving(() => harness.send({ type: 'cancel' })) });
  const report = async () => (await runTask(harness)).results[0].result.message;
  return { ...real, harness, evaluator, cancelled, report };
}
