import { z } from 'zod';
import type { ToolResult } from '../../protocols/index.ts';
import { type ActionChunkTool, actionChunkTool } from '../action-chunk-tool.ts';
import type { HomeEpisode } from './episode.ts';
import {
  DRAWER,
  FURNITURE,
  type FurnitureId,
  HANDLE,
  isFurniture,
  isObject,
  OBJECT_IDS,
  type ObjectId,
  OBJECTS,
  type Point,
  spotOn,
  widthOf,
} from './layout.ts';
import { armOver, canReach, glide, type Moves, pause, stow, trace } from './motion.ts';
import { achieved, missed, outOfReach, ref, refuse, underWay, unknownRef } from './outcomes.ts';
import type { Knowledge } from './perception.ts';
import { between } from './random.ts';
import { ACTIONS_PER_SEC, ARM, BASE_RADIUS_M, drawerState, GRIP, STOWED, type WorldState } from './state.ts';

/** The share of aims in which the range is misread, as a depth camera misreads a shiny surface. */
const MISREAD = 0.2;
/** Room for the open fingers between one object and the next. */
const SPACING_M = 0.15;

/** Every aim is a few millimetres off, and a misread one falls centimetres short. Physics decides what comes of it. */
function aimAt({ random, state: { robot } }: HomeEpisode, [x, y]: Point): Point {
  const short = random() < MISREAD ? between(random, 0.05, 0.08) : 0;
  const share = short / Math.hypot(x - robot.x, y - robot.y);
  const jitter = (): number => between(random, -0.004, 0.004);
  return [x + (robot.x - x) * share + jitter(), y + (robot.y - y) * share + jitter()];
}

function* lowerOnto(home: HomeEpisode, point: Point, heading: number, lift: number): Moves {
  yield* glide(home, { lift: STOWED.lift });
  yield* glide(home, armOver(home.state.robot, point, heading));
  yield* glide(home, { lift });
  yield* pause(home);
}

function* setGrip(home: HomeEpisode, grip: number): Moves {
  yield* glide(home, { grip });
  yield* pause(home);
}

/** Above an object's centre, where the fingers take it: a tall one is taken high, to keep its top under the palm. */
const gripAbove = (id: ObjectId): number => Math.max(0.004, OBJECTS[id].size[2] / 2 - 0.075);

const gripperFull = (): ToolResult => refuse('gripper_full', 'The gripper already holds something. Place that first.');

export function pickObject(knowledge: Knowledge): ActionChunkTool<HomeEpisode> {
  return actionChunkTool<HomeEpisode, { target: string }>({
    name: 'pick_object',
    description: 'Pick up one object that is within reach. The gripper must be empty. A grasp can miss.',
    input: z.object({ target: ref('the object') }),
    postCondition: 'The gripper holds {target}.',
    *policy(home, { target }, context) {
      const known = knowledge.find(target);
      if (!known) return unknownRef(target, knowledge);
      const { id } = known;
      if (!isObject(id)) return refuse('not_graspable', `${target} is too big to pick up.`);
      if (home.state.holding === id) return yield* stow(home);
      if (home.state.holding) return gripperFull();
      const {
        position: [x, y, z],
        yaw,
        upright,
        place,
      } = home.state.objects[id];
      if (!canReach(home.state.robot, [x, y]) || z < ARM.minLift) return outOfReach(target);
      if (place === 'drawer' && drawerState(home.state.drawer_m) !== 'open')
        return refuse('container_closed', `${target} is in the drawer, which is not open.`);
      const heading = OBJECTS[id].round ? Math.atan2(y - home.state.robot.y, x - home.state.robot.x) : yaw;
      context.progress(`reaching for ${target}`, 0);
      yield* glide(home, { grip: GRIP.open });
      yield* lowerOnto(home, aimAt(home, [x, y]), heading, z + (upright ? gripAbove(id) : 0));
      context.progress('closing the gripper', 0.5);
      yield* setGrip(home, GRIP.closed);
      context.progress('lifting', 0.7);
      return yield* stow(home);
    },
    check: ({ state }, { target }) => {
      if (state.holding === knowledge.find(target)!.id) return achieved(`The gripper holds ${target}.`);
      const evidence = state.holding ? 'The gripper holds something else.' : 'The gripper is empty.';
      return missed(`The grasp missed ${target}.`, evidence);
    },
  });
}

/** The free point of a surface that is nearest the robot. */
function freeSpot(state: WorldState, place: FurnitureId | 'drawer'): Point | 'full' | 'far' {
  const { robot, objects, holding, drawer_m } = state;
  const across = (half: number): number[] =>
    Array.from({ length: 2 * Math.floor(half / 0.04) + 1 }, (_, index) => (index - Math.floor(half / 0.04)) * 0.04);
  const spots =
    place === 'drawer'
      ? across(DRAWER.width / 2 - 0.08).map((along): Point => [DRAWER.x + along, DRAWER.face - drawer_m + 0.15])
      : across(widthOf(FURNITURE[place]) / 2 - 0.08).map((along) =>
          spotOn(FURNITURE[place], along, place === 'cabinet' ? 0.08 : 0.14),
        );
  const apart = ([x, y]: Point, [toX, toY]: number[]): number => Math.hypot(x - toX!, y - toY!);
  const others = OBJECT_IDS.filter((id) => id !== holding && objects[id].place === place);
  const reachable = spots.filter((spot) => canReach(robot, spot));
  const free = reachable.filter((spot) => others.every((id) => apart(spot, objects[id].position) >= SPACING_M));
  const [nearest] = free.sort((a, b) => apart(a, [robot.x, robot.y]) - apart(b, [robot.x, robot.y]));
  return nearest ?? (reachable.length ? 'full' : 'far');
}

