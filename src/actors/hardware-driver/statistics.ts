/** What a run of readings looks like: a trend, or scatter round one value. */

export interface Sample {
  /** Milliseconds. */
  at: number;
  value: number;
}

export const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;
export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0;
export const spread = (values: number[]): number => Math.max(...values) - Math.min(...values);
export const steps = (values: number[]): number[] => values.slice(1).map((value, index) => value - values[index]!);

export const signChanges = (values: number[]): number =>
  values.filter((value, index) => index > 0 && value * values[index - 1]! < 0).length;

/** The least-squares slope in units a second, and its standard error. It needs three samples. */
export function trend(samples: Sample[]): { slope: number; error: number } {
  const [at, value] = [mean(samples.map((each) => each.at)), mean(samples.map((each) => each.value))];
  const points = samples.map((each) => ({ x: (each.at - at) / 1000, y: each.value - value }));
  const width = mean(points.map(({ x }) => x * x));
  const slope = mean(points.map(({ x, y }) => x * y)) / width;
  const residuals = points.map(({ x, y }) => y - slope * x);
  const variance = mean(residuals.map((each) => each * each));
  // A filtered sensor's readings are not independent, so they say less than their number suggests.
  const lagged = mean(residuals.slice(1).map((each, index) => each * residuals[index]!)) / variance;
  const correlation = Math.min(0.9, Math.max(0, lagged || 0));
  const inflation = (1 + correlation) / (1 - correlation);
  return { slope, error: Math.sqrt((variance * inflation) / width / (samples.length - 2)) };
}
