import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { type RecordOptions, recordRuns } from '../../src/runtime/recording/record.ts';
import { rig, runTask } from '../support/rig.ts';

export function scratch() {
  const dir = mkdtempSync(join(tmpdir(), 'thea-runs-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** Runs one Task and returns its log, once that is on disk. */
export async function recorded(parts: any, options: Partial<RecordOptions> & { config?: any; task?: any } = {}) {
  const { config, task, dir = scratch(), ...rest } = options;
  const harness = await rig(parts, config);
  const recorder = recordRuns(harness, { dir, ...rest });
  const run = await runTask(harness, task);
  await recorder.close();
  return { ...run, dir, log: recorder.latest! };
}
