/** The user's `success` for a Tool or a halt: CEL over `answer`. The library is loaded only where one is set. */
import { type ConfigProblem, messageOf } from '../protocols/errors.ts';
import type { ResultStatus } from '../protocols/result.ts';
import { oneLine } from '../text/clip.ts';

async function compile(condition: string): Promise<(answer: unknown) => unknown> {
  const { Environment } = await import('@marcbachmann/cel-js');
  const language = new Environment().registerVariable('answer', 'dyn');
  const { valid, type, error } = language.check(condition);
  if (!valid) throw error;
  if (type !== 'bool' && type !== 'dyn') throw new TypeError(`it gives ${type}, and not true or false`);
  const evaluate = language.parse(condition);
  return (answer) => evaluate({ answer: answer ?? null });
}

/** Never rejects: a condition that cannot be worked out, as over a field that the answer lacks, confirms nothing. */
export async function statusBy(condition: string, answer: unknown): Promise<ResultStatus> {
  const met = await compile(condition)
    .then((evaluate) => evaluate(answer))
    .catch(() => undefined);
  return met === true ? 'success' : met === false ? 'failure' : 'unconfirmed';
}

export const unmet = (condition: string, answer: unknown): string =>
  `it answered ${oneLine(JSON.stringify(answer ?? null), 300)}, and success needs ${condition}`;

/** For the start: what is wrong with a condition that could never give true or false. */
export async function conditionProblems(
  condition: string | undefined,
  path: ConfigProblem['path'],
): Promise<ConfigProblem[]> {
  try {
    if (condition !== undefined) await compile(condition);
    return [];
  } catch (error) {
    const why = messageOf(error).split('\n')[0]!.replace(/\.$/, '');
    return [{ path, message: `is not a CEL condition over \`answer\`, such as answer.code == 0: ${why}.` }];
  }
}
