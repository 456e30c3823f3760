import { z } from 'zod';
import { SIDES } from '../../protocols/index.ts';
import { type ActionChunkTool, actionChunkTool } from '../action-chunk-tool.ts';
import type { HomeEpisode } from './episode.ts';
import type { Point } from './layout.ts';
import { glide, pause, stow, turnBetween } from './motion.ts';
import { achieved, missed, ref, refuse, underWay, unknownRef } from './outcomes.ts';
import type { Knowledge } from './perception.ts';
import { nearestFurniture, route, standAt } from './route.ts';
import { ACTIONS_PER_SEC } from './state.ts';

const BEARINGS = { forward: 0, left: Math.PI / 2, backward: Math.PI, right: -Math.PI / 2 };

export function navigateTo(knowledge: Knowledge): ActionChunkTool<HomeEpisode> {
  const goalOf = (target: string): ReturnType<typeof standAt> => {
    const [x, y] = knowledge.find(target)!.position;
    return standAt(nearestFurniture([x, y]), [x, y]);
  };
  return actionChunkTool<HomeEpisode, { target: string }>({
    name: 'navigate_to',
    description:
      'Drive round obstacles to a piece of furniture or an object, and stop facing it, within reach. ' +
      'It goes to where an object was last seen. If the object is gone, drive to the other surfaces to look for it.',
    input: z.object({ target: ref('where to go') }),
    postCondition: 'The robot stands at {target}, facing it.',
    segmentSteps: 4 * ACTIONS_PER_SEC,
    maxSegments: 12,
    *policy(home, { target }, context) {
      if (!knowledge.find(target)) return unknownRef(target, knowledge);
      const goal = goalOf(target);
      const way = route([home.state.target.x, home.state.target.y], goal.point);
      if (!way) return refuse('no_route', `There is no free way to ${target}. Try move_base into the open first.`);
      yield* stow(home);
      for (const [leg, [x, y]] of way.entries()) {
        const from = home.state.target;
        context.progress(`driving to ${target}`, leg / way.length);
        const heading = leg === way.length - 1 ? goal.yaw : Math.atan2(y - from.y, x - from.x);
        yield* glide(home, { x, y, yaw: from.yaw + turnBetween(from.yaw, heading) });
      }
      yield* pause(home);
      return undefined;
    },
    check: ({ state: { robot } }, { target }, { finished }) => {
      const { point, yaw } = goalOf(target);
      const left = Math.hypot(point[0] - robot.x, point[1] - robot.y);
      const evidence = `${left.toFixed(1)} m to go.`;
      if (!finished) return underWay(left < 0.05 ? 'Nearly there.' : evidence);
      const arrived = left < 0.05 && Math.abs(turnBetween(robot.yaw, yaw)) < 0.1;
      return arrived
        ? achieved(`The robot stands at ${target}.`)
        : missed(`The base did not get to ${target}. Something may be in its way: try again.`, evidence);
    },
  });
}

const move = z
  .object({
    direction: z.enum([...SIDES, 'turn_left', 'turn_right']).describe('A turn is a quarter turn on the spot.'),
    distance_m: z.number().min(0).max(10).nullish().describe('How far to go. Leave it out for a turn.'),
    mode: z
      .enum(['execute', 'check_only'])
      .nullish()
      .describe('`check_only` reports the free space, and does not move.'),
  })
  .refine(({ direction, distance_m }) => !direction.startsWith('turn') || !distance_m, 'a turn takes no distance_m');

/** It is not evaluated, so that `check_only` is no motion to judge. It reports its own odometry. */
export function moveBase(): ActionChunkTool<HomeEpisode> {
  return actionChunkTool<HomeEpisode, z.output<typeof move>>({
    name: 'move_base',
    description:
      'Move the base a short way in a straight line, or turn it to look around. ' +
      'It stops short of an obstacle: navigate_to goes round one, and finds the right distance for the arm.',
    input: move,
    async *policy(home, { direction, distance_m, mode }) {
      if (mode === 'check_only') {
        const { travel_direction: _standing, ...clearance } = await home.clearance();
        return { success: true, clearance };
      }
      yield* stow(home);
      const { x, y, yaw } = home.state.target;
      const turning = direction === 'turn_left' || direction === 'turn_right';
      const [bearing, length] = turning ? [0, 0] : [yaw + BEARINGS[direction], distance_m ?? 0];
      const goal: Point = [x + length * Math.cos(bearing), y + length * Math.sin(bearing)];
      const turn = turning ? BEARINGS[direction === 'turn_left' ? 'left' : 'right'] : 0;
      yield* glide(home, { x: goal[0], y: goal[1], yaw: yaw + turn });
      yield* pause(home, 0.4);
      const { robot } = home.state;
      const moved_m = Math.round(Math.hypot(robot.x - x, robot.y - y) * 100) / 100;
      if (moved_m < length - 0.03)
        return refuse('base_blocked', `The base was stopped after ${moved_m} m. navigate_to goes round obstacles.`);
      return {
        success: true,
        ...(turning ? { turned_deg: Math.round(((robot.yaw - yaw) * 180) / Math.PI) } : { moved_m }),
      };
    },
  });
}
