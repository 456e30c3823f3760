export type Interval = [low: number, high: number];

/** Pairs of episodes that had the same task and start, by which of the two succeeded. */
export interface Pairs {
  both: number;
  only_first: number;
  only_second: number;
  neither: number;
}

const Z_95 = 1.959963984540054;

/** Wilson's 95% score interval. */
export function wilson(successes: number, total: number): Interval {
  if (!total) return [0, 1];
  const square = Z_95 ** 2;
  const centre = (successes + square / 2) / (total + square);
  const half = (Z_95 * Math.sqrt((successes * (total - successes)) / total + square / 4)) / (total + square);
  return [successes ? centre - half : 0, successes < total ? centre + half : 1];
}

/** The chance of at most `most` successes. In logarithms, because the first terms of a large study underflow. */
export function binomialTail(most: number, total: number, chance: number): number {
  let logTerm = total * Math.log1p(-chance);
  let sum = 0;
  for (let count = 0; count <= most; count++) {
    sum += Math.exp(logTerm);
    logTerm += Math.log(((total - count) / (count + 1)) * (chance / (1 - chance)));
  }
  return sum;
}

/** McNemar's exact two-sided test. */
export function mcNemar({ only_first, only_second }: Pairs): number {
  return Math.min(1, 2 * binomialTail(Math.min(only_first, only_second), only_first + only_second, 0.5));
}

/** The second's rate less the first's, with Newcombe's 95% interval for paired rates. */
export function pairedDifference(pairs: Pairs): { difference: number; interval: Interval } {
  const { both, only_first, only_second, neither } = pairs;
  const total = both + only_first + only_second + neither;
  const [first, second] = [both + only_first, both + only_second];
  const margins = Math.sqrt(first * (total - first) * second * (total - second));
  const cross = both * neither - only_first * only_second;
  const correlation = margins ? (cross > 0 ? Math.max(0, cross - total / 2) : cross) / margins : 0;
  const [firstLow, firstHigh] = wilson(first, total).map((end) => Math.abs(end - first / total));
  const [secondLow, secondHigh] = wilson(second, total).map((end) => Math.abs(end - second / total));
  const reach = (a: number, b: number): number => Math.sqrt(a * a - 2 * correlation * a * b + b * b);
  const difference = (second - first) / total;
  return {
    difference,
    interval: [difference - reach(secondLow!, firstHigh!), difference + reach(secondHigh!, firstLow!)],
  };
}
