/** A pretend table with its own record of what was done, and a folder of routines. */
import { join } from 'node:path';
import { z } from 'zod';
import { defineTool, userTools } from '../../src/index.ts';
import { WorkingSceneGraph } from '../../src/robot/scene-graph/working.ts';
import { folder } from '../cli/launch.ts';
import { call, pickTool, rig, scripted } from '../support/rig.ts';

export const pick = (target: string, more = {}) => ({ tool: 'pick_object', arguments: { target }, ...more });
export const place = (destination: string) => ({ tool: 'place_object', arguments: { destination } });
export const plan = (...steps: object[]) => call('run_steps', { steps });
export const routine = (steps: object[], inputs?: object) =>
  JSON.stringify({ version: 1, description: 'A job.', inputs, steps });

export async function table({ decisions = [], routines = {}, parts = {}, config = {}, run }: any = {}) {
  const site = folder(
    Object.fromEntries(Object.entries(routines).map(([name, text]) => [`routines/${name}.yaml`, text as string])),
  );
  /** By the tracker's id. */
  const things = new Map([
    ['a', 'red cup'],
    ['b', 'blue cup'],
    ['c', 'bowl'],
  ]);
  const known = new Set<string>();
  const sceneGraph = new WorkingSceneGraph({
    detect: () => ({
      detections: [...things].map(([id, label], at) => (known.add(id), { id, label, position: [at, 0, 0] })),
      gone: [...known].filter((id) => !things.has(id)),
    }),
  });
  const done: string[] = [];
  const motion = (name: string, key: string) =>
    pickTool({
      name,
      input: z.object({ [key]: z.string() }),
      postCondition: 'It is done.',
      async run(input: any, context: any) {
        done.push(`${name.split('_')[0]} ${input[key]}`);
        return (await run?.(done.length, context)) ?? { success: true, run_id: 'run' };
      },
    });
  const tools = [
    motion('pick_object', 'target'),
    motion('place_object', 'destination'),
    defineTool({ name: 'wave', description: 'Wave.', run: () => (done.push('wave'), { success: true, waved: true }) }),
    defineTool({ name: 'reset', description: 'Reset.', byHand: true, run: () => ({ success: true, reset: true }) }),
    ...userTools(),
  ];
  const model = scripted(...decisions);
  const harness = await rig(
    { model, tools, sceneGraph, driver: { halt() {} }, ...parts },
    { routines: { dir: join(site.dir, 'routines') }, ...config },
  );
  /** What the model read of its last call. */
  const record = () => JSON.parse(model.requests.at(-1).messages.findLast(({ role }: any) => role === 'tool').content);
  return { ...site, harness, model, done, things, record };
}
