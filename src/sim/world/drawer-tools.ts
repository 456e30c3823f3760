import { z } from 'zod';
import { type ActionChunkTool, actionChunkTool } from '../action-chunk-tool.ts';
import type { HomeEpisode } from './episode.ts';
import { aimAt, lowerOnto, setGrip } from './grasp.ts';
import { DRAWER, HANDLE, type Point } from './layout.ts';
import { armOver, canReach, glide, pause, stow, trace } from './motion.ts';
import {
  achieved,
  gripperFull,
  missed,
  outOfReach,
  ref,
  refuse,
  underWay,
  unknownRef,
  whyUnreachable,
} from './outcomes.ts';
import type { Knowledge } from './perception.ts';
import { ACTIONS_PER_SEC, BASE_RADIUS_M, drawerState, GRIP } from './state.ts';

/** Fingers that close further than this have nothing between them. */
const HANDLE_GRIP_M = 0.008;

/** Takes the handle between the fingers, and pulls or pushes it along the drawer's rails. */
export function slideDrawer(knowledge: Knowledge, verb: 'open' | 'close'): ActionChunkTool<HomeEpisode> {
  const [wanted, goal_m] = verb === 'open' ? ['open', DRAWER.travel] : ['closed', -0.003];
  const handleAt = (drawer_m: number): Point => [DRAWER.x, DRAWER.face - drawer_m - HANDLE.out];
  const NORTH = Math.PI / 2;
  /** Whether the latest attempt had the handle between the fingers. */
  let gripped = false;
  return actionChunkTool<HomeEpisode, { target: string }>({
    name: `${verb}_drawer`,
    description: `${verb === 'open' ? 'Pull a drawer open' : 'Push a drawer shut'}. The gripper must be empty. navigate_to the drawer first, and come no closer: it needs room to slide. The fingers can miss the handle: try again.`,
    input: z.object({ target: ref('the drawer') }),
    postCondition: `{target} is ${wanted}.`,
    segmentSteps: 5 * ACTIONS_PER_SEC,
    *policy(home, { target }, context) {
      const id = knowledge.find(target)?.id;
      if (!id) return unknownRef(target, knowledge);
      if (id !== 'drawer') return refuse('not_a_drawer', `${target} is not a drawer.`);
      const { drawer_m, robot, holding } = home.state;
      if (holding) return gripperFull();
      const beyond = [drawer_m, goal_m].map(handleAt).find((handle) => !canReach(robot, handle));
      if (beyond && !canReach(robot, handleAt(0))) return outOfReach(target, whyUnreachable(robot, handleAt(0)));
      if (beyond || robot.y + BASE_RADIUS_M > handleAt(DRAWER.travel)[1] - 0.06)
        return outOfReach(target, 'the robot stands too close, and leaves the drawer no room to slide');
      yield* glide(home, { grip: GRIP.open });
      if (drawerState(drawer_m) === wanted) return yield* stow(home);
      context.progress('reaching for the handle', 0);
      const [x, y] = aimAt(home, handleAt(drawer_m));
      yield* lowerOnto(home, [x, y], NORTH, HANDLE.z);
      yield* setGrip(home, GRIP.closed);
      gripped = home.state.robot.grip > HANDLE_GRIP_M && home.state.robot.lift < HANDLE.z + 0.02;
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
      const cause = gripped ? 'it stopped part of the way' : 'the fingers missed the handle';
      return drawerState(drawer_m) === wanted
        ? achieved(`${target} is ${wanted}.`)
        : missed(`${target} did not ${verb}: ${cause}. Another try may work.`, evidence);
    },
  });
}