export function placeObject(knowledge: Knowledge): ActionChunkTool<HomeEpisode> {
  return actionChunkTool<HomeEpisode, { target: string; destination: string }>({
    name: 'place_object',
    description: 'Set the held object down on a piece of furniture, or in an open drawer, that is within reach.',
    input: z.object({ target: ref('the held object'), destination: ref('where to put it') }),
    postCondition: '{target} rests on or in {destination}, and the gripper has let go.',
    *policy(home, { target, destination }, context) {
      const [id, place] = [knowledge.find(target)?.id, knowledge.find(destination)?.id];
      if (!id || !place) return unknownRef(id ? destination : target, knowledge);
      const { holding, drawer_m, robot, objects } = home.state;
      if (!isObject(id) || (holding && holding !== id))
        return refuse('not_held', `The gripper does not hold ${target}.`);
      if (place !== 'drawer' && !isFurniture(place))
        return refuse('not_a_surface', `Nothing can be put on ${destination}.`);
      const height = OBJECTS[id].size[2];
      if (place === 'drawer' && height > DRAWER.height)
        return refuse('does_not_fit', `${target} is too tall for ${destination}.`);
      if (place === 'drawer' && drawerState(drawer_m) !== 'open')
        return refuse('container_closed', `${destination} is not open.`);
      const spot = freeSpot(home.state, place);
      if (spot === 'far') return outOfReach(destination);
      if (spot === 'full') return refuse('no_free_space', `${destination} has no free space within reach.`);
      const surface = place === 'drawer' ? DRAWER.floor : FURNITURE[place].size[2];
      const above = holding ? robot.lift - objects[id].position[2] : gripAbove(id);
      context.progress(`lowering ${target}`, 0);
      yield* lowerOnto(home, spot, robot.yaw, surface + height / 2 + above + 0.003);
      context.progress('letting go', 0.5);
      yield* setGrip(home, GRIP.open);
      return yield* stow(home);
    },
    check: ({ state }, { target, destination }) => {
      const place = knowledge.find(destination)!.id;
      const where = `${place === 'drawer' ? 'in' : 'on'} ${destination}`;
      if (state.objects[knowledge.find(target)!.id as ObjectId].place === place)
        return achieved(`${target} is ${where}.`);
      return missed(
        `${target} is not ${where}.`,
        state.holding ? 'The gripper has not let go.' : 'The gripper is empty.',
      );
    },
  });
}

/** Takes the handle between the fingers, and pulls or pushes it along the drawer's rails. */
export function slideDrawer(knowledge: Knowledge, verb: 'open' | 'close'): ActionChunkTool<HomeEpisode> {
  const [wanted, goal_m] = verb === 'open' ? ['open', DRAWER.travel] : ['closed', -0.003];
  const handleAt = (drawer_m: number): Point => [DRAWER.x, DRAWER.face - drawer_m - HANDLE.out];
  const NORTH = Math.PI / 2;
  return actionChunkTool<HomeEpisode, { target: string }>({
    name: `${verb}_drawer`,
    description: `${verb === 'open' ? 'Pull a drawer open' : 'Push a drawer shut'}. Stand at it, with an empty gripper.`,
    input: z.object({ target: ref('the drawer') }),
    postCondition: `{target} is ${wanted}.`,
    segmentSteps: 5 * ACTIONS_PER_SEC,
    *policy(home, { target }, context) {
      const id = knowledge.find(target)?.id;
      if (!id) return unknownRef(target, knowledge);
      if (id !== 'drawer') return refuse('not_a_drawer', `${target} is not a drawer.`);
      const { drawer_m, robot, holding } = home.state;
      if (holding) return gripperFull();
      const inTheWay = robot.y + BASE_RADIUS_M > handleAt(DRAWER.travel)[1] - 0.06;
      if (inTheWay || ![drawer_m, goal_m].every((out) => canReach(robot, handleAt(out)))) return outOfReach(target);
      yield* glide(home, { grip: GRIP.open });
      if (drawerState(drawer_m) === wanted) return yield* stow(home);
      context.progress('reaching for the handle', 0);
      const [x, y] = aimAt(home, handleAt(drawer_m));
      yield* lowerOnto(home, [x, y], NORTH, HANDLE.z);
      yield* setGrip(home, GRIP.closed);
      context.progress(verb === 'open' ? 'pulling' : 'pushing', 0.5);
      const from = home.state.target;
      yield* trace(1.6, (share) => ({ ...from, ...armOver(robot, [x, y - (goal_m - drawer_m) * share], NORTH) }));
      yield* pause(home);
      yield* setGrip(home, GRIP.open);
      return yield* stow(home);
    },
    check: ({ state: { drawer_m } }, { target }, { finished }) => {
      const evidence = `${target} is ${Math.max(0, Math.round(drawer_m * 100))} cm out.`;
      if (!finished) return underWay(evidence);
      return drawerState(drawer_m) === wanted
        ? achieved(`${target} is ${wanted}.`)
        : missed(`${target} did not ${verb}.`, evidence);
    },
  });
}
