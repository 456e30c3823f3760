/** What `--check` can learn of a stop without moving the robot, and without halting it: it may be at work. */
import { untilStill } from '../actors/driver/stillness.ts';
import { within } from '../actors/timing.ts';
import { type Config, type Driver, INSIDE, type Witness, witnessesOf } from '../protocols/index.ts';

const LOOK_MS = 2000;

export interface HaltCheck {
  /** What would make a stop fail. */
  doubts: string[];
  findings: ['ok' | 'note', string][];
}

export async function checkHalt(driver: Driver | undefined, config: Config): Promise<HaltCheck> {
  const check: HaltCheck = { doubts: [], findings: [] };
  if (!driver) return check;
  const { still, ros, keeper: asked } = config.robot;
  const { halt_timeout_sec } = config.safety;
  const witnesses = witnessesOf(driver).filter(({ positions, vouches }) => positions ?? !vouches);
  for (const witness of witnesses) {
    const { label, positions, vouches } = witness;
    const [key, { for_sec }] = vouches ? ['robot.ros.still', ros!.still] : ['robot.still', still];
    if (!positions) check.findings.push(['note', `${label} gives no positions, so its halt is taken at its word.`]);
    else if (for_sec >= halt_timeout_sec)
      check.doubts.push(`No halt could be confirmed: ${key}.for_sec is not under safety.halt_timeout_sec.`);
    else {
      const doubt = await doubtAtRest(witness, { ...still, for_sec });
      if (doubt) check.doubts.push(`A halt would not be confirmed now: ${doubt}.`);
      else check.findings.push(['ok', `the positions of ${label} stand still, and will confirm a halt`]);
    }
  }
  const keeper = driver[INSIDE]?.keeper?.open({ fired: () => {}, lost: () => {} });
  const problem = await keeper?.ready;
  await keeper?.close();
  if (problem) check.doubts.push(problem);
  else if (keeper) check.findings.push(['ok', 'the keeper starts, and reaches the robot']);
  else if (asked) check.doubts.push('robot.keeper is set, but a keeper reaches only ROS, MCP over HTTP and a factory.');
  if (!keeper && !driver.heartbeat && witnesses.length)
    check.findings.push([
      'note',
      'There is neither a keeper nor a heartbeat, so nothing stops the robot if Thea freezes.',
    ]);
  return check;
}

async function doubtAtRest(witness: Witness, still: Config['robot']['still']): Promise<string | undefined> {
  let doubt: string | undefined;
  const looking = within(LOOK_MS + still.for_sec * 1000, null, (signal) =>
    untilStill(witness, still, signal, (why) => (doubt = why)),
  );
  return looking.then(
    () => undefined,
    () => doubt,
  );
}
