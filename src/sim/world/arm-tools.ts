import { z } from 'zod';
import { type ActionChunkTool, actionChunkTool } from '../action-chunk-tool.ts';
import type { HomeEpisode } from './episode.ts';
import { aimAt, lowerOnto, setGrip } from './grasp.ts';
import { DRAWER, FURNITURE, type FurnitureId, isFurniture, isObject, type ObjectId } from './layout.ts';
import { OBJECTS, type Point, spotOn, widthOf } from './layout.ts';
import { MixUp } from './mix-up.ts';
import { canReach, glide, stow } from './motion.ts';
import { achieved, gripperFull, missed, outOfReach, ref, refuse, unknownRef, whyUnreachable } from './outcomes.ts';
import type { Knowledge } from './perception.ts';
import { ARM, drawerState, GRIP, objectsOf, type WorldState } from './state.ts';

/** Room for the open fingers between one object and the next. */
const SPACING_M = 0.15;

/** Above an object's centre, where the fingers take it: a tall one is taken high, to keep its top under the palm. */
const gripAbove = (id: ObjectId): number => Math.max(0.004, OBJECTS[id].size[2] / 2 - 0.075);

const apart = ([x, y]: number[], [toX, toY]: number[]): number => Math.hypot(x! - toX!, y! - toY!);

const pick = z.object({
  target: ref('the object'),
  grip: z.enum(['normal', 'firm']).nullish().describe('How hard the fingers squeeze. Default normal.'),
});

export function pickObject(knowledge: Knowledge): ActionChunkTool<HomeEpisode> {
  /** Whether the latest grasp had its object before the lift. */
  let gripped = false;
  return actionChunkTool<HomeEpisode, z.output<typeof pick>>({
    name: 'pick_object',
    description:
      'Pick up one object. The gripper must be empty, and the object within reach: navigate_to it first. ' +
      'An aim can fall short: try again. An object that slips out needs a firm grip. ' +
      'The fingers can take a neighbour: put that back, and try again. Nothing on the floor can be reached.',
    input: pick,
    postCondition: 'The gripper holds {target}.',
    *policy(home, { target, grip }, context) {
      const known = knowledge.find(target);
      if (!known) return unknownRef(target, knowledge);
      const { believed: meant, position: seenAt } = known;
      if (!isObject(meant)) return refuse('not_graspable', `${target} is too big to pick up.`);
      const { holding, robot, objects, drawer_m } = home.state;
      if (holding === meant) return yield* stow(home);
      if (holding) return gripperFull();
      const reachable = (id: ObjectId): boolean => {
        const [x, y, z] = objects[id]!.position;
        return canReach(robot, [x, y]) && z >= ARM.minLift;
      };
      if (!reachable(meant)) {
        // The robot knows only where it saw the object.
        const spot: Point = [seenAt[0], seenAt[1]];
        if (seenAt[2] < ARM.minLift)
          return refuse('out_of_reach', `${target} lies too low for the arm. Nothing helps.`);
        if (!canReach(robot, spot)) return outOfReach(target, whyUnreachable(robot, spot));
        return refuse('not_there', `${target} is no longer where it was last seen. Look for it on the other surfaces.`);
      }
      if (objects[meant]!.place === 'drawer' && drawerState(drawer_m) !== 'open')
        return refuse('container_closed', `${target} is in the drawer, which is not open. Use open_drawer first.`);
      const twin = knowledge.twinOf(meant);
      const id = twin && reachable(twin) ? twin : meant;
      const {
        position: [x, y, z],
        yaw,
        upright,
      } = objects[id]!;
      const heading = OBJECTS[id].round ? Math.atan2(y - robot.y, x - robot.x) : yaw;
      context.progress(`reaching for ${target}`, 0);
      yield* glide(home, { grip: GRIP.open });
      yield* lowerOnto(home, aimAt(home, [x, y]), heading, z + (upright ? gripAbove(id) : 0));
      context.progress('closing the gripper', 0.5);
      yield* setGrip(home, grip === 'firm' ? GRIP.firm : GRIP.closed);
      gripped = home.state.holding === id;
      if (gripped && id !== meant) knowledge.mistake(new MixUp(meant, id, objects[id]!));
      context.progress('lifting', 0.7);
      return yield* stow(home);
    },
    check: ({ state }, { target, grip }) => {
      knowledge.unconfirmed = true;
      if (state.holding === knowledge.find(target)!.id) return achieved(`The gripper holds ${target}.`);
      if (state.holding)
        return missed(
          `The fingers took another object, not ${target}. Put that back, and try again.`,
          'The gripper holds something else.',
        );
      const help = grip === 'firm' ? 'The grip was already firm.' : 'A firm grip may hold it.';
      const reason = gripped
        ? `${target} slipped out of the fingers on the way up. ${help}`
        : `The grasp missed ${target}. An aim can fall short, so another try may work.`;
      return missed(reason, 'The gripper is empty.');
    },
  });
}

