/** Runs before each test file, so that no stop in a test can reach a robot outside it. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';

const dir = (process.env.THEA_RUNTIME_DIR = mkdtempSync(join(tmpdir(), 'thea-run-')));
process.env.THEA_HOME = join(dir, 'home');
afterAll(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
