import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    setupFiles: ['test/support/own-runtime.ts'],
    fileParallelism: false,
    include: ['test/ros/real/*.check.ts'],
    testTimeout: 120_000,
  },
});
