import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { recordRuns } from '../../src/runtime/recording/record.ts';
import { listRunLogs } from '../../src/store/run-log/folder.ts';
import { readRunLog } from '../../src/store/run-log/read.ts';
import { requestAt } from '../../visualizer/src/run/context-at.ts';
import { Run } from '../../visualizer/src/run/run.ts';
import { deferred, judging, PICK, pickTool, PIXEL, rig, runTask, scripted } from '../support/rig.ts';
import { recorded, scratch } from './scratch.ts';
import * as files from 'node:fs/promises';

vi.mock('node:fs/promises', { spy: true });
afterEach(() => void vi.unstubAllEnvs());

const picks = (count: number) => ({ model: scripted(...Array(count).fill(PICK)), tools: [pickTool()] });
const noise = () => ({ visuals: [{ ...PIXEL, data: randomBytes(20_000).toString('base64') }] });
const modeOf = (path: string) => statSync(path).mode & 0o777;
const imagesOf = (log: string) => log.replace('.jsonl', '.images');
const bytesIn = (dir: string) =>
  readdirSync(dir, { recursive: true, encoding: 'utf8' })
    .map((name) => statSync(join(dir, name)))
    .reduce((sum, info) => sum + (info.isFile() ? info.size : 0), 0);

describe('a run log', () => {
  it('holds every event as it is, between its version and `done`', async () => {
    const { log, events } = await recorded(picks(2));
    const read = await readRunLog(log);
    expect(read.events).toEqual(events);
    expect(read.lines[0]).toMatchObject({ type: 'run_log', version: 1, title: 'Bring me the cup' });
    expect(read.lines.at(-1)!.type).toBe('done');
  });

  it('is one file for each Task, and each opens with the state of the robot', async () => {
    const [dir, harness] = [scratch(), await rig({ model: scripted() })];
    const recorder = recordRuns(harness, { dir });
    await runTask(harness, { text: 'first' });
    await harness.robot.stop();
    await runTask(harness, { text: 'second' });
    await recorder.close();
    const logs = await Promise.all((await listRunLogs(dir)).map(readRunLog));
    const openings = logs.map(({ header, lines }) => [
      header!.title,
      (lines.find((line: any) => line.actor === 'driver') as any).value,
    ]);
    expect(openings).toEqual([
      ['first', 'free'],
      ['second', 'held'],
    ]);
  });

  it('puts each event after the transition that emitted it, and before the next', async () => {
    const { log } = await recorded({ ...picks(1), evaluator: judging('failure') });
    const states: Record<string, unknown> = {};
    const seen: Record<string, object> = {};
    for (const line of (await readRunLog(log)).lines)
      if (line.type === 'chart_state') states[line.chart] = line.value;
      else seen[line.type] ??= { ...states };
    expect(seen.segment_started).toMatchObject({ driver: 'moving', turn: 'executing' });
    expect(seen.verdict).toMatchObject({ evaluation: 'failure', 'tool-execution': 'evaluating' });
    expect(seen.tool_result).toMatchObject({ turn: 'recording', task: 'turning' });
    expect(seen.done).toMatchObject({ task: 'completed', driver: 'free' });
  });

  it('keeps each picture once, beside it, and only its owner can read either', async () => {
    const { log } = await recorded({ ...picks(2), observationProvider: { observe: () => ({ visuals: [PIXEL] }) } });
    const [picture, ...others] = readdirSync(imagesOf(log));
    expect(others).toEqual([]);
    expect(readFileSync(join(imagesOf(log), picture!), 'base64')).toBe(PIXEL.data);
    expect(readFileSync(log, 'utf8')).toContain(picture);
    expect(readFileSync(log, 'utf8')).not.toContain(PIXEL.data);
    expect([log, imagesOf(log), join(imagesOf(log), picture!)].map(modeOf)).toEqual([0o600, 0o700, 0o600]);
  });

  it('gives back each request exactly, across a compaction', async () => {
    const decisions = scripted(...Array(12).fill(PICK));
    const model = {
      call: (request: any, options: any) =>
        request.purpose === 'decide' ? decisions.call(request, options) : { text: 'Summary.' },
    };
    const tools = [pickTool({ run: () => ({ success: true, run_id: 'r', note: 'word '.repeat(600) }) })];
    const compaction = { context_window: 6000, reserve_tokens: 1000, keep_recent_turns: 1, keep_recent_tokens: 500 };
    const observationProvider = { observe: ({ turn }: any) => ({ summary: `view ${turn}` }) };
    const { log, of } = await recorded({ model, tools, observationProvider }, { config: { context: { compaction } } });
    expect(of('context_compaction').some(({ success }) => success)).toBe(true);
    const run = new Run(0);
    for (const line of (await readRunLog(log)).lines) run.add(line);
    const rebuilt = run.lines.flatMap(({ type }, at) => (type === 'model_context' ? [requestAt(run, at)] : []));
    expect(rebuilt).toEqual(
      decisions.requests.map((sent, index) => ({ ...sent, purpose: undefined, turn: index + 1 })),
    );
  });

  it('grows in step with the Turns, not with their square', async () => {
    const [short, long] = [await recorded(picks(20)), await recorded(picks(80))];
    expect(statSync(long.log).size).toBeLessThan(4 * statSync(short.log).size);
  });

  it('holds no secret, wherever it turns up', async () => {
    vi.stubEnv('ARM_API_KEY', 'from-the-environment');
    const secrets = ['from-the-environment', 'from-the-config', 'given-"quoted"-secret'];
    const result = { success: true, run_id: 'r', echo: secrets, [secrets[0]!]: 1, password: 'hunter2' };
    const streamed = (_: unknown, { onText }: any) => {
      for (const piece of ['It is from-the-', 'config.']) onText(piece);
      return { text: 'It is from-the-config.' };
    };
    const { log } = await recorded(
      { model: scripted(PICK, streamed), tools: [pickTool({ run: () => result })] },
      { config: { llm: { api_key: secrets[1] } }, secrets: [secrets[2]], task: { text: `Use ${secrets[0]}` } },
    );
    expect(readFileSync(log, 'utf8')).not.toMatch(/from-the-|quoted|hunter2/);
    expect((await readRunLog(log)).events.at(-1)).toMatchObject({ final_text: 'It is [redacted].' });
  });
});

