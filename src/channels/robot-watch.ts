import { describeInterrupted } from '../actors/hardware-driver/notices.ts';
import type { RobotNotice } from '../protocols/index.ts';
import type { RobotControl } from '../runtime/harness.ts';

/** Tells an operator what was found at start, and then each notice. Returns the function that ends that. */
export function watchRobot(robot: RobotControl, tell: (notice: RobotNotice) => void): () => void {
  for (const intent of robot.interrupted) tell({ status: 'interrupted', message: describeInterrupted(intent) });
  if (robot.warning) tell({ status: robot.status === 'held' ? 'held' : 'faulted', message: robot.warning });
  return robot.onNotice(tell);
}
