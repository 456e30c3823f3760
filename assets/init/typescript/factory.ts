import { createHarness, defineTool, type HarnessFactory, type Observation } from 'thea-harness';
import { z } from 'zod';
import { Arm } from './arm.ts';

const GOAL = /^pick up the (\w+ \w+)\.?$/i;

// One arm, however many sessions use it.
const arm = new Arm();
const evidence = new Map<string, Observation>();

const pick = defineTool({
  name: 'pick_object',
  description: 'Pick up one object from the table, by the name that the Observation gives it.',
  input: z.object({ target: z.string() }),
  postCondition: 'The gripper holds {target}.',
  async run({ target }, { signal, callId }) {
    await arm.pick(target, signal);
    const holding = await arm.holding();
    evidence.clear();
    evidence.set(callId, { summary: `The gripper holds ${holding ?? 'nothing'}.` });
    // This only says that the motion ran. Whether it worked is for the evaluator to say.
    return { success: true, run_id: callId };
  },
});

const factory: HarnessFactory = (config) =>
  createHarness(config, {
    tools: [pick],
    driver: arm,
    observationProvider: {
      async observe() {
        const [objects, holding] = await Promise.all([arm.objects(), arm.holding()]);
        return {
          summary: `On the table: ${objects.join(', ') || 'nothing'}. In the gripper: ${holding ?? 'nothing'}.`,
        };
      },
    },
    postExecutionObservationProvider: { capture: (runId) => evidence.get(runId) },
    // Remove this evaluator to have a model judge the evidence, pictures included.
    evaluator: {
      async evaluate({ tool, post_condition }) {
        // A step comes with its Tool call. The goal of a Task has only its text.
        const wanted = tool?.arguments.target ?? GOAL.exec(post_condition)?.[1]?.toLowerCase().replaceAll(' ', '_');
        if (!wanted) throw new Error('this evaluator knows only goals such as "Pick up the red cup"');
        const holding = await arm.holding();
        const seen = `The gripper holds ${holding ?? 'nothing'}.`;
        return holding === wanted
          ? { status: 'success', evidence: [seen] }
          : { status: 'failure', evidence: [seen], failure_reason: seen };
      },
    },
  });

export default factory;
