import { listPictures } from '../../actors/model/picture-size.ts';
import { type BaseClearance, type ModelRequest, SIDES } from '../../protocols/index.ts';
import type { Evidence } from '../task/state.ts';
import type { TaskRun } from '../task/task-run.ts';

/** The request for the next decision: Resident, then Accumulated, then Refreshed context. */
export function requestFor(run: TaskRun, evidence = run.state.evidence): ModelRequest {
  const { observation, clearance, scene } = evidence;
  const sections: [title: string, text: string | undefined][] = [
    ['Robot', run.session.robot.warning],
    ['Rules', evidence.rules?.brief({ scene: scene.value?.snapshot, tip: observation.value?.tip })],
    ['Scene Graph', scene.problem ? `Unavailable: ${scene.problem}.` : scene.value?.brief],
    ['Observation', describeObservation(evidence)],
    ['Base clearance', clearance.problem ? `Unavailable: ${clearance.problem}.` : describeClearance(clearance.value)],
    ['Your last response', run.state.attempts.advice],
  ];
  const [cameras, earlier] = [evidence.marked ?? observation.value?.visuals ?? [], run.state.pictures];
  const images = [...cameras, ...earlier];
  const isTwice = earlier.some(({ name }) => cameras.some((camera) => camera.name === name));
  const listed = isTwice ? `Now: ${listPictures(cameras)}. Earlier: ${listPictures(earlier)}.` : listPictures(images);
  if (images.length) sections.push(['Pictures, in order', listed]);
  const text = sections.flatMap(([title, body]) => (body ? [`## ${title}\n${body}`] : [])).join('\n\n');
  return run.session.context.request(run.tools, { text: run.redact(text), images });
}

function describeObservation({ observation }: Evidence): string | undefined {
  if (observation.problem) return `Unavailable: ${observation.problem}. Motion Tools are refused for this Turn.`;
  const missing = observation.value?.missing?.length ? `Missing: ${observation.value.missing.join(', ')}.` : '';
  return [observation.value?.summary, missing].filter(Boolean).join('\n');
}

function describeClearance(clearance: BaseClearance | undefined): string | undefined {
  if (!clearance) return undefined;
  const metres = (distance: number | null): string => (distance === null ? 'unknown' : `${distance.toFixed(2)} m`);
  return SIDES.map((side) => `${side} ${metres(clearance[`${side}_m`])}`).join(', ');
}
