// Peak memory of `thea export` for a log of 200 Turns and one of 2,000: `npm run build && node bench/export-memory.mjs`.
// Each Turn has a new 60 KB picture, a Scene Graph of 20 objects, a motion and its verdict.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createHarness, defineTool } from '../dist/index.js';
import { recordRuns } from '../dist/runtime/recording/record.js';
import { imagesOf } from '../dist/store/run-log/folder.js';
import { median } from './statistics.mjs';

const RUNS = 3;
const PEAK_RSS = `process.on('exit', () => console.log(process.resourceUsage().maxRSS / 1024))`;
// Resident memory also counts garbage, of which a longer run gathers more before V8 collects it.
const PEAK_LIVE = `import { liveBytes } from '${new URL('statistics.mjs', import.meta.url).href}';
  let most = 0;
  setInterval(() => (liveBytes(), (most = Math.max(most, liveBytes()))), 250).unref();
  process.on('exit', () => console.log(most / 2 ** 20));`;
const dir = mkdtempSync(join(tmpdir(), 'thea-bench-'));

async function record(turns) {
  let turn = 0;
  const call = ({ purpose }) =>
    purpose === 'decide' && ++turn < turns ? { tool_calls: [{ name: 'step', input: {} }] } : { text: 'Done.' };
  const run = () => ({ success: true, run_id: `run-${turn}` });
  const box = (_, n) => ({ ref: `box_${n}`, label: 'box', position: [n, turn, 0], confidence: 1, age_sec: 0 });
  const picture = () => ({ name: 'front', data: randomBytes(60_000).toString('base64'), width: 640, height: 480 });
  // An instant Task would outrun the disk, and its log would drop pictures.
  const observe = async () => {
    if (turn && turn % 100 === 0)
      while ((await readdir(imagesOf(recorder.latest)).catch(() => [])).length < turn) await sleep(20);
    return { visuals: [picture()] };
  };
  const harness = await createHarness(
    { context: { compaction: { context_window: 32_000 } } },
    {
      model: { call },
      tools: [defineTool({ name: 'step', description: 'Step.', postCondition: 'It has stepped.', run })],
      observationProvider: { observe },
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
  const peak = (probe) => {
    const args = ['--import', `data:text/javascript,${encodeURIComponent(probe)}`, 'dist/cli/main.js', 'export', log];
    const once = () => Number(execFileSync(process.execPath, [...args, '--mcap', file], { stdio: 'pipe' }));
    return median(Array.from({ length: RUNS }, once));
  };
  const [rss_mb, live_mb] = [peak(PEAK_RSS), peak(PEAK_LIVE)];
  const { size } = statSync(file);
  if (size < turns * 80_000)
    throw new Error(`The export of ${turns} Turns has only ${size} bytes, so it lacks pictures.`);
  return { rss_mb, live_mb, file_mb: size / 2 ** 20 };
}

try {
  const [short, long] = [weigh(await record(200), 200), weigh(await record(2000), 2000)];
  console.log(JSON.stringify({ short, long, growth: long.live_mb / short.live_mb }));
} finally {
  rmSync(dir, { recursive: true });
}
