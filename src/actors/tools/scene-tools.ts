import { z } from 'zod';
import type { Tool, ToolResult } from '../../protocols/index.ts';
import { RELATIONS, type SceneGraphProtocol } from '../../protocols/scene-graph.ts';
import { defineTool } from './define-tool.ts';

const obj = z.string().describe('A ref from the Scene Graph, such as cup_2.');

/** The failure for the first ref that the graph does not hold. */
export async function unknownRef(graph: SceneGraphProtocol, refs: string[]): Promise<ToolResult | undefined> {
  const known = (await graph.snapshot()).objects.map(({ ref }) => ref);
  const unknown = refs.find((ref) => !known.includes(ref));
  if (unknown === undefined) return undefined;
  const reason = `The Scene Graph has no ref "${unknown}". It has: ${known.join(', ') || 'nothing yet'}.`;
  return { success: false, kind: 'scene_graph_ref_not_found', reason };
}

/** The two queries behind the Brief. */
export const SCENE_TOOLS: readonly Tool[] = [
  defineTool({
    name: 'get_object_relations',
    description: 'List what an object is on, inside or near, and what holds it or is on or inside it.',
    input: z.object({ obj, relation: z.enum(RELATIONS).nullish() }),
    effect: 'read',
    run: async ({ obj: ref, relation }, { sceneGraph }) => {
      const failure = await unknownRef(sceneGraph!, [ref]);
      if (failure) return failure;
      const all = (await sceneGraph!.relations?.(ref)) ?? [];
      const relations = all.filter((each) => !relation || each.relation === relation);
      const { looked_at, contents } = (await sceneGraph!.snapshot()).objects.find((each) => each.ref === ref) ?? {};
      const unseen = looked_at === false ? 'on' : contents === null ? 'in' : undefined;
      const note = unseen && `What is ${unseen} ${ref} has not been looked at, so this list may lack things.`;
      return { success: true, obj: ref, relations, ...(note && { note }) };
    },
  }),
  defineTool({
    name: 'get_image',
    description:
      'Show the stored picture of an object, to see what its label does not say. You see it for your next decision only.',
    input: z.object({ obj }),
    effect: 'read',
    run: async ({ obj: ref }, { sceneGraph }) => {
      const failure = await unknownRef(sceneGraph!, [ref]);
      if (failure) return failure;
      const image = await sceneGraph!.image?.(ref);
      if (!image) return { success: false, kind: 'image_unavailable', reason: `No picture of ${ref} is stored.` };
      return { success: true, obj: ref, visual_outputs: [image] };
    },
  }),
];
