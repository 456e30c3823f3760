import type { Simulator } from '../protocols/index.ts';

export const benchmark: Simulator = {
  real: false,
  named: (config) => config.simulation !== undefined,
  open: async (config, options) => (await import('./open-benchmark.ts')).openBenchmark(config, options),
};

/** The simulator of a configuration that names no other. */
export const world: Simulator = {
  real: false,
  named: () => true,
  open: async (config, options) => (await import('./world/open.ts')).openWorld(config, options),
};
