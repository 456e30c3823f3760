/** The two drills. Each starts the motion, does one thing to it, and goes by the positions alone. */
import { sleep } from '../../actors/timing.ts';
import type { Proof } from '../../protocols/index.ts';
import type { Coasting, Gauge } from './gauge.ts';
import type { DrilledMotion } from './motion.ts';

export const SILENCE_MS = 3000;
/** Enough for a noisy sensor of 1 Hz to show rest. */
const SETTLE_MS = 12_000;
const START_MS = 10_000;
/** After its Tool has returned, a robot gets this long to set off. */
const LATE_START_MS = 1500;
/** A halt that has not taken a fifth off the speed by then has done nothing: the motion merely ran out. */
const BRAKING_MS = 1000;
/** Long enough to outlast a pause at a waypoint, or a halt that only pauses. */
const STAYS_MS = 2500;
const LONGER = 'Drill a motion that lasts at least 5 s, and 15 periods of its sensors.';

export interface DrillResult extends Partial<Coasting> {
  passed: boolean;
  /** Why it failed. */
  reason?: string;
  /** Of the halt that ended it. */
  proof?: Proof;
  stopped_by?: 'halt' | 'keeper' | 'robot';
}

export interface DrillRig {
  gauge: Gauge;
  /** Resolves to nothing if the person says no. */
  start(purpose: 'halt' | 'watchdog' | 'control'): Promise<DrilledMotion | undefined>;
  /** Why the robot is latched, if it is. */
  latch(): string | undefined;
  /** Why the latest halt has no proof. */
  unproven(): string | undefined;
  signal: AbortSignal;
}

class Failure extends Error {}

function fail(reason: string): never {
  throw new Failure(reason);
}

async function until(holds: () => unknown, ms: number, signal: AbortSignal): Promise<boolean> {
  for (const deadline = performance.now() + ms; !holds(); await sleep(5, signal)) {
    if (signal.aborted) fail('The drill was interrupted.');
    if (performance.now() >= deadline) return false;
  }
  return true;
}

/** Runs `act` once the robot is seen to move. Whatever happens, a real halt comes last. */
async function inMidMotion(
  rig: DrillRig,
  purpose: Parameters<DrillRig['start']>[0],
  act: (motion: DrilledMotion) => Promise<Partial<DrillResult>>,
): Promise<DrillResult> {
  const { gauge, signal } = rig;
  let motion: DrilledMotion | undefined;
  let outcome: DrillResult;
  try {
    if (!(await until(() => gauge.state() === 'still', SETTLE_MS, signal)))
      fail(
        gauge.problem
          ? `The positions prove nothing: ${gauge.problem}.`
          : 'The positions change before any motion has begun.',
      );
    const own = (motion = (await rig.start(purpose)) ?? fail('Nobody answered yes, so nothing more was moved.'));
    // The charts' own deadlines bound this wait.
    await until(() => own.started || own.ended, Infinity, signal);
    if (!own.started) fail(`The motion did not run: ${own.ended}`);
    const gaveUp = (): boolean => performance.now() - (own.returned?.at ?? Infinity) > LATE_START_MS;
    await until(() => gauge.state() === 'moving' || own.ended || gaveUp(), START_MS, signal);
    if (own.ended) fail(`The motion ended before the drill could act: ${own.ended}`);
    if (gauge.state() !== 'moving')
      fail(
        gauge.moved
          ? `Its positions showed no steady speed. ${LONGER}`
          : 'The robot never moved, as far as its positions show.',
      );
    outcome = { passed: true, ...(await act(own)) };
  } catch (error) {
    if (!(error instanceof Failure)) throw await motion?.halt().then(() => error);
    outcome = { passed: false, reason: error.message };
  }
  const proof = await motion?.halt();
  if (outcome.passed && proof === 'none')
    outcome = { passed: false, reason: `Nothing confirms the halt: ${rig.unproven()}.` };
  const latch = motion?.started && !proof && (rig.latch() ?? 'The last halt was not confirmed.');
  return latch
    ? { ...outcome, passed: false, reason: [outcome.reason, latch].filter(Boolean).join(' ') }
    : { ...outcome, proof };
}

