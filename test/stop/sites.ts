import { expect, onTestFinished } from 'vitest';
import { type Kind, openSite } from './site.ts';

export { until } from './site.ts';

/** A site that ends with the test. */
export async function siteOf(kind: Kind, options?: object) {
  const site = await openSite(kind, options);
  onTestFinished(() => site.close());
  return site;
}

export const ONE_TASK = ['--json', '--instruction', 'go'];
export const QUICK = { safety: { halt_timeout_sec: 1.5 } };
export const says = (code: number, words: RegExp) => ({ code, text: expect.stringMatching(words) });

/** The last halt was confirmed with this proof, and by the robot's own record it had stopped by then. */
export function expectStill(robot: any, { events }: any, proof = 'sensors') {
  const halt = events('halt').at(-1);
  expect(halt).toMatchObject({ status: 'confirmed', proof });
  expect(robot.speed).toBe(0);
  expect(robot.movedAt).toBeLessThanOrEqual(Date.parse(halt.time));
}
