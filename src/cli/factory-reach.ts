/** A factory's drivers, for a process that only halts: `thea stop`, or a keeper. */
import { onlyHaltFromNowOn } from '../actors/driver/fleet.ts';
import { sessionOf } from '../harness.ts';
import { parseConfig } from '../protocols/parse-config.ts';
import type { Reach } from '../robot/keeper/messages.ts';
import { openSource, withNoModel } from './source.ts';

export const reach: Reach['reach'] = async ({ config: given, factory }) => {
  onlyHaltFromNowOn();
  // Without whatever could fail and has no part in a halt.
  const { evaluation, controls, state } = parseConfig({});
  const { ros } = given.robot;
  const robot = { ...given.robot, keeper: false, ros: ros && { ...ros, cameras: {}, lasers: [] } };
  const safety = { ...given.safety, base_tools: {}, resting_tools: [] };
  const config = withNoModel({ ...given, evaluation, controls, state, robot, safety });
  const source = await openSource({ config, factory, simulated: false });
  const harness = await source.build({ user_id: 'operator', chat_id: 'operator', transport: 'stop' });
  return { drivers: sessionOf(harness).robot.hardware.drivers, close: () => harness.close() };
};
