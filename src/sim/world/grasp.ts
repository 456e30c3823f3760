/** The motions that every use of the gripper shares. */
import type { HomeEpisode } from './episode.ts';
import type { Point } from './layout.ts';
import { armOver, glide, type Moves, pause } from './motion.ts';
import { between } from './random.ts';
import { STOWED } from './state.ts';

/** The share of aims in which the range is misread, as a depth camera misreads a shiny surface. */
const MISREAD = 0.2;

/** Every aim is a few millimetres off, and a misread one falls centimetres short. Physics decides what comes of it. */
export function aimAt({ random, state: { robot } }: HomeEpisode, [x, y]: Point): Point {
  const short = random() < MISREAD ? between(random, 0.05, 0.08) : 0;
  const share = short / Math.hypot(x - robot.x, y - robot.y);
  const jitter = (): number => between(random, -0.004, 0.004);
  return [x + (robot.x - x) * share + jitter(), y + (robot.y - y) * share + jitter()];
}

export function* lowerOnto(home: HomeEpisode, point: Point, heading: number, lift: number): Moves {
  yield* glide(home, { lift: STOWED.lift });
  yield* glide(home, armOver(home.state.robot, point, heading));
  yield* glide(home, { lift });
  yield* pause(home);
}

export function* setGrip(home: HomeEpisode, grip: number): Moves {
  yield* glide(home, { grip });
  yield* pause(home);
}
