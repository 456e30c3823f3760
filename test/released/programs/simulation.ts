/** A simulator of one's own behind a harness. */
import { createHarness } from 'thea-harness';
import { actionChunkTool, type SimulationEpisode, SimulationRuntime, SimulationTaskEvaluator } from 'thea-harness/sim';
import { call, ending, say, scripted } from './parts.ts';

let position = 0;
const episode: SimulationEpisode<{ position: number }> = {
  actionSize: 1,
  reset: () => (position = 0),
  observe: () => ({ position }),
  step(action) {
    position += action[0];
    return { task_success: position >= 50, done: false };
  },
  close: () => say('closed'),
};
const push = actionChunkTool({
  name: 'push_block',
  description: 'Push the block to the line.',
  postCondition: 'The block is at the line.',
  segmentSteps: 20,
  *policy() {
    for (;;) yield [[1], [1], [1]];
  },
});
const runtime = new SimulationRuntime(episode, {
  observationProjector: (raw) => ({ summary: `The block is at ${raw.position} cm.` }),
  tools: [push],
});
await runtime.reset({ seed: 0 });
const harness = await createHarness(
  {},
  {
    model: scripted(call('push_block')),
    tools: runtime.tools,
    observationProvider: runtime.observationProvider,
    postExecutionObservationProvider: runtime,
    evaluator: new SimulationTaskEvaluator(),
    driver: runtime,
    ownedResources: [runtime],
  },
);
harness.onEvent((event) => event.type === 'verdict' && say('verdict', event.segment, event.status));
say(ending(await harness.run('Push the block to the line')), runtime.status.task_success, runtime.status.steps);
await harness.close();
