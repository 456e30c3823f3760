import { describe, expect, test } from 'vitest';
import { actionChunkTool, SimulationRuntime, SimulationTaskEvaluator } from '../../src/sim/index.ts';
import { projectRoboTwinObservation } from '../../src/sim/robotwin/episode.ts';
import { call, rig, runTask, scripted } from '../support/rig.ts';
import {
  action,
  FAULT,
  isRunning,
  openpiServer,
  pixelAt,
  ROBOTWIN,
  roboTwin,
  simulation,
  standInLog,
} from './stand-ins.ts';

/** A Task in which one Tool plays these first values, two to a segment. */
async function play(firsts: number[], tool: object = {}) {
  const calls = standInLog();
  const runtime = new SimulationRuntime(await roboTwin({ maxSteps: 6 }), {
    observationProjector: projectRoboTwinObservation,
    tools: [
      actionChunkTool({
        name: 'lift',
        description: 'Lift.',
        postCondition: 'It is lifted.',
        segmentSteps: 2,
        policy: () => firsts.map((first) => action(first)),
        ...tool,
      }),
    ],
  });
  const harness = await rig({
    model: scripted(call('lift')),
    tools: runtime.tools,
    observationProvider: runtime.observationProvider,
    postExecutionObservationProvider: runtime,
    evaluator: new SimulationTaskEvaluator(),
    driver: runtime,
    ownedResources: [runtime],
  });
  const run = await runTask(harness);
  return { ...run, calls, harness, runtime, verdicts: run.of('verdict').map(({ status }) => status) };
}

test('the verdict is process until the benchmark reports success, and the simulator closes with the Harness', async () => {
  const { verdicts, calls, harness } = await play([1, 2, 3, 4, 100, 6]);
  expect(verdicts).toEqual(['process', 'process', 'success']);
  expect(calls('take_action').map(({ action }) => action[0])).toEqual([1, 2, 3, 4, 100]);
  await harness.close();
  expect(calls('close_env')).toHaveLength(1);
  expect(isRunning(calls('setup_demo')[0].pid)).toBe(false);
});

test('the verdict is failure when the step limit ends the episode', async () => {
  const { verdicts, calls } = await play(Array(20).fill(1));
  expect(verdicts).toEqual(['process', 'process', 'failure']);
  expect(calls('take_action')).toHaveLength(6);
});

test("a Tool's own sub-goal can succeed before the task has", async () => {
  const { verdicts, runtime } = await play([1, 1, 1, 1, 1], { check: (episode: any) => episode.steps >= 4 });
  expect(verdicts).toEqual(['process', 'success']);
  expect(await runtime.episode.checkSuccess()).toBe(false);
});

test('a crash is an error with its traceback, and no verdict', async () => {
  const { verdicts, results, runtime } = await play([1, FAULT.raise]);
  expect(verdicts).toEqual([]);
  expect(results[0]).toMatchObject({ success: false, reason: expect.stringContaining('the planner found no path') });
  expect(runtime.error?.message).toMatch(/the simulator crashed[^]*Traceback/);
});

test.each([
  ['qpos', 'setup', Array.from({ length: 14 }, (_, joint) => joint / 10)],
  ['qpos', 'setup_seven_joints', Array.from({ length: 16 }, (_, joint) => joint / 10)],
  ['ee', 'setup', [0.1, 0.2, 0.3, 1, 0, 0, 0, 1, 0.1, 0.2, 0.3, 1, 0, 0, 0, 0.5]],
  ['delta_ee', 'setup', [0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0.5]],
])('%s after %s takes an action of its own length', async (actionType, setup, idle) => {
  const calls = standInLog();
  const episode = await roboTwin({ actionType, setup: `robotwin_task:${setup}` });
  expect(episode.actionSize).toBe(idle.length);
  await episode.step(await episode.idleAction());
  expect(calls('take_action')).toMatchObject([{ action: idle, action_type: actionType }]);
});

test('each reset closes the last scene and passes its seed, and an unstable one can be left for another', async () => {
  const calls = standInLog();
  const episode = await roboTwin({ seed: 4 });
  await expect(episode.reset({ seed: 13 })).rejects.toThrow('UnStableError');
  await episode.reset({ seed: 14 });
  expect(calls('setup_demo').map(({ seed }) => seed)).toEqual([4, 13, 14]);
  expect(calls('close_env')).toHaveLength(2);
  expect(episode.instruction).toBe('Pick up both bottles.');
});

test('every RGB view is shown as it is, and nothing else', async () => {
  standInLog();
  const { visuals = [] } = await projectRoboTwinObservation(await (await roboTwin()).observe(), 1);
  expect(visuals.map(({ name }) => name)).toEqual(['head_camera', 'left_camera', 'right_camera', 'third_view']);
  for (const [index, visual] of visuals.entries()) {
    expect(await pixelAt(visual, 0, 0)).toEqual([255, 0, 0]);
    expect(await pixelAt(visual, 7, 5)).toEqual(Array(3).fill(10 * (index + 1)));
  }
});

describe("case M9: RoboTwin's own protocol", () => {
  const env = 'robotwin_task:Laptop';

  test('runs the expert first, from seed 100000, and skips the scenes that it fails', async () => {
    const calls = standInLog();
    const episode = await roboTwin({ env, expertCheck: true });
    const scenes = [episode.sceneSeed];
    for (const seed of [2, 1]) {
      await episode.reset({ seed });
      scenes.push(episode.sceneSeed);
      expect(episode.instruction).toContain(`arm ${episode.sceneSeed}`);
      expect([await episode.checkSuccess(), (await episode.step(action(100))).task_success]).toEqual([false, true]);
    }
    expect(scenes).toEqual([100_000, 100_006, 100_002]);
    expect(calls('play_once').map(({ seed }) => seed - 100_000)).toEqual([0, 1, 2, 3, 4, 5, 6, 2]);
    expect(calls('close_env')).toHaveLength(calls('setup_demo').length - 1);
    await expect(episode.reset({ seed: 100_000 })).rejects.toThrow('Use 0, not 100000');
  });

  test('gives up on a set-up that never works, with its traceback', async () => {
    standInLog();
    const opening = roboTwin({ env, setup: 'robotwin_task:setup_broken', expertCheck: true });
    await expect(opening).rejects.toThrow(/100 seeds in a row[^]*task_config\/demo.yml/);
  });

  test('is named when it is not used, and asked for by a task that needs it', async () => {
    standInLog();
    const { url } = await openpiServer();
    const open = (expert_check: boolean) =>
      simulation({ benchmark: 'robotwin', robotwin: { ...ROBOTWIN, env, expert_check }, openpi: { url } });
    const [without, official] = await Promise.all([open(false), open(true)]);
    expect(without.about).toContain('cannot be compared');
    await expect(without.check()).rejects.toThrow(/sets arm_tag only when its expert runs.*expert_check: true/);
    expect(await official.check()).toContain('on scenes that its expert solves');
  });
});

test('case M10: delta_ee on a RoboTwin that has removed it names the key to change', async () => {
  standInLog();
  const episode = await roboTwin({ env: 'robotwin_task:WithoutDelta', actionType: 'delta_ee' });
  await expect(episode.step(await episode.idleAction())).rejects.toThrow(
    /no action type delta_ee.*robotwin.action_type/,
  );
});
