/** What the other programs share. */
import { defineTool, type HarnessParts, type ModelProtocol, type ModelResponse, type TaskOutcome } from 'thea-harness';
import { z } from 'zod';

export const say = (...words: unknown[]): void =>
  console.log(words.map((word) => (typeof word === 'string' ? word : JSON.stringify(word))).join(' '));

export const ending = (outcome: TaskOutcome): string =>
  `${outcome.task_status} ${outcome.termination_reason} turns=${outcome.turns} verdict=${outcome.last_verdict}`;

export const call = (name: string, input: object = {}): ModelResponse => ({ tool_calls: [{ name, input }] });
export const PICK = call('pick_object', { target: 'cup_1' });

export const scripted = (...responses: ModelResponse[]): ModelProtocol => ({
  name: 'scripted',
  call: () => responses.shift() ?? { text: 'Done.' },
});

export function arm() {
  const did: string[] = [];
  const pick = defineTool({
    name: 'pick_object',
    description: 'Pick up one object.',
    input: z.object({ target: z.string() }),
    postCondition: 'The gripper holds {target}.',
    run({ target }) {
      did.push(`pick ${target}`);
      return { success: true, run_id: 'run-1' };
    },
  });
  const wave = defineTool({
    name: 'wave',
    description: 'Wave until told to stop.',
    input: { type: 'object', properties: {} },
    async run(_, { signal, progress }) {
      const stopped = new Promise((resolve) => signal.addEventListener('abort', resolve));
      progress('waving');
      await stopped;
      return { success: false, reason: 'Stopped.' };
    },
  });
  const parts = {
    tools: [pick, wave],
    driver: { halt: () => void did.push('halt') },
    observationProvider: { observe: () => ({ summary: 'A cup on a table.' }) },
    postExecutionObservationProvider: { capture: () => ({ summary: 'A cup in the gripper.' }) },
    evaluator: { evaluate: ({ post_condition }) => ({ status: 'success', evidence: [post_condition] }) },
  } satisfies HarnessParts;
  return { did, parts };
}
