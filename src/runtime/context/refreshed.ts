import { type BaseClearance, type ModelRequest, SIDES } from '../../protocols/index.ts';
import type { TaskRun } from '../task/task-run.ts';

/** The request for the next decision: Resident, then Accumulated, then Refreshed context. */
export function requestFor(run: TaskRun): ModelRequest {
  const { observation, clearance, scene } = run.evidence;
  const sections: [title: string, text: string | undefined][] = [
    ['Robot', run.session.robot.warning],
    ['Rules', run.evidence.rules?.brief],
    ['Scene Graph', scene.problem ? `Unavailable: ${scene.problem}.` : scene.value?.brief],
    ['Observation', describeObservation(run)],
    ['Base clearance', clearance.problem ? `Unavailable: ${clearance.problem}.` : describeClearance(clearance.value)],
    ['Your last response', run.advice],
  ];
  const images = [...(observation.value?.visuals ?? []), ...run.pictures];
  if (images.length) sections.push(['Pictures, in order', images.map(({ name }) => name).join(', ')]);
  const text = sections.flatMap(([title, body]) => (body ? [`## ${title}\n${body}`] : [])).join('\n\n');
  return run.session.context.request(run.tools, { text: run.redact(text), images });
}

function describeObservation({ evidence: { observation } }: TaskRun): string | undefined {
  if (observation.problem) return `Unavailable: ${observation.problem}. Motion Tools are refused for this Turn.`;
  const missing = observation.value?.missing?.length ? `Missing: ${observation.value.missing.join(', ')}.` : '';
  return [observation.value?.summary, missing].filter(Boolean).join('\n');
}

function describeClearance(clearance: BaseClearance | undefined): string | undefined {
  if (!clearance) return undefined;
  const metres = (distance: number | null): string => (distance === null ? 'unknown' : `${distance.toFixed(2)} m`);
  return SIDES.map((side) => `${side} ${metres(clearance[`${side}_m`])}`).join(', ');
}
