import { z } from 'zod';
import { count, names, seconds, section, text } from './config-fields.ts';
import { scalar } from './server-config.ts';

const joint = z.enum(['shoulder_pan', 'shoulder_lift', 'elbow_flex', 'wrist_flex', 'wrist_roll', 'gripper']);
const positive = z.number().positive();
const word = z.string().regex(/^[A-Za-z][\w-]{0,63}$/, 'a name may hold only letters, digits, _ and -');

const range = z.strictObject({
  min: z.number().optional().describe('The least value.'),
  max: z.number().optional().describe('The greatest value.'),
});

const policy = z
  .strictObject({
    path: text.optional().describe('The folder of the checkpoint, or its name on the Hugging Face Hub.'),
    url: text
      // A password or a query would show in the list of processes.
      .regex(/^wss?:\/\/[^\s@?#]+$/, 'expected an address such as ws://127.0.0.1:8000, with no password or query')
      .optional()
      .describe("In place of `path`: a server that speaks openpi's protocol."),
    description: text.describe('What the model is told of this Tool.'),
    post_condition: text.describe('What the evaluator looks for after each segment.'),
    segment_sec: seconds.default(5).describe('How long one segment runs.'),
    segments: count.default(4).describe('The most segments of one call.'),
    joints: names.optional().describe('In the order of its training data, if the checkpoint does not say.'),
    cameras: z.record(text, text).default({}).describe("By the policy's name for a camera: the arm's, if it differs."),
    use_degrees: z
      .boolean()
      .default(true)
      .describe('`false` for a policy that was trained on joints from -100 to 100.'),
    device: text.optional().describe('With `path`: such as `cpu` or `cuda`. Else LeRobot chooses.'),
    api_key_env: text.optional().describe("With `url`: the variable that holds the server's key, if it wants one."),
    state_key: text.optional().describe("With `url`: the server's name for the joints. Else `observation/state`."),
    replan_steps: count.optional().describe('With `url`: the most actions used of each chunk. Else 50.'),
    timeout_sec: seconds.optional().describe('With `url`: the deadline of one answer. Else 30.'),
  })
  .superRefine((entry, context) => {
    if ((entry.path === undefined) === (entry.url === undefined))
      return context.addIssue({ code: 'custom', message: 'it needs either path or url, and not both' });
    const served = ['api_key_env', 'state_key', 'replan_steps', 'timeout_sec'] as const;
    const message = `it applies only with ${entry.url ? 'path' : 'url'}`;
    for (const key of entry.url ? (['device'] as const) : served)
      if (entry[key] !== undefined) context.addIssue({ code: 'custom', path: [key], message });
  });

export const lerobotSchema = z.strictObject({
  type: z.enum(['so100_follower', 'so101_follower']).describe("LeRobot's `--robot.type`."),
  port: text.describe('Its serial port.'),
  id: scalar.pipe(text).describe('Names its calibration file.'),
  python: text.default('python3').describe('The Python that has LeRobot.'),
  calibration_dir: text.optional().describe("The folder of that file, if it is not LeRobot's usual one."),
  fps: count.max(100).default(30).describe('Steps a second, of motions, policies and the dataset.'),
  cameras: z.record(word, z.record(text, z.json())).default({}).describe("By name, as in LeRobot's `--robot.cameras`."),
  wrist_cameras: names
    .optional()
    .describe('The cameras that ride on the gripper. Else those with `wrist` in their name.'),
  limits: section({
    joints: z
      .partialRecord(joint, range)
      .default({})
      .describe('By joint: narrows the calibrated range. In degrees, or for the gripper in percent open.'),
    speed_deg_per_sec: z.number().min(1).default(45).describe("The most by which a joint's goal moves."),
    lag_deg: positive.default(20).describe('A joint that stays further behind its goal fails the motion.'),
    tolerance_deg: positive.default(5).describe('A joint that is this near has arrived.'),
    tolerance_m: positive.default(0.015).describe('A gripper that is this near has arrived.'),
  }),
  poses: z
    .record(text, z.partialRecord(joint, z.number()))
    .default({})
    .describe('By name, then joint. In the pose `rest`, the torque is turned off at the exit.'),
  urdf: text.optional().describe("In place of the SO-101's own shape, for an arm that you have changed."),
  extend: text.optional().describe('A Python file whose `extend(robot, arm)` adds your own Tools.'),
  policies: z.record(word, policy).default({}).describe('By Tool name: a checkpoint that runs in segments.'),
  dataset: z
    .strictObject({
      repo_id: text.describe('Its name, as `user/name`. Nothing is uploaded.'),
      root: text.optional().describe("Its folder, if it is not LeRobot's usual one."),
    })
    .optional()
    .describe('Records each judged motion as an episode.'),
});
