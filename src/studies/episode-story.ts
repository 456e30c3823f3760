/** What the report tells of one episode, from its run log. */
import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { type EventOf, messageOf } from '../protocols/index.ts';
import { imagesOf } from '../store/run-log/folder.ts';
import { streamRunLog } from '../store/run-log/read.ts';
import { oneLine } from '../text/clip.ts';
import { showArguments } from '../text/plain-text.ts';
import type { Attempt } from './attempt.ts';

const MAX_STEPS = 60;
const PICTURE_PIXELS = 256;

export interface Step {
  call: string;
  outcome: string;
  why?: string;
}

export interface Story {
  /** The latest, if there were many. */
  steps: Step[];
  earlier: number;
  /** A JPEG in base64: the first camera's, as it was last seen. */
  picture?: string;
  /** The latest call that failed, unless that Tool has succeeded since. */
  failed?: { tool: string; why: string };
}

/** Undefined if the log is gone, or cannot be read. */
export async function storyOf(dir: string, { log }: Attempt): Promise<Story | undefined> {
  return log ? read(join(dir, log)).catch(() => undefined) : undefined;
}

async function read(log: string): Promise<Story> {
  const story: Story = { steps: [], earlier: 0 };
  let file: string | undefined;
  let call: EventOf<'tool_call'> | undefined;
  const add = (step: Step): void => {
    if (story.steps.push(step) > MAX_STEPS) story.earlier += story.steps.splice(0, 1).length;
  };
  for await (const { line } of streamRunLog(log)) {
    if (line?.type === 'sensed' || line?.type === 'evidence') file = line.observation?.visuals?.[0]?.file ?? file;
    if (line?.type === 'tool_call') call = line;
    if (line?.type === 'goal_verdict') add({ call: 'the judge of the goal', outcome: line.status, why: line.reason });
    if (line?.type !== 'tool_result') continue;
    const why = line.success ? undefined : oneLine(messageOf(line.result.reason ?? ''), 400);
    const outcome =
      !line.success && !line.executed ? 'not run' : 'steps_to_run' in line.result ? 'planned' : line.status;
    const given = call?.id === line.id && outcome !== 'planned' ? showArguments(call.arguments) : '';
    add({ call: oneLine(`${line.name} ${given}`, 200), outcome, why });
    if (why !== undefined && line.result.kind !== 'episode_over') story.failed = { tool: line.name, why };
    else if (line.success && story.failed?.tool === line.name) story.failed = undefined;
  }
  if (file) story.picture = await thumbnail(join(imagesOf(log), basename(file))).catch(() => undefined);
  return story;
}

async function thumbnail(path: string): Promise<string> {
  const { default: sharp } = await import('sharp');
  const fitted = sharp(await readFile(path)).resize(PICTURE_PIXELS, PICTURE_PIXELS, { fit: 'inside' });
  return (await fitted.jpeg({ quality: 70 }).toBuffer()).toString('base64');
}

const ENDINGS: Record<string, string> = {
  turn_budget_exhausted: 'It ran out of Turns',
  failure_budget_exhausted: 'It used up its failure budget',
};

/** Of an episode that did not succeed: the words that it shares with others of its kind, and its own. */
export function causeOf(attempt: Attempt, story: Story | undefined): { cause: string; example: string } {
  const { outcome, error, termination_reason: reason, false_claims, final_text, task_status } = attempt;
  if (outcome === 'error') return { cause: `An error: ${oneLine(error!.split(/[:.]\s/)[0]!, 80)}`, example: error! };
  const stopped = task_status === 'completed' ? 'It ended without the job done' : `It was ended (${reason})`;
  const ending = false_claims ? 'It claimed a job that was not done' : (ENDINGS[reason ?? ''] ?? stopped);
  const { failed } = story ?? {};
  if (failed) return { cause: `${ending}, after ${failed.tool} had failed`, example: failed.why };
  return { cause: ending, example: final_text ?? '' };
}
