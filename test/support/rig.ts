import { onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { createHarness, defineTool } from '../../src/index.ts';

export { PIXEL } from './pixel.ts';

export const call = (name: string, input: unknown = {}) => ({ tool_calls: [{ name, input }] });
export const never = () => new Promise<never>(() => {});
export const untilAborted = (signal: AbortSignal) =>
  new Promise<never>((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));

export function deferred<T = void>() {
  let resolve!: (value: T) => void;
  const promise = new Promise<T>((settle) => (resolve = settle));
  return { promise, resolve };
}

/** A model that gives these responses in order, then reports. A function is called; an Error is thrown. */
export function scripted(...responses: any[]) {
  const requests: any[] = [];
  return {
    requests,
    call(request: any, options: any) {
      requests.push(request);
      const next = responses.shift() ?? { text: 'Done.' };
      if (next instanceof Error) throw next;
      return typeof next === 'function' ? next(request, options) : next;
    },
  };
}

/** An evaluator that gives these verdicts in order, then `success`. */
export function judging(...verdicts: any[]) {
  const requests: any[] = [];
  return {
    requests,
    evaluate(request: any) {
      requests.push(request);
      const next = verdicts.shift() ?? 'success';
      if (next instanceof Error) throw next;
      if (typeof next === 'function') return next();
      if (typeof next !== 'string') return next;
      return { status: next, evidence: ['seen'], ...(next === 'failure' && { failure_reason: 'It slipped.' }) };
    },
  };
}

/** An evaluated motion Tool that records its runs. */
export function pickTool(options: any = {}) {
  const runs: any[] = [];
  const tool = defineTool({
    name: 'pick_object',
    description: 'Pick up one object.',
    input: z.object({ target: z.string() }),
    postCondition: 'The gripper holds {target}.',
    ...options,
    run: (input: any, context) => {
      runs.push({ ...input, segment: context.segment });
      return options.run ? options.run(input, context) : { success: true, run_id: `run-${runs.length}` };
    },
  });
  return Object.assign(tool, { runs });
}

export const PICK = call('pick_object', { target: 'cup_1' });

/** A harness that is closed after the test, with evidence and an evaluator unless others are given. */
export async function rig(parts: any, config: any = {}) {
  const harness = await createHarness(config, {
    postExecutionObservationProvider: { capture: (runId: string) => ({ summary: `evidence of ${runId}` }) },
    evaluator: judging(),
    ...parts,
  });
  onTestFinished(() => harness.close());
  return harness;
}

/** Runs one Task. `on` sees each event as it arrives. */
export async function runTask(harness: any, options: any = {}) {
  const { text = 'Bring me the cup', on, ...rest } = options;
  const events: any[] = [];
  for await (const event of harness.runStream(text, rest)) {
    events.push(event);
    on?.(event);
  }
  const of = (type: string) => events.filter((event) => event.type === type);
  return { events, of, done: events.at(-1), results: of('tool_result').map(({ result }) => result) };
}

/** Runs one Task, and closes the harness, which waits for Memory's lessons. Gives what it printed of a failure. */
export async function runAndLearn(harness: any, options: any = {}) {
  const printed = vi.spyOn(console, 'error').mockImplementation(() => {});
  try {
    const ran = await runTask(harness, options);
    await harness.close();
    return {
      ...ran,
      errors: [...ran.of('memory_consolidation').map(({ error }) => error), ...printed.mock.calls.flat()],
    };
  } finally {
    printed.mockRestore();
  }
}

/** A motion that runs until it is aborted, and says when it has begun. */
export function longMotion() {
  const begun = deferred();
  const tool = pickTool({ run: (_: unknown, { signal }: any) => (begun.resolve(), untilAborted(signal)) });
  return { tool, begun: begun.promise };
}
