import { z } from 'zod';
import type { Awaitable } from '../../protocols/index.ts';
import { type ActionChunkTool, actionChunkTool } from '../action-chunk-tool.ts';
import { checkWhole } from '../bridge/hosted-episode.ts';
import type { LiberoEpisode } from '../libero/episode.ts';
import type { RoboTwinEpisode } from '../robotwin/episode.ts';
import type { OpenpiClient } from './openpi-client.ts';
import { liberoInput, roboTwinInput } from './openpi-inputs.ts';

type Benchmark = LiberoEpisode | RoboTwinEpisode;

export interface OpenpiToolOptions<Episode extends Benchmark> {
  /** Default `run_policy`. */
  name?: string;
  /** Actions used of each chunk before the next inference: 5 for LIBERO, all of them for RoboTwin. */
  replanSteps?: number;
  /** Default 50. The Tool's budget is as many segments as reach the episode's step limit. */
  segmentSteps?: number;
  /** What the server is sent beside the prompt, for a policy that was trained on other keys. */
  toInput?: (raw: Awaited<ReturnType<Episode['observe']>>) => Awaitable<Record<string, unknown>>;
}

/** Makes a served policy into a segment Tool, which runs until the benchmark's task succeeds or its episode ends. */
export function openpiTool<Episode extends Benchmark>(
  episode: Episode,
  client: OpenpiClient,
  options: OpenpiToolOptions<Episode> = {},
): ActionChunkTool<Episode> {
  const libero = episode.benchmark === 'libero';
  const { name = 'run_policy', replanSteps = libero ? 5 : undefined, segmentSteps = 50 } = options;
  const { toInput = libero ? liberoInput : roboTwinInput } = options;
  checkWhole('replanSteps', replanSteps, 1);
  return actionChunkTool<Episode, { prompt?: string }>({
    name,
    description: "Let the learned policy control the robot until the benchmark's task is done or the episode ends.",
    input: z.object({
      prompt: z.string().max(1000).optional().describe("Leave it out to use the benchmark's own words for the task."),
    }),
    postCondition: "The benchmark's success condition holds.",
    segmentSteps,
    maxSegments: Math.ceil(episode.stepLimit / segmentSteps),
    async *policy(active, { prompt }, context) {
      for (;;) {
        const input = await toInput((await active.observe()) as Awaited<ReturnType<Episode['observe']>>);
        const request = { ...input, prompt: prompt?.trim() || active.instruction };
        yield (await client.infer(request, { signal: context.signal })).slice(0, replanSteps);
      }
    },
  });
}
