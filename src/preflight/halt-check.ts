/** What `--check` can learn of a stop without moving the robot, and without halting it: it may be at work. */
import { RestMonitor } from '../actors/hardware-driver/rest-monitor.ts';
import { within } from '../actors/timing.ts';
import { type Config, type Driver, INSIDE, type Witness, witnessesOf } from '../protocols/index.ts';

const LOOK_MS = 20_000;

export interface HaltCheck {
  /** What would make a stop fail. */
  doubts: string[];
  findings: ['ok' | 'note', string][];
}

export async function checkHalt(driver: Driver | undefined, config: Config): Promise<HaltCheck> {
  const check: HaltCheck = { doubts: [], findings: [] };
  if (!driver) return check;
  const { still, keeper: asked } = config.robot;
  const witnesses = witnessesOf(driver).filter(({ unhalted }) => !unhalted);
  for (const witness of witnesses) {
    const { label, positions } = witness;
    if (!positions)
      check.findings.push([
        'note',
        `${label} gives no positions, so Thea takes its word that a motion or a halt is over.`,
      ]);
    else if (still.for_sec >= config.safety.halt_timeout_sec)
      check.doubts.push('No halt could be confirmed: robot.still.for_sec is not under safety.halt_timeout_sec.');
    else {
      const doubt = await doubtAtRest(witness, still);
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
  const monitor = new RestMonitor(still, () => [witness]);
  monitor.beginHalt();
  try {
    await within(LOOK_MS, null, (signal) => monitor.proveLate(signal));
    return undefined;
  } catch {
    return monitor.doubt;
  }
}
