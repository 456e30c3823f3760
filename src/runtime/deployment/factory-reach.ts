/** A factory's drivers, for a process that only halts: `thea stop`, or a keeper. */
import { parseConfig } from '../../protocols/index.ts';
import type { Reach } from '../../robot/keeper/messages.ts';
import { onlyHaltFromNowOn } from '../fleet.ts';
import { sessionOf } from '../harness.ts';
import { narrow } from '../parts/openers.ts';
import { openSite, withNoModel } from './site.ts';

export const reach: Reach['reach'] = async ({ config: given, factory }) => {
  onlyHaltFromNowOn();
  // Without whatever could fail and has no part in a halt.
  const { evaluation, controls, state } = parseConfig({});
  const robot = { ...given.robot, keeper: false };
  const safety = { ...given.safety, base_tools: {}, resting_tools: [] };
  const config = withNoModel(narrow({ ...given, evaluation, controls, state, robot, safety }, 'halt'));
  const site = await openSite({ config, factory, simulated: false });
  const harness = await site.build({ user_id: 'operator', chat_id: 'operator', transport: 'stop' });
  return { drivers: sessionOf(harness).robot.hardware.drivers, close: () => harness.close() };
};
