import type { JSX } from 'preact';
import { SIDES } from '../../../src/protocols/observation.ts';
import type { PanelProps } from './details.tsx';
import { Cameras, PointedPictures } from './pictures.tsx';
import { SceneMap } from './scene-map.tsx';

const TRAIL_TURNS = 12;

export function ScenePanel({ connection, run, at, now }: PanelProps): JSX.Element {
  const recent = run.recent('sensed', at, TRAIL_TURNS);
  const sensed = recent.at(-1);
  const event = run.latest('observation', at);
  const clearance = event?.base_clearance;
  const pointed = run.latest('pointed', at);
  if (!event) return <p class="empty">Nothing has been sensed yet.</p>;
  return (
    <>
      {pointed && pointed.turn === event.turn && pointed.pictures.length > 0 && (
        <>
          <h3>
            Points <small>of the call in Turn {pointed.turn}</small>
          </h3>
          <PointedPictures connection={connection} pictures={pointed.pictures} />
        </>
      )}
      <Cameras connection={connection} run={run} at={at} now={now} />
      {sensed?.scene && (
        <>
          <h3>
            Scene Graph <small>from above</small>
          </h3>
          <SceneMap scene={sensed.scene} trail={recent.flatMap(({ scene }) => scene?.robot?.pose ?? [])} />
        </>
      )}
      <h3>
        Observation <small>{event.status}</small>
      </h3>
      <p class="text">{event.summary || 'No summary.'}</p>
      {clearance && (
        <p class="quiet">
          Clearance:{' '}
          {SIDES.map((side) => `${side} ${clearance[`${side}_m`]?.toFixed(2).concat(' m') ?? 'unknown'}`).join(', ')}
        </p>
      )}
    </>
  );
}
