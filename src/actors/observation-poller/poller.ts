import { type CallbackActorLogic, fromCallback } from 'xstate';
import { messageOf } from '../../protocols/errors.ts';
import { type Awaitable, type BaseClearance, type Observation, type Side, SIDES } from '../../protocols/observation.ts';
import type { PollerReply, PollerRequest, Sensed, Sensors, Watch } from '../../protocols/poller.ts';
import { isMapping } from '../../text/json.ts';
import { tooTight } from '../safety/base-safety.ts';
import { sleep, within } from '../timing.ts';
import { readObservation } from './visuals.ts';

/** More than a range sensor jitters by. */
const SHRUNK_M = 0.02;

type Reply = (reply: PollerReply) => void;

/** The observation poller: fresh readings on request, and a steady watch while a motion runs. */
export const poller: CallbackActorLogic<PollerRequest, Reply> = fromCallback<PollerRequest, Reply>(
  ({ input: reply, receive }) => {
    const open = new Map<number, AbortController>();
    receive((request) => {
      const { id } = request;
      if (request.type === 'forget') {
        open.get(id)?.abort();
        open.delete(id);
        return;
      }
      const controller = new AbortController();
      const { signal } = controller;
      open.set(id, controller);
      if (request.type === 'watch') {
        void watchFrames(request.watch, signal, (observation) => reply({ type: 'frame', id, observation }));
        void watchClearance(request.watch, signal, (reason, side) => reply({ type: 'danger', id, reason, side }));
        return;
      }
      const { sensors, turn, timeoutMs } = request;
      void Promise.all([observe(sensors, turn, timeoutMs, signal), measure(sensors, timeoutMs, signal)]).then(
        ([observation, clearance]) => {
          if (open.delete(id)) reply({ type: 'reading', id, reading: { observation, clearance } });
        },
      );
    });
    return () => open.forEach((controller) => controller.abort());
  },
);

async function sense<T>(
  timeoutMs: number,
  signal: AbortSignal,
  read: (signal: AbortSignal) => Awaitable<unknown>,
  check: (raw: unknown) => T,
): Promise<Sensed<T>> {
  try {
    return { value: check(await within(timeoutMs, signal, read)) };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

async function observe(sensors: Sensors, turn: number, ms: number, outer: AbortSignal): Promise<Sensed<Observation>> {
  const provider = sensors.observationProvider;
  if (!provider) return {};
  const check = (raw: unknown): Observation => readObservation(raw, { factsCount: false });
  return sense(ms, outer, (signal) => provider.observe({ turn, signal }), check);
}

async function measure(sensors: Sensors, ms: number, outer: AbortSignal): Promise<Sensed<BaseClearance>> {
  const provider = sensors.baseClearanceProvider;
  return provider ? sense(ms, outer, (signal) => provider.read({ signal }), readClearance) : {};
}

function readClearance(raw: unknown): BaseClearance {
  if (!isMapping(raw)) throw new TypeError('there is no reading');
  for (const side of SIDES) {
    const distance = raw[`${side}_m`];
    if (distance !== null && !(typeof distance === 'number' && Number.isFinite(distance) && distance >= 0))
      throw new TypeError(
        `${side}_m is ${typeof distance === 'number' ? distance : 'missing'}, which is not a distance`,
      );
  }
  return { ...raw } as BaseClearance;
}

async function watchFrames(watch: Watch, signal: AbortSignal, show: (frame: Observation) => void): Promise<void> {
  while (watch.sensors.observationProvider && !signal.aborted) {
    await sleep(watch.periodMs, signal);
    const { value } = await observe(watch.sensors, watch.turn, watch.staleMs, signal);
    if (value && !signal.aborted) show(value);
  }
}

async function watchClearance(
  watch: Watch,
  signal: AbortSignal,
  alarm: (reason: string, side?: Side) => void,
): Promise<void> {
  const { guard } = watch;
  const widest: Partial<Record<Side, number>> = {};
  // The provider is user code, and a watch begins inside a chart's transition.
  await Promise.resolve();
  for (; guard && !signal.aborted; await sleep(watch.periodMs, signal)) {
    const { value, problem } = await measure(watch.sensors, watch.staleMs, signal);
    if (signal.aborted) return;
    if (!value) return alarm(`the clearance reading went stale (${problem})`);
    // With no direction of travel, a side that has been wider is one that the base goes towards.
    const shrinks = (side: Side): boolean => {
      const free = value[`${side}_m`];
      if (free === null) return false;
      widest[side] = Math.max(widest[side] ?? 0, free);
      return free < guard.minimum_m - 1e-6 && free < widest[side] - SHRUNK_M;
    };
    const side = guard.side ?? value.travel_direction ?? SIDES.filter(shrinks)[0];
    const tight = side && tooTight(value, side, guard.minimum_m);
    if (tight) return alarm(tight, side);
  }
}
