import { expect, test } from 'vitest';
import { summarise } from '../arm/scenes.ts';
import { python } from './table.ts';

process.env.MUJOCO_GL = 'osmesa';

/** RIGS is the first rig's seed, how many rigs, and the scenes of each. Rig 1 is a white arm over a white table. */
test.each(
  process.env.RIGS
    ? [['rigs of your choice', process.env.RIGS]]
    : [
        ['a fixed webcam', '4 1 5'],
        ['a webcam that needs clicks', '1 1 1'],
        ['a camera on the wrist', '0 1 1 wrist'],
      ],
)('%s is calibrated, and things reach the bowl', { timeout: 7_200_000 }, (_, rigs) => {
  const found = summarise(python('tabletop_trial', ...rigs.split(' ')));
  expect(found.calibration_mm.median).toBeLessThanOrEqual(8);
  expect(found.calibration_mm.p95).toBeLessThanOrEqual(20);
  // 15 in 100 may need another try, rounded up for a short run.
  expect(found.scenes - found.first_try).toBeLessThanOrEqual(Math.ceil((15 * found.scenes) / 100));
  expect(found.within_three / found.scenes).toBeGreaterThanOrEqual(0.95);
  expect(found.false_successes).toBeLessThanOrEqual(found.successes / 100);
});

test("a grey thing in the arm's shadow is not taken for its neighbour", { timeout: 1_200_000 }, () => {
  expect(summarise(python('tabletop_trial', '3203', '1', '4', 'wrist')).false_successes).toBe(0);
});
