import type { Arguments, SeenPicture, Tool } from '../../protocols/index.ts';
import { MAX_DEPTH, RUN_STEPS } from '../../protocols/routine.ts';
import { copy } from '../tools/copy.ts';
import { inCameraPixels } from '../tools/seen-pictures.ts';
import { OpenRoutine } from './open-routine.ts';
import { type Opened, opensSteps } from './tools.ts';

/** With routines inside routines, a short file could otherwise stand for a hundred thousand calls. */
const MAX_CALLS = 200;

export interface Call {
  tool: Tool;
  input: Arguments;
  retries: number;
  /** Its number in each routine that it is in, the outermost first. */
  path: number[];
}

/** The calls that a routine stands for, with a made-up ref for each object that is yet to be found. Or why it cannot run. */
export function callsOf(opened: Opened, tools: readonly Tool[], within: number[] = []): Call[] | string {
  const routine = new OpenRoutine(opened);
  const calls: Call[] = [];
  for (const [at, step] of opened.routine.steps.entries()) {
    const [tool, path] = [tools.find(({ name }) => name === step.tool), [...within, at + 1]];
    const input = routine.argumentsOf(step, 'object_0');
    const named = `step ${path.join('.')}`;
    if (!tool || tool.name === RUN_STEPS) return `${named}: there is no Tool named "${step.tool}" that it may use`;
    calls.push({ tool, input, retries: step.retries ?? 0, path });
    if (!opensSteps(tool)) continue;
    if (step.retries) return `${named}: a routine is not tried again as a whole. Give retries to its steps`;
    if (path.length >= MAX_DEPTH) return `${named}: routines go at most ${MAX_DEPTH} deep, and none may call itself`;
    const inner = callsOf(tool.opens(input), tools, path);
    if (typeof inner === 'string') return inner;
    if (calls.push(...inner) > MAX_CALLS) return `it comes to more than ${MAX_CALLS} calls`;
  }
  return calls;
}

/** A mistake in a late step is found before the first one moves anything. */
export async function problemWithSteps(
  opened: Opened,
  tools: readonly Tool[],
  seen: readonly SeenPicture[],
): Promise<string | undefined> {
  const calls = callsOf(opened, tools);
  if (typeof calls === 'string') return calls;
  for (const { tool, input, path } of calls) {
    const read = inCameraPixels(tool, input, seen);
    const checked = 'problem' in read ? read : await tool.validate(copy(read.value));
    if ('problem' in checked) return `step ${path.join('.')}, ${tool.name}: ${checked.problem}`;
  }
  return undefined;
}
