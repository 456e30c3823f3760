/** What the evaluator is given, for a segment and for the goal. */
import { fillPostCondition } from '../../actors/evaluator/judge.ts';
import { readObservation, readVisuals } from '../../actors/observation-poller/visuals.ts';
import { within } from '../../actors/timing.ts';
import { copy } from '../../actors/tools/copy.ts';
import { isSegmented, postConditionOf } from '../../actors/tools/plan.ts';
import type { EvaluationRequest, Observation, RefMeaning } from '../../protocols/index.ts';
import type { GoalEvidence } from './changes.ts';
import { sense } from './refresh.ts';
import type { Evidence } from './state.ts';
import type { TaskRun } from './task-run.ts';

const MAX_REFS = 8;

export async function capture(run: TaskRun, signal: AbortSignal): Promise<EvaluationRequest> {
  run.meter.enter('sensing');
  const { call, session } = run;
  const { name, segment, before } = call;
  const run_id = call.result!.run_id!;
  const post_condition = fillPostCondition(postConditionOf(call.tool!, session.config)!, call.arguments);
  const [raw, refs] = await Promise.all([
    session.parts.postExecutionObservationProvider!.capture(run_id, { signal }),
    meaningsIn(`${post_condition} ${JSON.stringify(call.arguments)}`, run, run.state.evidence, signal),
  ]);
  signal.throwIfAborted();
  const observation = readObservation(raw, { factsCount: true });
  const tool = { name, arguments: copy(call.arguments), run_id, segment };
  const more_to_run = isSegmented(call.tool!, session.config) && call.result!.more_to_run !== false;
  run.detail({ type: 'evidence', run_id, post_condition, observation });
  return { post_condition, observation, tool, more_to_run, refs, before };
}

export async function captureForGoal(run: TaskRun, signal: AbortSignal): Promise<GoalEvidence> {
  const { state } = run;
  const goal = state.goal!;
  const report = goal.read(state.report.claim, state.motions.asked);
  if (report === 'answer') return { report };
  const run_id = `${run.callId}_goal`;
  const evidence = await sense(run, signal);
  const observation = await observationOf(run, evidence, run_id, signal);
  const post_condition = run.redact(goal.text);
  const refs = await meaningsIn(post_condition, run, evidence, signal);
  signal.throwIfAborted();
  run.detail({ type: 'evidence', run_id, post_condition, observation });
  const request = { post_condition, observation, goal: run.redact([...goal.said]), refs, before: goal.before };
  return { report, evidence, request };
}

/** A provider of evidence gets an id that it has never seen, so that it cannot answer with an old picture. */
async function observationOf(
  run: TaskRun,
  evidence: Evidence,
  runId: string,
  signal: AbortSignal,
): Promise<Observation> {
  const { observationProvider, postExecutionObservationProvider: provider } = run.session.parts;
  const { value, problem } = evidence.observation;
  if (value) return value;
  if (observationProvider || !provider) throw new Error(`there is no Observation: ${problem ?? 'nothing gives one'}`);
  return readObservation(await provider.capture(runId, { signal }), { factsCount: true });
}

/** A picture that is late or broken costs only that picture. */
function meaningsIn(text: string, run: TaskRun, evidence: Evidence, signal: AbortSignal): Promise<RefMeaning[]> {
  const graph = run.session.parts.sceneGraph;
  const words = new Set([...text.split(/[^\p{L}\p{N}_-]+/u), ...text.split('"')]);
  const named = evidence.scene.value?.snapshot.objects.filter(({ ref }) => words.has(ref)) ?? [];
  return Promise.all(
    named.slice(0, MAX_REFS).map(async ({ ref, label }) => {
      const picture = await within(run.limits.senseTimeoutMs / 4, signal, () => graph?.image?.(ref))
        .then((visual) => readVisuals(visual && [visual])[0])
        .catch(() => undefined);
      return { ref, label, id: graph?.idOf?.(ref), picture };
    }),
  );
}
