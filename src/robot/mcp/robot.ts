/** `robot.mcp`: some of one server's Tools are the robot's senses. */
import { join } from 'node:path';
import { fileNameOf } from '../../files/file-name.ts';
import type { Arguments, BaseClearance, Config, Part, Tool, ToolResult } from '../../protocols/index.ts';
import { isMapping } from '../../protocols/index.ts';
import { type Perception, WorkingSceneGraph } from '../scene-graph/working.ts';
import { mcpJudge } from './judge.ts';
import { observationOf } from './results.ts';
import type { McpServer } from './server.ts';

const REMEMBERED_RUNS = 100;

export type McpRobot = Omit<Part, 'label' | 'tools' | 'close'> & { adapt?: (tool: Tool) => Tool };

export function mcpRobot(server: McpServer, config: Config): McpRobot {
  const { observe, evidence, evaluate, clearance, detections } = config.robot.mcp!;
  const ask = (name: string, signal: AbortSignal, input: Arguments = {}): Promise<ToolResult> =>
    server.ask(name, input, signal);

  const robot: McpRobot = {};
  const runs: string[] = [];
  let graph: WorkingSceneGraph | undefined;
  if (observe) robot.observationProvider = { observe: async ({ signal }) => observationOf(await ask(observe, signal)) };
  if (clearance)
    robot.baseClearanceProvider = {
      async read({ signal }) {
        const { forward_m, backward_m, left_m, right_m, travel_direction } = await ask(clearance, signal);
        return { forward_m, backward_m, left_m, right_m, travel_direction } as BaseClearance;
      },
    };
  if (evidence) {
    const properties = server.tool(evidence)!.inputSchema?.properties;
    const takesId = !isMapping(properties) || 'run_id' in properties;
    robot.evidence = {
      owns: (runId) => runs.includes(runId),
      capture: async (run_id, { signal }) => observationOf(await ask(evidence, signal, takesId ? { run_id } : {})),
    };
  }
  if (detections)
    robot.sceneGraph = graph = new WorkingSceneGraph({
      file: graphFile(config),
      detect: async ({ signal }) => perceptionOf(await ask(detections, signal)),
    });

  /** The server never hears of refs, so a ref reaches it as the `id` that its detection had. */
  const withIds = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(withIds) : ((typeof value === 'string' ? graph?.idOf(value) : undefined) ?? value);
  const sendable = (input: Arguments): Arguments =>
    Object.fromEntries(Object.entries(input).map(([key, value]) => [key, withIds(value)]));
  if (evaluate) robot.judge = mcpJudge(server, evaluate, sendable);
  // A judge that reads its own sensors needs no evidence from Thea.
  if (evaluate && !evidence && !observe)
    robot.evidence = {
      owns: (runId) => runs.includes(runId),
      capture: () => ({ summary: 'No Observation was taken.' }),
    };
  robot.adapt = (tool) => ({
    ...tool,
    async run(input, context) {
      const result = await tool.run(context.sceneGraph === graph ? sendable(input) : input, context);
      if (result.run_id != null && runs.push(String(result.run_id)) > REMEMBERED_RUNS) runs.shift();
      return result;
    },
  });
  return robot;
}

function perceptionOf({ detections, result, robot }: ToolResult): Perception {
  return { detections: detections ?? result, robot } as Perception;
}

function graphFile({ state, robot }: Config): string | undefined {
  const name = `${fileNameOf(robot.id ?? robot.mcp!.server)}.json`;
  return state.dir && join(state.dir, 'scene-graphs', name);
}
