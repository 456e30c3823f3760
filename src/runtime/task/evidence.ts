/** What the evaluator is given, for a segment and for the goal. */
import { fillPostCondition } from '../../actors/evaluator/judge.ts';
import { readObservation, readVisuals } from '../../actors/observation-poller/visuals.ts';
import { within } from '../../actors/timing.ts';
import { copy } from '../../actors/tools/copy.ts';
import { isSegmented, postConditionOf } from '../../actors/tools/plan.ts';
import type { Observation, RefMeaning, Report } from '../../protocols/index.ts';
import { refresh } from './refresh.ts';
import type { TaskRun } from './task-run.ts';

const MAX_REFS = 8;

export async function capture(run: TaskRun, signal: AbortSignal): Promise<void> {
  run.meter.enter('sensing');
  const { call, session } = run;
  const { name, segment, before } = call;
  const run_id = call.result!.run_id!;
  const post_condition = fillPostCondition(postConditionOf(call.tool!, session.config)!, call.arguments);
  const [raw, refs] = await Promise.all([
    session.parts.postExecutionObservationProvider!.capture(run_id, { signal }),
    meaningsIn(`${post_condition} ${JSON.stringify(call.arguments)}`, run, signal),
  ]);
  signal.throwIfAborted();
  const observation = readObservation(raw, { factsCount: true });
  const tool = { name, arguments: copy(call.arguments), run_id, segment };
  const more_to_run = isSegmented(call.tool!, session.config) && call.result!.more_to_run !== false;
  call.evidence = { post_condition, observation, tool, more_to_run, refs, before };
  run.detail({ type: 'evidence', run_id, post_condition, observation });
}

export async function captureForGoal(run: TaskRun, signal: AbortSignal): Promise<Report> {
  const goal = run.goal!;
  const report = goal.read(run);
  goal.judged = undefined;
  if (report === 'answer') return report;
  const run_id = `${run.callId}_goal`;
  const observation = await look(run, run_id, signal);
  const post_condition = run.redact(goal.text);
  const refs = await meaningsIn(post_condition, run, signal);
  signal.throwIfAborted();
  goal.evidence = { post_condition, observation, goal: run.redact([...goal.said]), refs, before: goal.before };
  run.detail({ type: 'evidence', run_id, post_condition, observation });
  return report;
}

/** A provider of evidence gets an id that it has never seen, so that it cannot answer with an old picture. */
async function look(run: TaskRun, runId: string, signal: AbortSignal): Promise<Observation> {
  const { observationProvider, postExecutionObservationProvider: provider } = run.session.parts;
  await refresh(run, signal);
  const { value, problem } = run.evidence.observation;
  if (value) return value;
  if (observationProvider || !provider) throw new Error(`there is no Observation: ${problem ?? 'nothing gives one'}`);
  return readObservation(await provider.capture(runId, { signal }), { factsCount: true });
}

/** A picture that is late or broken costs only that picture. */
function meaningsIn(text: string, run: TaskRun, signal: AbortSignal): Promise<RefMeaning[]> {
  const graph = run.session.parts.sceneGraph;
  const words = new Set([...text.split(/[^\p{L}\p{N}_-]+/u), ...text.split('"')]);
  const named = run.evidence.scene.value?.snapshot.objects.filter(({ ref }) => words.has(ref)) ?? [];
  return Promise.all(
    named.slice(0, MAX_REFS).map(async ({ ref, label }) => {
      const picture = await within(run.limits.senseTimeoutMs / 4, signal, () => graph?.image?.(ref))
        .then((visual) => readVisuals(visual && [visual])[0])
        .catch(() => undefined);
      return { ref, label, id: graph?.idOf?.(ref), picture };
    }),
  );
}
