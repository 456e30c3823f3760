import type { Config } from '../protocols/index.ts';

/** Just inside the driver chart's deadline, so that the latch can say which part did not stop, and why. */
export function haltDeadlineMs({ safety }: Config): number {
  const chartMs = safety.halt_timeout_sec * 1000;
  return Math.round(Math.max(chartMs - 100, chartMs * 0.9));
}
