/** The factory is called once for each user. The robot's connections and its Scene Graph are made only once. */
import { type Config, createHarness, defineTool, type HarnessFactory, type HarnessParts } from 'thea-harness';
import { connect, WorkingSceneGraph } from 'thea-harness/robot';
import { z } from 'zod';
import { connectArm } from './arm.ts';

async function openRobot(config: Config): Promise<HarnessParts> {
  const arm = await connectArm();
  const sceneGraph = new WorkingSceneGraph({ detect: () => arm.look() });
  const pick = defineTool({
    name: 'pick_object',
    description: 'Pick up one object by its Scene Graph ref.',
    input: z.object({ target: z.string() }),
    postCondition: 'The gripper holds {target}.',
    async run({ target }, { callId, signal }) {
      const id = sceneGraph.idOf(target);
      if (!id) return { success: false, reason: `There is no ${target}.` };
      await arm.pick(id, signal);
      return { success: true, run_id: callId };
    },
  });
  const held = (): string | undefined =>
    sceneGraph.snapshot().objects.find(({ ref }) => sceneGraph.idOf(ref) === arm.holding())?.ref;

  // This also starts the configuration's MCP servers and its ROS connection, if it has any.
  return connect(config, {
    tools: [pick],
    sceneGraph,
    driver: arm,
    postExecutionObservationProvider: { capture: () => ({ summary: `The gripper holds ${held() ?? 'nothing'}.` }) },
    evaluator: {
      evaluate({ goal, post_condition, observation: { summary = 'There is no reading.' } }) {
        if (goal) throw new Error('this evaluator judges steps, and no goals');
        return summary === post_condition
          ? { status: 'success', evidence: [summary] }
          : { status: 'failure', evidence: [summary], failure_reason: summary };
      },
    },
    ownedResources: [arm],
  });
}

let robot: Promise<HarnessParts> | undefined;
let sessions = 0;

/** The last session to close closes the robot. On Lark that is the channel's own, which outlives every user's. */
const factory: HarnessFactory = async (config) => {
  const { ownedResources = [], ...shared } = await (robot ??= openRobot(config));
  sessions++;
  const share = {
    async close() {
      if (--sessions > 0) return;
      robot = undefined;
      for (const resource of ownedResources.toReversed()) await resource.close();
    },
  };
  // Left in, these sections would make each session connect again.
  const { mcp: _mcp, ros: _ros, ...rest } = config.robot;
  return createHarness({ ...config, servers: [], robot: rest }, { ...shared, ownedResources: [share] });
};

export default factory;
