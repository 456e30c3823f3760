/** A robot with a base and an arm, whose runs are recorded and then replayed. */
import { join } from 'node:path';
import { z } from 'zod';
import { defineTool, parseConfig, userTools } from '../../src/index.ts';
import { recordRuns } from '../../src/runtime/recording/record.ts';
import { recordingOf } from '../../src/runtime/replay/recording.ts';
import { replay } from '../../src/runtime/replay/replay.ts';
import { inWords } from '../../src/runtime/replay/steps.ts';
import { imagesOf } from '../../src/store/run-log/folder.ts';
import { readRunLog } from '../../src/store/run-log/read.ts';
import { scratch } from '../mcp/servers.ts';
import { call, pickTool, PIXEL, rig, runTask, scripted } from '../support/rig.ts';

export const move = (distance_m: number) => call('move_base', { direction: 'forward', distance_m });
export const STOWED = {
  says: 'Stow the arm before the base moves.',
  initial: 'stowed',
  states: {
    stowed: { on: { 'pick_object.started': 'out' } },
    out: { forbid: ['move_base'], on: { 'stow.success': 'stowed' } },
  },
};

export async function recorded(decisions: any[], { config = {}, parts = {}, pick = {}, on, before }: any = {}) {
  const tools = [
    pickTool({
      segmented: true,
      maxSegments: 3,
      input: z.object({ target: z.string(), speed: z.number().default(0.5) }),
      ...pick,
    }),
    defineTool({
      name: 'move_base',
      description: 'Move.',
      input: z.object({ direction: z.string(), distance_m: z.number() }),
      run: () => ({ success: true, moved: true }),
    }),
    defineTool({ name: 'stow', description: 'Stow.', run: () => ({ success: true, stowed: true }) }),
    defineTool({
      name: 'photo',
      description: 'Look.',
      effect: 'read',
      run: () => ({ success: true, visual_outputs: [PIXEL] }),
    }),
    ...userTools(),
  ];
  const harness = await rig(
    {
      model: scripted(...(before ? [before, { text: 'Held.' }] : []), ...decisions),
      tools,
      driver: { halt: () => {} },
      observationProvider: { observe: () => ({ summary: 'A cup.', visuals: [PIXEL] }) },
      baseClearanceProvider: { read: () => ({ forward_m: 1, backward_m: 1, left_m: 1, right_m: 1 }) },
      ...parts,
    },
    config,
  );
  const recorder = recordRuns(harness, { dir: join(scratch(), 'runs') });
  harness.onEvent((event) => on?.(event, harness));
  if (before) await harness.run('First this', { maxTurns: 2 });
  const run = await runTask(harness);
  await recorder.close();
  const log = recorder.latest!;
  const recording = recordingOf(await readRunLog(log), log);
  const again = (present = config, options = {}) =>
    replay(recording, parseConfig(present), { pictures: imagesOf(log), ...options });
  const differs = async (...given: Parameters<typeof again>) => {
    const { difference } = await again(...given);
    return difference && `${difference.turn}: ${inWords(difference.recorded)} / ${inWords(difference.now)}`;
  };
  return { ...run, log, recording, again, differs };
}
