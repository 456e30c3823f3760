/** A Tool's arguments, as typed on a command line. */
import { strayArgument } from '../actors/tools/stray-arguments.ts';
import type { Config } from '../protocols/config.ts';
import { ConfigError } from '../protocols/errors.ts';
import type { Arguments, Tool } from '../protocols/tool.ts';

/** A value is JSON if it reads as JSON, unless the Tool takes text there. Throws for arguments that it would refuse. */
export async function readToolArguments(tool: Tool, pairs: string[], { controls }: Config): Promise<Arguments> {
  const properties = (tool.inputSchema.properties ?? {}) as Record<string, { type?: unknown } | undefined>;
  const entries = pairs.map((pair): [string, unknown] => {
    const [, key, text = ''] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!key) throw new ConfigError(`"${pair}" is not an argument. Write key=value.`);
    if (pairs.filter((each) => each.startsWith(`${key}=`)).length > 1) throw new ConfigError(`${key} is given twice.`);
    try {
      return [key, properties[key]?.type === 'string' ? text : JSON.parse(text)];
    } catch {
      return [key, text];
    }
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