describe('the size cap', () => {
  it('removes the oldest logs with their pictures, and nothing else', async () => {
    const dir = scratch();
    const others = ['journal.jsonl', 'notes.images/a.png', '20200101T000000000Z-mine.jsonl'];
    mkdirSync(join(dir, 'notes.images'));
    for (const name of others) writeFileSync(join(dir, name), 'x'.repeat(300_000));
    const logs = [];
    for (let task = 0; task < 5; task++)
      logs.push(
        (await recorded({ ...picks(1), observationProvider: { observe: noise } }, { dir, maxBytes: 200_000 })).log,
      );
    expect(await listRunLogs(dir)).toEqual(logs.slice(-2));
    expect(others.map((name) => statSync(join(dir, name)).size)).toEqual([300_000, 300_000, 300_000]);
    expect(bytesIn(dir) - 900_000).toBeLessThanOrEqual(200_000);
  });

  it('holds within one long Task, which loses its pictures first, says so, and goes on', async () => {
    const parts = { ...picks(40), observationProvider: { observe: noise } };
    const { dir, log, done } = await recorded(parts, { maxBytes: 200_000 });
    expect(done).toMatchObject({ task_status: 'completed', turns: 41 });
    expect(bytesIn(dir)).toBeLessThanOrEqual(200_000);
    expect((await readRunLog(log)).lines.filter(({ type }) => type === 'log_gap')).toMatchObject([
      { reason: expect.stringContaining('Later pictures') },
      { reason: expect.stringContaining('rest of this Task') },
    ]);
  });
});

describe('a Task', () => {
  it('completes on a full disk, which is reported once', async () => {
    const full = Object.assign(new Error('ENOSPC: no space left on device, write'), { code: 'ENOSPC' });
    vi.mocked(files.open).mockResolvedValueOnce({ appendFile: () => Promise.reject(full), close: () => {} } as any);
    const onProblem = vi.fn();
    expect((await recorded(picks(3), { onProblem })).done.task_status).toBe('completed');
    expect(onProblem.mock.calls).toEqual([[expect.stringContaining('no space left')]]);
  });

  it('completes when the folder cannot be made', async () => {
    const [file, onProblem] = [join(scratch(), 'file'), vi.fn()];
    writeFileSync(file, '');
    expect((await recorded(picks(1), { dir: join(file, 'runs'), onProblem })).done.task_status).toBe('completed');
    expect(onProblem.mock.calls).toEqual([[expect.stringContaining(file)]]);
  });

  it('does not wait for a disk that hangs', async () => {
    const [disk, harness] = [deferred(), await rig(picks(3))];
    vi.mocked(files.mkdir).mockImplementationOnce(() => disk.promise as any);
    const recorder = recordRuns(harness, { dir: scratch() });
    const { events } = await runTask(harness);
    expect(() => statSync(recorder.latest!)).toThrow('ENOENT');
    disk.resolve();
    await recorder.close();
    expect((await readRunLog(recorder.latest!)).events).toEqual(events);
  });
});
