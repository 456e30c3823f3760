import { within } from '../../actors/timing.ts';
import { redactor } from '../../config/secrets.ts';
import type { Detail } from '../../protocols/index.ts';
import { Encoder } from '../../store/run-log/encode.ts';
import { nextLogPath } from '../../store/run-log/folder.ts';
import { LogFile } from '../../store/run-log/log-file.ts';
import type { Harness } from '../harness.ts';
import { sourceOf, type Watched } from './source.ts';
import { Trace, type TraceSink } from './trace.ts';

export interface RecordOptions {
  /** Created when the first Task starts. */
  dir: string;
  /** Removed from every line, besides the configured keys and variables named like `*_KEY` or `*_SECRET`. */
  secrets?: readonly (string | undefined)[];
  /** The cap on all the logs in `dir`, with their pictures. The oldest go first. */
  maxBytes?: number;
  /** Also keeps this many camera frames a second during motions. By default `state.frames_hz`, else none. */
  framesHz?: number;
  /** Hears that a log could not be written. By default this is printed on stderr. */
  onProblem?: (message: string) => void;
}

export interface RunRecorder {
  /** The log of the latest Task. */
  readonly latest: string | undefined;
  /** Stops recording, and resolves once the logs are on disk. It never rejects. */
  close(): Promise<void>;
}

const DEFAULT_MAX_BYTES = 2 ** 30;
const CLOSE_TIMEOUT_MS = 10_000;

/** Writes one log for each Task of a harness. A Task never waits for it, and never fails because of it. */
export function recordRuns(harness: Harness, options: RecordOptions): RunRecorder {
  const { dir, secrets, maxBytes = DEFAULT_MAX_BYTES, onProblem = (text) => console.error(`thea: ${text}`) } = options;
  const { framesHz = harness.config.state.frames_hz ?? 0 } = options;
  if (!(Number.isFinite(framesHz) && framesHz >= 0))
    throw new RangeError(`framesHz is ${framesHz}. Give a number of frames a second, or 0 for none.`);
  if (framesHz && !harness.config.safety.poll_hz)
    onProblem('No frames are recorded, because safety.poll_hz is 0, as it is by default in the built-in world.');
  let file: LogFile | undefined;
  let written: Promise<unknown> = Promise.resolve();
  const sink: TraceSink = {
    begin({ task_id, time }) {
      if (!task_id) return;
      file?.end();
      const next = (file = new LogFile(nextLogPath(dir, time, task_id), maxBytes, onProblem));
      written = written.then(() => next.closed);
    },
    line: (json) => file?.line(json),
    image: (name, base64) => file?.image(name, base64),
    end: () => file?.end(),
  };
  const source = sourceOf(harness);
  const trace = new Trace(source, sink, secrets);
  const stopFrames = framesHz ? recordFrames(source, { hz: framesHz, secrets }, () => file) : undefined;
  return {
    get latest() {
      return file?.path;
    },
    async close() {
      stopFrames?.();
      trace.stop();
      file?.end();
      await within(CLOSE_TIMEOUT_MS, null, () => written).catch(() =>
        onProblem(`The run log ${file?.path} may be incomplete: the disk did not answer.`),
      );
    },
  };
}

/** Has the cameras polled during motions, and gives `hz` frames a second to the current log. Returns the way to stop. */
export function recordFrames(
  { config, outbox }: Watched,
  { hz, secrets }: { hz: number; secrets?: readonly (string | undefined)[] },
  currentLog: () => LogFile | undefined,
): () => void {
  const images = new Map<string, string>();
  const encoder = new Encoder(redactor(config, secrets), (file, base64) => images.set(file, base64));
  let lastSlot: number | undefined;
  const hear = (detail: Detail): void => {
    if (detail.type !== 'frame') return;
    const { visuals, captured_at } = detail.observation;
    const at = Date.now();
    // A least gap between frames would halve the rate whenever the poll came a little early.
    const slot = Math.floor((at * hz) / 1000);
    if (!visuals?.length || slot === lastSlot) return;
    lastSlot = slot;
    const json = encoder.encode({ type: 'frame', turn: detail.turn, at, observation: { visuals, captured_at } });
    currentLog()?.frame(json, images);
    images.clear();
  };
  return outbox.onDetail(hear, { frames: true });
}
