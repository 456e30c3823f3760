import { type Detail, redactor } from '../../protocols/index.ts';
import { Encoder } from '../../store/run-log/encode.ts';
import type { LogFile } from '../../store/run-log/log-file.ts';
import type { Watched } from './source.ts';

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
