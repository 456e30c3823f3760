import { createHarness, defineTool, type HarnessFactory, type Observation } from 'thea-harness';
import { z } from 'zod';

const ARM = `http://127.0.0.1:${process.env.ARM_PORT ?? 8470}`;
const stateSchema = z.object({
  table: z.array(z.string()),
  holding: z.string().nullable(),
  moving: z.boolean(),
  shoulder: z.number(),
});

async function send(command: string, body: object, signal: AbortSignal): Promise<z.infer<typeof stateSchema>> {
  const response = await fetch(`${ARM}/${command}`, { method: 'POST', body: JSON.stringify(body), signal }).catch(
    (cause: unknown) => Promise.reject(new Error(`the controller at ${ARM} did not answer ${command}`, { cause })),
  );
  if (!response.ok) throw new Error(`the controller refused ${command}: ${await response.text()}`);
  return stateSchema.parse(await response.json());
}

const driver = {
  async halt(): Promise<void> {
    const { moving } = await send('halt', {}, AbortSignal.timeout(4000));
    if (moving) throw new Error('the arm is still moving');
  },
  positions: async () => ({ shoulder: (await send('state', {}, AbortSignal.timeout(1000))).shoulder }),
  heartbeat: () => send('heartbeat', {}, AbortSignal.timeout(1000)),
};

const factory: HarnessFactory = (config) => {
  let latest: { runId: string; evidence: Observation } | undefined;

  const pick = defineTool({
    name: 'pick_object',
    description: 'Pick up one object from the table.',
    input: z.object({ target: z.string() }),
    postCondition: 'The gripper holds {target}.',
    async run({ target }, { callId, signal }) {
      signal.throwIfAborted();
      // Not aborted with `signal`: a pick still on its way could then arrive after the halt. A halt ends this call.
      const { holding } = await send('pick', { target }, AbortSignal.timeout(60_000));
      latest = { runId: callId, evidence: { summary: `The gripper holds ${holding ?? 'nothing'}.` } };
      return { success: true, run_id: callId };
    },
  });

  return createHarness(config, {
    tools: [pick],
    driver,
    observationProvider: {
      async observe({ signal }) {
        const { table, holding } = await send('state', {}, signal);
        return { summary: `On the table: ${table.join(', ')}. In the gripper: ${holding ?? 'nothing'}.` };
      },
    },
    postExecutionObservationProvider: { capture: (runId) => (latest?.runId === runId ? latest.evidence : undefined) },
    evaluator: {
      evaluate({ goal, post_condition, observation: { summary = 'There is no reading.' } }) {
        if (goal) throw new Error('this evaluator judges steps, and no goals');
        return summary === post_condition
          ? { status: 'success', evidence: [summary] }
          : { status: 'failure', evidence: [summary], failure_reason: summary };
      },
    },
  });
};

export default factory;