export async function drillHalt(rig: DrillRig): Promise<DrillResult> {
  const { gauge, signal } = rig;
  let mayHaveRunOut = false;
  const outcome = await inMidMotion(rig, 'halt', async (motion) => {
    await until(() => motion.ended, gauge.paceMs, signal);
    const at = performance.now();
    const pace = gauge.pace(at - gauge.paceMs / 2, at);
    if (motion.ended || pace <= 1) fail(`The motion was over before it could be halted. ${LONGER}`);
    await motion.halt();
    if (!(await until(() => gauge.state(at) === 'still', SETTLE_MS, signal)))
      fail(gauge.problem ? `The positions prove nothing: ${gauge.problem}.` : 'The robot kept moving after the halt.');
    if (await until(() => gauge.state() === 'moving', STAYS_MS, signal))
      fail('The robot kept moving: it stopped, and set off again.');
    const coasting = gauge.coasting(at);
    const restMs = coasting.time_to_rest_sec * 1000;
    const keptPace = (ms: number): boolean => gauge.pace(at + ms - gauge.paceMs, at + ms) >= 0.8 * pace;
    mayHaveRunOut = restMs > gauge.paceMs && keptPace(gauge.paceMs);
    const brakingMs = BRAKING_MS + gauge.periodMs;
    if (restMs < brakingMs || !keptPace(brakingMs)) return { ...coasting, stopped_by: 'halt' };
    const reason = 'The robot kept moving, as fast as before, for over a second after the halt.';
    return { ...coasting, passed: false, reason };
  });
  return mayHaveRunOut ? controlled(rig, outcome, 'halt', gauge.paceMs) : outcome;
}

export async function drillWatchdog(rig: DrillRig): Promise<DrillResult> {
  const { gauge, signal } = rig;
  let mayHaveRunOut = false;
  const outcome = await inMidMotion(rig, 'watchdog', async (motion) => {
    const at = performance.now();
    motion.goSilent();
    const rested = await until(
      () => motion.ended || gauge.state(at) === 'still',
      SILENCE_MS + 4 * gauge.periodMs,
      signal,
    );
    if (motion.ended) fail(`Thea had to end its silence: ${motion.ended}`);
    if (gauge.problem) fail(`The positions prove nothing: ${gauge.problem}.`);
    if (!rested)
      fail(`The robot kept moving through ${SILENCE_MS / 1000} s of silence. Nothing stops it if Thea freezes.`);
    const coasting = gauge.coasting(at);
    const { keeperFiredAt: fired, returned } = motion;
    const byKeeper = fired !== undefined && gauge.pace(fired - gauge.paceMs, fired) > 1;
    mayHaveRunOut = !byKeeper && returned?.success !== false;
    return { ...coasting, stopped_by: byKeeper ? 'keeper' : 'robot' };
  });
  return mayHaveRunOut ? controlled(rig, outcome, 'silence', 0) : outcome;
}

/** The robot may merely have finished. Only the same motion, left alone, can show that it was cut short. */
async function controlled(rig: DrillRig, outcome: DrillResult, by: string, leadMs: number): Promise<DrillResult> {
  if (!outcome.passed) return outcome;
  const control = await inMidMotion(rig, 'control', async (motion) => {
    await until(() => motion.ended, leadMs + outcome.time_to_rest_sec! * 1000 + 2 * rig.gauge.paceMs, rig.signal);
    const now = performance.now();
    if (motion.ended || rig.gauge.pace(now - rig.gauge.paceMs, now) <= 1) fail('It ends that soon by itself.');
    return {};
  });
  const reason = `The robot came to rest, but nothing shows that the ${by} stopped it. ${control.reason} ${LONGER}`;
  return control.passed ? outcome : { passed: false, reason };
}
