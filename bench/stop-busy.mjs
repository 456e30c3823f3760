// For stop.mjs: one long motion under a keeper, beside 100 sessions with instant models. Prints their Turns after 30 s.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createHarness, defineTool } from '../dist/index.js';

let turns = 0;
const model = { call: () => (turns++, { tool_calls: [{ name: 'look', input: {} }] }) };
const look = defineTool({ name: 'look', description: '', effect: 'read', run: () => ({ success: true, seen: 1 }) });
const mover = await createHarness(JSON.parse(readFileSync(process.argv[2], 'utf8')));
for (let n = 0; n < 100; n++) {
  const other = await createHarness({}, { model, tools: [look] });
  const again = () => other.run('Look.', { maxTurns: 50 }).then(() => other.reset().then(again));
  void again();
}
void mover.run('Drive.');
await sleep(30_000);
if (mover.robot.status !== 'moving') console.error(`The robot is ${mover.robot.status}.`);
console.log(mover.robot.status === 'moving' ? turns : NaN);
