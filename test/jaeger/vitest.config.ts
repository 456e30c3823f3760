import { defineConfig } from 'vitest/config';

/** Against a real Jaeger, which CI does not install: `npm run test:jaeger`. */
export default defineConfig({
  test: {
    include: ['test/jaeger/*.real.ts'],
    setupFiles: ['test/support/own-runtime.ts'],
    testTimeout: 300_000,
  },
});
