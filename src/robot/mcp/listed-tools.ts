/** A server's list of Tools, read so that one odd Tool costs no other. */
import { z } from 'zod';
import { type JsonSchema, messageOf } from '../../protocols/index.ts';
import { oneLine } from '../../text/clip.ts';
import { isMapping } from '../../text/json.ts';

/** Looser than the SDK's schemas, which would lose a whole list or a finished motion's result over one odd field. */
export const anything = z.looseObject({});
const words = z.string().nullish().catch(undefined);
const mapping = anything.nullish().catch(undefined);
/** What a server, such as the Python kit, tells Thea of a Tool. */
const declared = z.object({
  'thea/role': z.string().optional(),
  'thea/watchdog_sec': z.number().positive().optional(),
  'thea/post_condition': z.string().optional(),
  'thea/max_segments': z.number().int().positive().optional(),
  'thea/by_hand': z.boolean().optional(),
});
const listedTool = z.object({
  name: z.string().regex(/\S/),
  title: words,
  description: words,
  inputSchema: mapping,
  annotations: mapping,
  execution: mapping,
  _meta: declared.nullish().catch(undefined),
});

/** With a `flaw`, the model cannot be let call it. */
export type ListedTool = z.output<typeof listedTool> & { flaw?: string };

export function readTools(items: unknown[]): { tools: ListedTool[]; nameless: number } {
  const tools = new Map<string, ListedTool>();
  let nameless = 0;
  for (const item of items) {
    const tool: ListedTool | undefined = listedTool.safeParse(item).data;
    if (!tool) {
      nameless++;
      continue;
    }
    const { inputSchema, _meta } = item as { inputSchema?: unknown; _meta?: unknown };
    const { type = 'object' } = tool.inputSchema ?? {};
    if ((inputSchema != null && !isMapping(inputSchema)) || ![type].flat().includes('object'))
      tool.flaw = 'its inputSchema does not describe an object';
    else if (Array.isArray(type)) tool.inputSchema!.type = 'object';
    if (isMapping(_meta) && !tool._meta) tool.flaw = 'a thea/ key of its _meta has a value of the wrong type';
    const first = tools.get(tool.name);
    if (!first) tools.set(tool.name, tool);
    else if (JSON.stringify(first) !== JSON.stringify(tool)) first.flaw = 'two different Tools have this name';
  }
  return { tools: [...tools.values()], nameless };
}

/**
 * Says why arguments could not be checked against a schema. A provider may refuse every request that holds such a one.
 * It takes what `jsonSchemaValidator` takes, but with one compiler for all, since making one is most of the cost.
 */
export async function schemaCritic(): Promise<(schema: JsonSchema) => string | undefined> {
  const [{ Ajv }, { Ajv2020 }] = await Promise.all([import('ajv'), import('ajv/dist/2020.js')]);
  const options = { strict: false, validateFormats: false, logger: false, code: { optimize: false } } as const;
  const [draft7, latest] = [new Ajv(options), new Ajv2020(options)];
  return ({ $schema, $id: _id, $async: _async, ...schema }) => {
    let why: unknown;
    for (const compiler of String($schema).includes('draft-0') ? [draft7] : [latest, draft7])
      try {
        return void compiler.compile(schema);
      } catch (error) {
        why = error;
      } finally {
        // Two Tools may give a part the same `$id`.
        compiler.removeSchema();
      }
    return `its inputSchema is not valid (${oneLine(messageOf(why).replace(/^schema is invalid: data\/|, data\/.*/g, ''), 200)})`;
  };
}
