import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { StoredVisual } from '../../../src/store/run-log/format.ts';
import type { Connection, View } from '../connection.ts';

/** Between pictures while no Task runs, and after one that failed. */
const REST_MS = 1000;

export const viewsOf = (connection: Connection, visuals: StoredVisual[] = []): View[] =>
  visuals.map(({ name, file }) => ({ name, src: connection.pictureUrl(file) }));

/** A press enlarges it in place of the charts. It never covers the top bar, where Stop is. */
function Picture({ name, src }: View): JSX.Element {
  const [large, setLarge] = useState(false);
  const [missing, setMissing] = useState<string>();
  return (
    <figure class={large ? 'picture large' : 'picture'}>
      <button
        aria-label={`${large ? 'Shrink' : 'Enlarge'} ${name}`}
        onClick={() => setLarge(!large)}
        onBlur={() => setLarge(false)}
        onKeyDown={({ key }) => key === 'Escape' && setLarge(false)}
      >
        {missing === src ? (
          <span>This picture was not kept.</span>
        ) : (
          <img src={src} alt={name} onError={() => setMissing(src)} />
        )}
      </button>
      <figcaption>{name}</figcaption>
    </figure>
  );
}

export function Pictures({ views }: { views: View[] }): JSX.Element | null {
  if (!views.length) return null;
  return (
    <div class="pictures">
      {views.map((view, index) => (
        <Picture key={index} {...view} />
      ))}
    </div>
  );
}

/** It asks for the next picture only when it has the last, and not at all while its tab is hidden. */
export function RoomView({ url, busy }: { url: string; busy: boolean }): JSX.Element {
  const [src, setSrc] = useState<string>();
  const shown = useRef<string[]>([]);
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const next = async (): Promise<void> => {
      const response = await fetch(url, { signal });
      if (!response.ok) throw new Error(await response.text());
      shown.current.push(URL.createObjectURL(await response.blob()));
      setSrc(shown.current.at(-1));
      for (const old of shown.current.splice(0, shown.current.length - 3)) URL.revokeObjectURL(old);
    };
    const loop = (): void => {
      if (signal.aborted) return;
      next().then(
        () => setTimeout(() => requestAnimationFrame(loop), busy ? 0 : REST_MS),
        () => {
          if (signal.aborted) return;
          // An old picture would pass for the present.
          setSrc(undefined);
          setTimeout(loop, REST_MS);
        },
      );
    };
    loop();
    return () => controller.abort();
  }, [url, busy]);
  return (
    <div class="room">
      {src ? <Picture name="The room, now" src={src} /> : <p class="empty">Waiting for the view of the room…</p>}
    </div>
  );
}
