// The robot of service.mjs. It reports each motion and each halt() on stdout, with the machine's monotonic clock.
import { writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createHarness, defineTool } from 'thea-harness';

const say = (line) => writeSync(1, `${line} ${process.hrtime.bigint()}\n`);

const move = defineTool({
  name: 'move',
  description: 'Move.',
  input: { type: 'object', properties: { job: { type: 'string' }, ms: { type: 'number' } } },
  async run({ job, ms }, { signal, progress }) {
    say(`move ${job}`);
    for (let spent = 0; spent < ms && !signal.aborted; spent += 50) progress(await sleep(50, `${spent} ms`));
    return { success: true, moved: true };
  },
});

function call({ messages }) {
  const { role, content } = messages.findLast(({ refreshed }) => !refreshed);
  return role === 'user' ? { tool_calls: [{ name: 'move', input: content }] } : { text: 'Done.' };
}

export default (config) =>
  createHarness(config, { model: { call }, tools: [move], driver: { halt: () => void say('halt -') } });
