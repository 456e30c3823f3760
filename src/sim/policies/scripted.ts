/** Pick and place for LIBERO's Panda, from above. It reads the simulator's own state, and no pictures. */
import { z } from 'zod';
import type { ToolResult } from '../../protocols/index.ts';
import { type ActionChunkTool, actionChunkTool } from '../action-chunk-tool.ts';
import { numbersOf } from '../bridge/nd-array.ts';
import type { LiberoEpisode } from '../libero/episode.ts';
import { turnBetween } from './rotation.ts';

type Moves = AsyncGenerator<number[], ToolResult | void>;
type Point = [x: number, y: number, z: number];

interface Pose {
  at: Point;
  /** About the vertical. At 0 the fingers close along y. */
  yaw: number;
}

const [OPEN, CLOSED] = [-1, 1];
/** What an action of 1 asks of LIBERO's controller. */
const FULL_SCALE = { metres: 0.05, radians: 0.5 };
/** The controller covers only a part of what it is asked in one step. */
const GAIN = 2;
const FINGER_STEPS = 8;
const FINGER_SPAN_M = 0.08;
/** How far below its top an object is taken. Any deeper and it would meet the palm. */
const GRIP_DEPTH_M = 0.03;
const CLEARANCE_M = 0.05;
const MAX_STEPS_A_MOVE = 50;

function extent(values: number[]): { low: number; high: number; middle: number; size: number } {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return { low, high, middle: (low + high) / 2, size: high - low };
}

/** Where an object is, and the turn of the hand at which it is narrowest. */
async function measure(episode: LiberoEpisode, name: string) {
  const { corners } = await episode.body(name);
  const along = (axis: number) => extent(corners.map((corner) => corner[axis]!));
  const widthAt = (yaw: number): number =>
    extent(corners.map(([x, y]) => y! * Math.cos(yaw) - x! * Math.sin(yaw))).size;
  const yaws = Array.from({ length: 13 }, (_, index) => ((index - 6) * Math.PI) / 12);
  // A turn must earn its time: a centimetre of width for each radian.
  const cost = (yaw: number): number => widthAt(yaw) + 0.01 * Math.abs(yaw);
  const yaw = yaws.reduce((best, each) => (cost(each) < cost(best) ? each : best));
  return { x: along(0).middle, y: along(1).middle, z: along(2), yaw, width: widthAt(yaw) };
}

async function readHand(episode: LiberoEpisode): Promise<Pose & { quaternion: number[] }> {
  const raw = await episode.observe({ pictures: false });
  const quaternion = numbersOf(raw.robot0_eef_quat, 'robot0_eef_quat');
  const [x = 1, y = 0] = quaternion;
  return { at: numbersOf(raw.robot0_eef_pos, 'robot0_eef_pos') as Point, yaw: 2 * Math.atan(y / x), quaternion };
}

async function heldObject(episode: LiberoEpisode): Promise<string | undefined> {
  for (const name of episode.objects) if ((await episode.body(name)).grasped) return name;
  return undefined;
}

/** The top of the tallest object, leaving one out. */
async function skyline(episode: LiberoEpisode, except?: string): Promise<number> {
  const others = episode.objects.filter((name) => name !== except);
  return Math.max(...(await Promise.all(others.map(async (name) => (await measure(episode, name)).z.high))));
}

/** Ends at rest within the tolerance, or when it has had its share of steps: the Tool's check says what came of it. */
async function* moveTo(episode: LiberoEpisode, { at, yaw }: Pose, grip: number, toleranceM: number): Moves {
  // Each axis by itself, so that a long descent does not weaken the sideways correction.
  const bounded = (part: number): number => Math.max(-1, Math.min(1, part));
  let before: Point | undefined;
  for (let step = 0; step < MAX_STEPS_A_MOVE; step++) {
    const hand = await readHand(episode);
    const offset = at.map((part, axis) => part - hand.at[axis]!);
    const moved = hand.at.map((part, axis) => part - (before?.[axis] ?? part));
    const turn = turnBetween(hand.quaternion, [Math.cos(yaw / 2), Math.sin(yaw / 2), 0, 0]);
    if (Math.hypot(...offset) < toleranceM && Math.hypot(...moved) < toleranceM / 2 && Math.hypot(...turn) < 0.1)
      return;
    before = hand.at;
    yield [
      ...offset.map((part, axis) => bounded((GAIN * (part - moved[axis]!)) / FULL_SCALE.metres)),
      ...turn.map((part) => bounded(part / FULL_SCALE.radians)),
      grip,
    ];
  }
}

