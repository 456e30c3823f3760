/** A factory's Harness, given to what takes a Harness. It writes in the working folder. */
import { readFileSync } from 'node:fs';
import { createHarness, type HarnessFactory } from 'thea-harness';
import { recordRuns, startInspector } from 'thea-harness/inspector';
import type { LarkOptions } from 'thea-harness/lark';
import { keepHistory } from 'thea-harness/robot';
import { arm, ending, PICK, say, scripted } from './parts.ts';

const factory: HarnessFactory = (config) => createHarness(config, { ...arm().parts, model: scripted(PICK) });

const plain = await createHarness({}, { model: scripted() });
const lark: LarkOptions = { createSession: (context) => factory(plain.config, context), transport: 'webhook' };
const session = { user_id: 'ada', chat_id: 'chat', transport: 'terminal' };

const first = await lark.createSession(session);
const kept = keepHistory(first, { dir: 'state', key: 'ada' });
const recorder = recordRuns(first, { dir: 'runs', onProblem: say });
const inspector = await startInspector({ port: 0 });
const detach = inspector.attach(first, { label: 'ada' });
say(ending(await first.run('ada: Bring me the cup')));
detach();
await inspector.close();
await recorder.close();
kept.close();
await first.close();
const log = readFileSync(recorder.latest!, 'utf8');
say(
  'log',
  ['run_log', 'verdict', 'done'].filter((type) => log.includes(`"type":"${type}"`)),
);

const second = await factory(plain.config, session);
const again = keepHistory(second, { dir: 'state', key: 'ada', resume: true });
say('restored', again.restored, again.interrupted, second.history.messages[0].content);
again.close();
await second.close();
await plain.close();
