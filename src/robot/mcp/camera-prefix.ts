/** The pictures of a server with a `prefix` go by names that it does not know, such as `left_front` for its `front`. */
import { pointsIn, replacePoints } from '../../actors/tools/point-schema.ts';
import type { Arguments, JsonSchema, Tool } from '../../protocols/index.ts';

/** With each point's camera by the name that the server has for it. */
export const ownPoints = (schema: JsonSchema, input: Arguments, prefix: string): Arguments =>
  replacePoints(schema, input, (point) =>
    point.camera.startsWith(prefix) ? { ...point, camera: point.camera.slice(prefix.length) } : point,
  );

export function withCameraPrefix(tool: Tool, prefix: string): Tool {
  return {
    ...tool,
    validate(input) {
      // The server might have a camera of that very name, which looks from somewhere else.
      const foreign = pointsIn(tool.inputSchema, input).find(({ camera }) => !camera.startsWith(prefix));
      if (!foreign) return tool.validate(input);
      return { problem: `it takes points only on pictures whose names start with ${prefix}, not on ${foreign.camera}` };
    },
    async run(input, context) {
      const own = Object.entries(context.frames ?? {}).filter(([camera]) => camera.startsWith(prefix));
      const frames = context.frames && Object.fromEntries(own.map(([camera, id]) => [camera.slice(prefix.length), id]));
      const result = await tool.run(ownPoints(tool.inputSchema, input, prefix), { ...context, frames });
      const pictures = result.visual_outputs?.map((each) =>
        each.frame ? { ...each, name: prefix + each.name } : each,
      );
      return pictures ? { ...result, visual_outputs: pictures } : result;
    },
  };
}
