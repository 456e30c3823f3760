import { defineConfig } from 'vitest/config';

/** Against a real Ollama, which CI does not install: `npm run test:ollama`. */
export default defineConfig({
  test: {
    include: ['test/ollama/*.real.ts'],
    setupFiles: ['test/support/own-runtime.ts'],
    testTimeout: 900_000,
    hookTimeout: 120_000,
    reporters: ['verbose'],
  },
});
