import type { Time } from '@foxglove/schemas';
import type { RunLine } from '../run-log/format.ts';

/** A camera's clock that is further than this from Thea's is some other clock. */
const MAX_SKEW_MS = 60_000;
/** MCAP holds a time in 64 bits of nanoseconds, and Foxglove its seconds in 32. */
const LAST_MS = 2 ** 32 * 1000;

export const nanosecondsOf = (ms: number): bigint => BigInt(Math.round(ms * 1000)) * 1000n;

export function timestampOf(ms: number): Time {
  const ns = nanosecondsOf(ms);
  return { sec: Number(ns / 1_000_000_000n), nsec: Number(ns % 1_000_000_000n) };
}

/** In milliseconds since 1970, if the line has a time of its own. It throws if that is damaged. */
export function timeOf(line: RunLine): number | undefined {
  if (!('time' in line || 'at' in line)) return undefined;
  const ms = 'time' in line ? Date.parse(line.time) : line.at;
  if (typeof ms !== 'number' || !(ms > 0 && ms < LAST_MS)) throw new RangeError('its time is not a time');
  return ms;
}

/** `captured_at` may be a date, a Unix time in any unit, a step count or a simulator's clock. Only the first two count. */
export function capturedMs(captured_at: number | string | undefined, receivedMs: number): number {
  const number = Number(captured_at);
  const readings = [Date.parse(String(captured_at)), number * 1e3, number, number / 1e3, number / 1e6];
  return readings.find((ms) => Math.abs(ms - receivedMs) <= MAX_SKEW_MS) ?? receivedMs;
}
