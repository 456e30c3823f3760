import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Pointed } from '../../../src/protocols/index.ts';
import type { StoredVisual } from '../../../src/store/run-log/format.ts';
import type { Connection, View } from '../connection.ts';
import type { Run } from '../run/run.ts';
import { Mark } from './marks.tsx';

/** Between pictures while no Task runs, and after one that failed. */
const REST_MS = 1000;
/** An older picture would pass for the present. */
const FRESH_MS = 3000;
const MAX_FETCHED = 300;

/** An address of a picture would have to hold the token, so each is fetched. Oldest first. */
const fetched = new Map<string, string>();

export const viewsOf = (connection: Connection, visuals: StoredVisual[] = []): View[] =>
  visuals.map(({ name, file }) => ({ name, src: connection.picturePath(file) }));

export function usePicture({ link, open }: Connection, path: string): { src?: string; problem?: string } {
  const [failed, setFailed] = useState<{ path: string; problem?: string }>();
  const src = path.startsWith('/') ? fetched.get(path) : path;
  useEffect(() => {
    if (src || !open) return;
    const controller = new AbortController();
    const load = async (): Promise<string | undefined> => {
      const response = await link.fetch(path, controller.signal);
      if (!response.ok) return response.status === 404 ? 'This picture was not kept.' : 'Thea refused this picture.';
      fetched.set(path, URL.createObjectURL(await response.blob()));
      const [oldest] = fetched;
      if (fetched.size > MAX_FETCHED && fetched.delete(oldest![0])) URL.revokeObjectURL(oldest![1]);
      return undefined;
    };
    void load()
      .catch(() => 'This picture could not be fetched.')
      .then((problem) => controller.signal.aborted || setFailed({ path, problem }));
    return () => controller.abort();
  }, [path, open, !src]);
  if (src) return { src };
  return { problem: open ? (failed?.path === path ? failed.problem : undefined) : 'The link is closed.' };
}

/** A press enlarges it. It never covers the top bar, where Stop is. */
function Picture({
  connection,
  name,
  src: path,
  pointed,
}: View & { connection: Connection; pointed?: Pointed<StoredVisual> }): JSX.Element {
  const [large, setLarge] = useState(false);
  const { src, problem } = usePicture(connection, path);
  const image = src ? <img src={src} alt={name} /> : <span>{problem}</span>;
  return (
    <figure class={large ? 'picture large' : 'picture'}>
      <button
        aria-label={`${large ? 'Shrink' : 'Enlarge'} ${name}`}
        onClick={() => setLarge(!large)}
        onBlur={() => setLarge(false)}
        onKeyDown={({ key }) => key === 'Escape' && setLarge(false)}
      >
        {/* It takes its room before it has loaded, or it would push a request's buttons out of sight. */}
        {pointed && !problem ? (
          <span class="marked" style={{ '--shape': pointed.picture.width / pointed.picture.height }}>
            {image}
            {pointed.points.map((point, index) => (
              <Mark key={index} point={point} size={pointed.picture} />
            ))}
          </span>
        ) : (
          image
        )}
      </button>
      <figcaption>{name}</figcaption>
    </figure>
  );
}

export function Pictures({ connection, views }: { connection: Connection; views: View[] }): JSX.Element | null {
  if (!views.length) return null;
  return (
    <div class="pictures">
      {views.map((view, index) => (
        <Picture key={index} connection={connection} {...view} />
      ))}
    </div>
  );
}

/** A call's points, each on the picture that it was made on. */
export function PointedPictures({
  connection,
  pictures,
}: {
  connection: Connection;
  pictures?: Pointed<StoredVisual>[];
}): JSX.Element | null {
  if (!pictures?.length) return null;
  return (
    <div class="pictures pointed">
      {pictures.map((each, index) => (
        <Picture key={index} connection={connection} {...viewsOf(connection, [each.picture])[0]!} pointed={each} />
      ))}
    </div>
  );
}

interface CamerasProps {
  connection: Connection;
  run: Run;
  at: number;
  now: boolean;
  children?: ComponentChildren;
}

/** It always says when its pictures were taken. */
export function Cameras({ connection, run, at, now, children }: CamerasProps): JSX.Element {
  const sensed = run.latest('sensed', at);
  const frame = now && connection.frame?.views.length ? connection.frame : undefined;
  const views = frame?.views ?? viewsOf(connection, sensed?.observation?.visuals);
  const taken = frame ? `at ${frame.at.toLocaleTimeString()}` : sensed && `as Turn ${sensed.turn} saw them`;
  return (
    <div class="cameras">
      <h3>
        Cameras <small>{taken}</small> {children}
      </h3>
      {views.length ? <Pictures connection={connection} views={views} /> : <p class="quiet">No pictures.</p>}
    </div>
  );
}

/** It asks for the next picture only when it has the last, and not at all while its tab is hidden. */
export function RoomView({ connection }: { connection: Connection }): JSX.Element {
  const { link, open, session, consoleAccess } = connection;
  const [src, setSrc] = useState<string>();
  const shown = useRef<string[]>([]);
  const [path, busy] = [`/sessions/${session!.id}/view`, session!.live!.busy || Boolean(consoleAccess?.running.length)];
  useEffect(() => {
    if (!open) return setSrc(undefined);
    const controller = new AbortController();
    const { signal } = controller;
    const next = async (): Promise<void> => {
      const stale = setTimeout(() => signal.aborted || setSrc(undefined), FRESH_MS);
      const response = await link.fetch(path, signal);
      if (!response.ok) throw new Error(await response.text());
      shown.current.push(URL.createObjectURL(await response.blob()));
      clearTimeout(stale);
      setSrc(shown.current.at(-1));
      for (const old of shown.current.splice(0, shown.current.length - 3)) URL.revokeObjectURL(old);
    };
    const loop = (): void => {
      if (signal.aborted) return;
      next().then(
        () => setTimeout(() => requestAnimationFrame(loop), busy ? 0 : REST_MS),
        () => setTimeout(loop, REST_MS),
      );
    };
    loop();
    return () => controller.abort();
  }, [path, busy, open]);
  return (
    <div class="room">
      {src && open ? (
        <Picture connection={connection} name="The room, now" src={src} />
      ) : (
        <p class="empty">{open ? 'Waiting for the view of the room…' : 'No view while the link is closed.'}</p>
      )}
    </div>
  );
}
