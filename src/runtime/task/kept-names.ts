/** Tells the redactor which names the model, the rules and the robot go by, so that it leaves them as they are. */
import type { Rule } from '../../actors/rules/rule.ts';
import { rememberNames } from '../../config/secrets.ts';
import type { SceneSnapshot, Tool } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';

const MAX_DEPTH = 32;

export function keepNames(tools: Iterable<Tool>, rules: readonly Rule[]): void {
  rememberNames([...tools].flatMap(({ name, inputSchema }) => [name, ...namesInSchema(inputSchema, 0)]));
  rememberNames(rules.flatMap(({ name, nodes }) => [name, ...nodes.flatMap((node) => node.name.split('.'))]));
}

export function keepRefs({ objects }: SceneSnapshot): void {
  rememberNames(objects.map(({ ref }) => ref));
}

/** The names of arguments, and the values among which the model chooses. */
function namesInSchema(schema: unknown, depth: number): string[] {
  if (typeof schema !== 'object' || schema === null || depth > MAX_DEPTH) return [];
  const { properties, enum: choices, const: only } = schema as Record<string, unknown>;
  const own = [isMapping(properties) ? Object.keys(properties) : [], choices, only].flat();
  const inner = Object.values(schema).flatMap((each) => namesInSchema(each, depth + 1));
  return [...own.filter((name) => typeof name === 'string'), ...inner];
}
