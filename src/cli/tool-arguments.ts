/** A Tool's arguments, as typed on a command line. */
import { formsOf, isPointSchema, replacePoints, takesPoints } from '../actors/tools/point-schema.ts';
import { strayArgument } from '../actors/tools/stray-arguments.ts';
import { type Arguments, type Config, ConfigError, type Tool } from '../protocols/index.ts';
import { parseJson } from '../text/json.ts';
import { splitPoints } from '../text/point-text.ts';

type Property = { type?: unknown; anyOf?: Property[] };

function takesText(property: Property = {}): boolean {
  const types = (property.anyOf ?? [property]).flatMap(({ type }) => type).filter((type) => type !== 'null');
  return types.length > 0 && types.every((type) => type === 'string');
}

/**
 * A value is JSON if it reads as JSON, unless the Tool takes text there. A list of points may be given as one key several
 * times. Throws for arguments that the Tool would refuse.
 */
export async function readToolArguments(tool: Tool, pairs: string[], { controls }: Config): Promise<Arguments> {
  const properties = (tool.inputSchema.properties ?? {}) as Record<string, Property | undefined>;
  const texts = new Map<string, string[]>();
  for (const pair of pairs) {
    const [, key, text = ''] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!key) throw new ConfigError(`"${pair}" is not an argument. Write key=value.`);
    texts.set(key, [...(texts.get(key) ?? []), text]);
  }
  const entries = [...texts].map(([key, [text = '', ...more]]): [string, unknown] => {
    const { own, items } = formsOf(tool.inputSchema, key);
    if (items.some(isPointSchema) && (more.length || parseJson(text) === undefined)) {
      const list = [text, ...more].flatMap(splitPoints);
      return [key, list.length === 1 && own.some(isPointSchema) ? text : list];
    }
    if (more.length) throw new ConfigError(`${key} is given twice.`);
    const value = takesText(properties[key]) ? text : parseJson(text);
    return [key, value === undefined ? text : value];
  });
  const input = replacePoints(tool.inputSchema, Object.fromEntries(entries), (point) => point);
  const checked = await tool.validate(structuredClone(input));
  const problem =
    'problem' in checked
      ? checked.problem
      : controls.extra_arguments === 'refuse' && strayArgument(tool.inputSchema, input);
  const hint = takesPoints(tool.inputSchema) ? ' A point is written as CAMERA:U,V, such as front:223,101.' : '';
  if (problem) throw new ConfigError(`Bad arguments for ${tool.name}: ${problem}.${hint}`);
  return input;
}