async function* setFingers(grip: number, steps = FINGER_STEPS): Moves {
  for (let step = 0; step < steps; step++) yield [0, 0, 0, 0, 0, 0, grip];
}

async function* pick(episode: LiberoEpisode, target: string): Moves {
  const held = await heldObject(episode);
  if (held) return { success: false, kind: 'gripper_full', reason: `The gripper holds ${held}. Place that first.` };
  const { x, y, z, yaw, width } = await measure(episode, target);
  if (width > FINGER_SPAN_M + 0.02)
    return { success: false, kind: 'too_wide', reason: `${target} is too wide for the scripted policy to grasp.` };
  const top = await skyline(episode);
  const gripHeight = Math.max(z.middle, z.high - GRIP_DEPTH_M);
  yield* moveTo(episode, { at: [x, y, top + CLEARANCE_M], yaw }, OPEN, 0.008);
  yield* moveTo(episode, { at: [x, y, gripHeight], yaw }, OPEN, 0.006);
  yield* setFingers(CLOSED);
  yield* moveTo(episode, { at: [x, y, top + CLEARANCE_M + gripHeight - z.low], yaw }, CLOSED, 0.02);
}

async function* place(episode: LiberoEpisode, target: string, destination: string): Moves {
  if (target === destination)
    return { success: false, kind: 'invalid_arguments', reason: 'An object cannot be placed on itself.' };
  if (!(await episode.body(target)).grasped)
    return { success: false, kind: 'not_held', reason: `The gripper does not hold ${target}. Pick it up first.` };
  const [load, goal, { at, yaw }] = [
    await measure(episode, target),
    await measure(episode, destination),
    await readHand(episode),
  ];
  const [x, y, hang] = [goal.x + at[0] - load.x, goal.y + at[1] - load.y, at[2] - load.z.low];
  const above: Pose = { at: [x, y, (await skyline(episode, target)) + CLEARANCE_M + hang], yaw };
  yield* moveTo(episode, above, CLOSED, 0.01);
  yield* moveTo(episode, { at: [x, y, goal.z.high + hang], yaw }, CLOSED, 0.01);
  yield* setFingers(OPEN, 2 * FINGER_STEPS);
  yield* moveTo(episode, above, OPEN, 0.02);
}

async function restsAt(episode: LiberoEpisode, target: string, destination: string): Promise<boolean> {
  const [load, goal] = [await measure(episode, target), await measure(episode, destination)];
  const over = Math.hypot(load.x - goal.x, load.y - goal.y) < goal.width / 2;
  const down = load.z.low > goal.z.low && load.z.low < goal.z.high + 0.01;
  return over && down && !(await episode.body(target)).grasped;
}

/** `pick_object` and `place_object`. Each is judged by its own sub-goal. */
export function scriptedTools(episode: LiberoEpisode, { segmentSteps = 50 } = {}): ActionChunkTool<LiberoEpisode>[] {
  const object = z.enum(episode.objects);
  const budget = { segmentSteps, maxSegments: Math.ceil(episode.stepLimit / segmentSteps) };
  return [
    actionChunkTool<LiberoEpisode, { target: string }>({
      name: 'pick_object',
      description: 'Grasp one object from above and lift it. The gripper must be empty.',
      input: z.object({ target: object }),
      postCondition: 'The gripper holds {target}.',
      ...budget,
      policy: (active, { target }) => pick(active, target),
      check: async (active, { target }, { finished }) => finished && (await active.body(target)).grasped,
    }),
    actionChunkTool<LiberoEpisode, { target: string; destination: string }>({
      name: 'place_object',
      description: 'Put the object that the gripper holds on, or into, another object.',
      input: z.object({ target: object, destination: object }),
      postCondition: '{target} rests on or in {destination}.',
      ...budget,
      policy: (active, { target, destination }) => place(active, target, destination),
      check: async (active, { target, destination }, { finished }) => finished && restsAt(active, target, destination),
    }),
  ];
}

/** The calls that the task file's goal asks for, as far as it puts objects on or in other objects. */
export function scriptedPlan({ goal, objects }: LiberoEpisode): { name: string; input: Record<string, string> }[] {
  return goal.flatMap(([predicate = '', target = '', region = '']) => {
    const destination = objects.find((name) => region === name || region.startsWith(`${name}_`));
    if (!/^(in|on)$/i.test(predicate) || !objects.includes(target) || !destination) return [];
    return [
      { name: 'pick_object', input: { target } as Record<string, string> },
      { name: 'place_object', input: { target, destination } },
    ];
  });
}
