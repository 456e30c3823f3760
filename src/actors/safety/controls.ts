/** The `controls:` section. Each refusal reaches the model as a result. */
import type { Arguments, Config, HookContext, HookDecision, Tool } from '../../protocols/index.ts';
import { type Ids, namesOf, replaceTexts } from '../tools/object-names.ts';

type Bound = Config['controls']['sandbox'][string][string];

export function isAllowed(name: string, { controls: { tools } }: Config, userId: string | undefined): boolean {
  const own = userId !== undefined && Object.hasOwn(tools.users, userId) ? tools.users[userId] : undefined;
  return (tools.allow?.includes(name) ?? true) && (own?.includes(name) ?? true);
}

export function needsApproval(tool: Tool, { controls: { approval } }: Config): boolean {
  return [approval.tools].flat().some((name) => name === tool.name || (name === 'motion' && tool.effect === name));
}

/** What may refuse a call whatever its arguments. A message always passes, so that the model can say why it stopped. */
export function checkAllowance(
  tool: Tool,
  task: HookContext['task'],
  { controls }: Config,
  unreportedTokens: number,
): HookDecision {
  if (tool.effect === 'message') return undefined;
  const moves = tool.effect === 'motion';
  if (moves && controls.effects === 'read_only')
    return { block: 'The harness is in read-only mode.', kind: 'read_only' };
  const { time_sec = Infinity, tokens = Infinity, motions = Infinity } = controls.budget;
  const spent = (what: string): HookDecision => ({
    block: `This Task has spent its budget of ${what}. Report what was done.`,
    kind: 'budget_exhausted',
  });
  if (task.elapsedMs >= time_sec * 1000) return spent(`${time_sec} s`);
  if (task.usage.input_tokens + task.usage.output_tokens + unreportedTokens >= tokens) return spent(`${tokens} tokens`);
  return moves && task.motions >= motions ? spent(`${motions} motions`) : undefined;
}

/** What may refuse the final arguments. A bounded argument that is left out, and has no default, is refused. */
export function checkBounds(tool: Tool, input: Arguments, { controls }: Config, ids: Ids): HookDecision {
  const bounds = Object.hasOwn(controls.sandbox, tool.name) ? controls.sandbox[tool.name]! : {};
  for (const [path, bound] of Object.entries(bounds)) {
    const value = valueAt(input, path);
    const values: unknown[] = Array.isArray(value) && value.length ? value : [value];
    if (values.every((each) => fits(each, bound, ids))) continue;
    const [written, sent] = [value, replaceTexts(value, (word) => ids.get(word) ?? word)].map((each) =>
      JSON.stringify(each),
    );
    const found =
      value === undefined
        ? 'it was left out'
        : `it was ${written}${sent === written ? '' : `, which the robot knows as ${sent}`}`;
    return { block: `${path} must be ${describe(bound)}, but ${found}.`, kind: 'sandbox_violation' };
  }
  if (tool.effect !== 'motion' || controls.effects !== 'dry_run') return undefined;
  return {
    block: `Dry run: ${tool.name} ${JSON.stringify(input)} passed every check, and was not run.`,
    kind: 'dry_run',
  };
}

export function valueAt(input: Arguments, path: string): unknown {
  const into = (value: unknown, key: string): unknown =>
    typeof value === 'object' && value !== null && Object.hasOwn(value, key) ? (value as Arguments)[key] : undefined;
  return path.split('.').reduce(into, input);
}

function fits(value: unknown, { min, max, one_of }: Bound, ids: Ids): boolean {
  if (one_of && !one_of.some((allowed) => namesOf(value, ids).includes(allowed))) return false;
  if (min === undefined && max === undefined) return true;
  return typeof value === 'number' && value >= (min ?? -Infinity) && value <= (max ?? Infinity);
}

function describe({ min, max, one_of }: Bound): string {
  const limits = [
    min !== undefined && `at least ${min}`,
    max !== undefined && `at most ${max}`,
    one_of && `one of ${one_of.join(', ')}`,
  ];
  return limits.filter(Boolean).join(' and ');
}
