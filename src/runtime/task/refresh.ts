import { within, yieldToEventLoop } from '../../actors/timing.ts';
import { messageOf, type Observation, type Reading, type SceneSnapshot, type Sensed } from '../../protocols/index.ts';
import { writeBrief } from '../context/brief.ts';
import { requestFor } from '../context/refreshed.ts';
import type { Refreshed } from './changes.ts';
import type { Evidence } from './state.ts';
import type { TaskRun } from './task-run.ts';

const NOTHING: Reading = { observation: {}, clearance: {} };

/** Takes the evidence for one decision. A sensor that fails is a fact for the model, not an error. */
export async function sense(run: TaskRun, signal: AbortSignal): Promise<Evidence> {
  run.meter.enter('sensing');
  await yieldToEventLoop();
  const { parts, robot } = run.session;
  const taken = robot.mark();
  // An agent's mark must outlast its Task, so it has to include that Task's own last entry.
  if (run.options.decider) await robot.store.flush?.();
  if (robot.store.tip) taken.tip = await robot.store.tip();
  const sensors = {
    observationProvider: parts.observationProvider,
    baseClearanceProvider: run.movesBase ? parts.baseClearanceProvider : undefined,
  };
  const reading =
    sensors.observationProvider || sensors.baseClearanceProvider
      ? await robot.senses.read(sensors, run.turn, run.limits.senseTimeoutMs, signal)
      : NOTHING;
  const scene = await perceive(run, reading.observation.value, signal);
  const rules = robot.rules.any ? await robot.rules.read() : undefined;
  signal.throwIfAborted();
  return { observation: reading.observation, clearance: reading.clearance, scene, taken, rules };
}

export async function refresh(run: TaskRun, signal: AbortSignal): Promise<Refreshed> {
  const evidence = await sense(run, signal);
  const { visuals = [] } = evidence.observation.value ?? {};
  const graph = run.session.parts.sceneGraph;
  if (graph?.mark && evidence.scene.value && visuals.length)
    evidence.marked = await within(run.limits.senseTimeoutMs / 2, signal, () => graph.mark!(visuals)).catch(
      () => undefined,
    );
  const routine = run.state.routine !== undefined;
  return { evidence, routine, compact: !routine && run.session.context.compactionDue(() => requestFor(run, evidence)) };
}

/** Between segments. The cameras are read only if a hook is there to look. */
export async function lookAgain(run: TaskRun, signal: AbortSignal): Promise<Sensed<Observation> | undefined> {
  await yieldToEventLoop();
  const { robot, parts } = run.session;
  const { observationProvider, hooks } = parts;
  if (!observationProvider || !hooks?.some((hook) => hook.beforeTool !== undefined)) return undefined;
  run.meter.enter('sensing');
  const { observation } = await robot.senses.read({ observationProvider }, run.turn, run.limits.senseTimeoutMs, signal);
  if (!signal.aborted) run.meter.enter('other');
  return observation;
}

async function perceive(
  run: TaskRun,
  observation: Observation | undefined,
  outer: AbortSignal,
): Promise<Sensed<{ snapshot: SceneSnapshot; brief: string }>> {
  const graph = run.session.parts.sceneGraph;
  if (!graph) return {};
  try {
    const snapshot = await within(run.limits.senseTimeoutMs, outer, async (signal) => {
      await graph.refresh?.({ turn: run.turn, observation, notThere: run.state.notThere, signal });
      return graph.snapshot();
    });
    return { value: { snapshot, brief: writeBrief(snapshot) } };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}
