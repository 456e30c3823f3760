import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

/** These drive whole launches against Chromium, Redis, git and others' servers. With them, CI would pass 15 minutes. */
const SLOW = [
  'inspector/{launch,recorded}',
  'kit/by-hand',
  'lark/launcher',
  'mcp/real-servers',
  'rulebook/hook',
  'server/{console,mcp}',
  'stop/drill',
  'studies/{eval,queue}',
].map((name) => `test/${name}.test.ts`);

export default defineConfig({
  test: {
    projects: [
      { extends: true, test: { name: 'quick', include: ['test/**/*.test.ts'], exclude: SLOW } },
      { extends: true, test: { name: 'slow', include: SLOW } },
    ],
    setupFiles: ['test/support/own-runtime.ts'],
    // Many tests wait on other processes, so even two cores take three files at a time.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