/** The free point of a surface that is nearest the robot. */
function freeSpot(state: WorldState, place: FurnitureId | 'drawer'): Point | 'full' | 'far' {
  const { robot, holding, drawer_m } = state;
  const across = (half: number): number[] =>
    Array.from({ length: 2 * Math.floor(half / 0.04) + 1 }, (_, index) => (index - Math.floor(half / 0.04)) * 0.04);
  const spots =
    place === 'drawer'
      ? across(DRAWER.width / 2 - 0.08).map((along): Point => [DRAWER.x + along, DRAWER.face - drawer_m + 0.15])
      : across(widthOf(FURNITURE[place]) / 2 - 0.08).map((along) =>
          spotOn(FURNITURE[place], along, place === 'cabinet' ? 0.08 : 0.14),
        );
  const others = objectsOf(state).filter(([id, object]) => id !== holding && object.place === place);
  const reachable = spots.filter((spot) => canReach(robot, spot));
  const free = reachable.filter((spot) => others.every(([, { position }]) => apart(spot, position) >= SPACING_M));
  const [nearest] = free.sort((a, b) => apart(a, [robot.x, robot.y]) - apart(b, [robot.x, robot.y]));
  return nearest ?? (reachable.length ? 'full' : 'far');
}

export function placeObject(knowledge: Knowledge): ActionChunkTool<HomeEpisode> {
  return actionChunkTool<HomeEpisode, { target: string; destination: string }>({
    name: 'place_object',
    description:
      'Set the held object down on a piece of furniture, or in an open drawer, at the nearest free spot. ' +
      'navigate_to the destination first. If it is full, something must be taken off it. ' +
      'A drawer must be opened before the object is picked up, and takes nothing taller than 0.13 m.',
    input: z.object({ target: ref('the held object'), destination: ref('where to put it') }),
    postCondition: '{target} rests on or in {destination}, and the gripper has let go.',
    *policy(home, { target, destination }, context) {
      const [id, place] = [knowledge.find(target)?.believed, knowledge.find(destination)?.id];
      if (!id || !place) return unknownRef(id ? destination : target, knowledge);
      const { holding, drawer_m, robot, objects } = home.state;
      if (!isObject(id) || (holding && holding !== id))
        return refuse(
          'not_held',
          `The gripper does not hold ${target}. Set down what it holds, and pick ${target} up.`,
        );
      if (place !== 'drawer' && !isFurniture(place))
        return refuse('not_a_surface', `Nothing can be put on ${destination}. Name a piece of furniture or a drawer.`);
      const height = OBJECTS[id].size[2];
      if (place === 'drawer' && height > DRAWER.height)
        return refuse('does_not_fit', `${target} is too tall for ${destination}.`);
      if (place === 'drawer' && drawerState(drawer_m) !== 'open')
        return refuse('container_closed', `${destination} is not open. Opening it takes an empty gripper.`);
      const spot = freeSpot(home.state, place);
      if (spot === 'far') return outOfReach(destination, 'the robot does not stand at its front');
      if (spot === 'full')
        return refuse('no_free_space', `${destination} has no free space within reach. Take something off it first.`);
      const surface = place === 'drawer' ? DRAWER.floor : FURNITURE[place].size[2];
      const above = holding ? robot.lift - objects[id]!.position[2] : gripAbove(id);
      context.progress(`lowering ${target}`, 0);
      yield* lowerOnto(home, spot, robot.yaw, surface + height / 2 + above + 0.003);
      context.progress('letting go', 0.5);
      yield* setGrip(home, GRIP.open);
      return yield* stow(home);
    },
    check: ({ state }, { target, destination }) => {
      knowledge.unconfirmed = true;
      const place = knowledge.find(destination)!.id;
      const where = `${place === 'drawer' ? 'in' : 'on'} ${destination}`;
      if (state.objects[knowledge.find(target)!.id as ObjectId]!.place === place)
        return achieved(`${target} is ${where}.`);
      return missed(
        `${target} is not ${where}. ${state.holding ? 'Try again.' : 'It fell, or was never held: find it, and pick it up.'}`,
        state.holding ? 'The gripper has not let go.' : 'The gripper is empty.',
      );
    },
  });
}
