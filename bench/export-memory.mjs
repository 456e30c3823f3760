// Peak memory of `thea export` for a log of 200 Turns and one of 2,000: `npm run build && node bench/export-memory.mjs`.
// Each Turn has a new 60 KB picture, a Scene Graph of 20 objects, a motion and its verdict.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createHarness, defineTool } from '../dist/index.js';
import { recordRuns } from '../dist/runtime/recording/record.js';
import { median } from './statistics.mjs';

const RUNS = 3;
const REPORT_PEAK = `data:text/javascript,process.on('exit', () => console.log(process.resourceUsage().maxRSS))`;
const dir = mkdtempSync(join(tmpdir(), 'thea-bench-'));

async function record(turns) {
  let turn = 0;
  const call = ({ purpose }) =>
    purpose === 'decide' && ++turn < turns ? { tool_calls: [{ name: 'step', input: {} }] } : { text: 'Done.' };
  const run = () => ({ success: true, run_id: `run-${turn}` });
  const box = (_, n) => ({ ref: `box_${n}`, label: 'box', position: [n, turn, 0], confidence: 1, age_sec: 0 });
  const picture = () => ({ name: 'front', mime_type: 'image/jpeg', data: randomBytes(60_000).toString('base64') });
  const harness = await createHarness(
    { context: { compaction: { context_window: 32_000 } } },
    {
      model: { call },
      tools: [defineTool({ name: 'step', description: 'Step.', postCondition: 'It has stepped.', run })],
      observationProvider: { observe: () => ({ visuals: [picture()] }) },
      postExecutionObservationProvider: { capture: () => ({ summary: 'It stands.' }) },
      evaluator: { evaluate: () => ({ status: 'success', evidence: ['It stands.'] }) },
      sceneGraph: { snapshot: () => ({ objects: Array.from({ length: 20 }, box) }) },
    },
  );
  const recorder = recordRuns(harness, { dir });
  const done = await harness.run('Patrol the hall.', { maxTurns: turns });
  await harness.close();
  await recorder.close();
  if (done.turns !== turns) throw new Error(`The Task ended at Turn ${done.turns}.`);
  return recorder.latest;
}

function weigh(log, turns) {
  const file = `${log}.mcap`;
  const args = ['--import', REPORT_PEAK, 'dist/cli/main.js', 'export', log, '--mcap', file];
  const peaks = Array.from({ length: RUNS }, () => Number(execFileSync(process.execPath, args, { stdio: 'pipe' })));
  const { size } = statSync(file);
  if (size < turns * 80_000) throw new Error('The export lacks pictures.');
  return { peak_mb: median(peaks) / 1024, file_mb: size / 2 ** 20 };
}

try {
  const [short, long] = [weigh(await record(200), 200), weigh(await record(2000), 2000)];
  console.log(JSON.stringify({ short, long, growth: long.peak_mb / short.peak_mb }));
} finally {
  rmSync(dir, { recursive: true });
}
