/** A Tool's arguments, as typed on a command line. */
import { strayArgument } from '../actors/tools/stray-arguments.ts';
import { type Arguments, type Config, ConfigError, type Tool } from '../protocols/index.ts';
import { parseJson } from '../text/json.ts';

type Property = { type?: unknown; anyOf?: Property[] };

function takesText(property: Property = {}): boolean {
  const types = (property.anyOf ?? [property]).flatMap(({ type }) => type).filter((type) => type !== 'null');
  return types.length > 0 && types.every((type) => type === 'string');
}

/** A value is JSON if it reads as JSON, unless the Tool takes text there. Throws for arguments that it would refuse. */
export async function readToolArguments(tool: Tool, pairs: string[], { controls }: Config): Promise<Arguments> {
  const properties = (tool.inputSchema.properties ?? {}) as Record<string, Property | undefined>;
  const entries = pairs.map((pair): [string, unknown] => {
    const [, key, text = ''] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!key) throw new ConfigError(`"${pair}" is not an argument. Write key=value.`);
    if (pairs.filter((each) => each.startsWith(`${key}=`)).length > 1) throw new ConfigError(`${key} is given twice.`);
    const value = takesText(properties[key]) ? text : parseJson(text);
    return [key, value === undefined ? text : value];
  });
  const input = Object.fromEntries(entries);
  const checked = await tool.validate(structuredClone(input));
  const problem =
    'problem' in checked
      ? checked.problem
      : controls.extra_arguments === 'refuse' && strayArgument(tool.inputSchema, input);
  if (problem) throw new ConfigError(`Bad arguments for ${tool.name}: ${problem}.`);
  return input;
}
