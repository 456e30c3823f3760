import { defineConfig } from 'vitest/config';

/** Against LeRobot itself, which CI does not install: `npm run test:lerobot`. */
export default defineConfig({
  test: {
    include: ['test/lerobot/*.real.ts'],
    setupFiles: ['test/support/own-runtime.ts'],
    fileParallelism: false,
    testTimeout: 300_000,
    hookTimeout: 120_000,
    reporters: ['verbose'],
  },
});
