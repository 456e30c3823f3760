export const secondsInWords = (ms: number): string => `${(ms / 1000).toFixed(ms < 1000 ? 3 : 1)} s`;

/** A Task can cost less than a cent. */
export const costInWords = (cost: number): string => (cost >= 1 || !cost ? cost.toFixed(2) : cost.toPrecision(3));
